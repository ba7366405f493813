#include "sdk/queues/held_span.hpp"

#include <span>

#include "platform/sync.hpp"
#include "sdk/record/payload.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLeastRoom = 384;

// A text that is too long keeps one byte more than a trace does, so that the trace marks it as cut.
tacho_text measured(tacho_text text) {
  const RecordText kept = measure(text);
  return {text.data, kept.text.size() + ((kept.flags & kBytesCut) != 0 ? 1 : 0)};
}

bool has_text(const tacho_arg& arg) { return arg.type == TACHO_TYPE_STRING || arg.type == TACHO_DETAIL_TYPE_BYTES; }

}  // namespace

bool HeldSpan::hold(SpanSites& sites, const tacho_detail_event& event, std::uint64_t id) {
  const std::span given(event.args, event.count);
  const bool copies_name = (event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0;
  const bool copies_keys = (event.dynamic & TACHO_DETAIL_DYNAMIC_KEYS) != 0;
  const std::size_t count = kOwnFields + given.size();
  std::size_t size = count * sizeof(tacho_arg) + (copies_name ? measured(event.name).size + 1 : 0);
  for (const tacho_arg& arg : given)
    size += (has_text(arg) ? measured(arg.text).size + 1 : 0) +
            (copies_keys ? measured(tacho_dynamic(arg.key)).size + 1 : 0);
  if (size > room_) {
    const ErrnoKept kept;
    free_memory();
    args_ = static_cast<tacho_arg*>(std::malloc(std::max(size, kLeastRoom)));
    room_ = args_ != nullptr ? std::max(size, kLeastRoom) : 0;
    if (args_ == nullptr) return false;
    args_[0] = tacho_string("track", "");
    args_[1] = tacho_int("begin", 0);
    args_[2] = tacho_int("end", 0);
    args_[3] = tacho_uint("#submission", 0);
  }

  // Another thread may change a string meanwhile, so each copy is also held to the room that is left.
  char* to = reinterpret_cast<char*>(args_ + count);
  const auto copy = [&to, end = reinterpret_cast<char*>(args_) + size](tacho_text text) -> tacho_text {
    if (text.data == nullptr || to == end) return {nullptr, 0};
    const std::size_t length = std::min(measured(text).size, static_cast<std::size_t>(end - to) - 1);
    std::memcpy(to, text.data, length);
    to[length] = '\0';
    return {std::exchange(to, to + length + 1), length};
  };
  args_[3].words[0] = id;
  for (std::size_t i = 0; i < given.size(); ++i) {
    tacho_arg& arg = args_[kOwnFields + i] = given[i];
    arg.key = copies_keys ? copy(tacho_dynamic(arg.key)).data : sites.keys[i];
    if (has_text(arg)) arg.text = copy(arg.text);
  }
  sites_ = &sites;
  event_ = {copies_name ? copy(event.name) : sites.name, nullptr, args_, static_cast<std::uint32_t>(count),
            event.dynamic};
  return true;
}

void HeldSpan::record_submission() const {
  const std::uint64_t id = args_[3].words[0];
  const std::uint32_t dynamic = event_.dynamic & TACHO_DETAIL_DYNAMIC_NAME;
  if (dynamic == 0 && tacho_detail_try_words(&sites_->submit, &id, 1)) return;
  const tacho_arg arg = tacho_uint("id", id);
  const tacho_detail_event event{event_.name, nullptr, &arg, 1, dynamic};
  tacho_detail_record(&sites_->submit, &event);
}

void HeldSpan::record(tacho_text track, TimeRange time) const {
  args_[0].text = track;
  args_[1].words[0] = static_cast<std::uint64_t>(time.from);
  args_[2].words[0] = static_cast<std::uint64_t>(time.to);
  tacho_detail_record(&sites_->span, &event_);
}

}  // namespace tacho
