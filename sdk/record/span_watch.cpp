#include "sdk/record/span_watch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "formats/crc32.hpp"
#include "sdk/record/slow_path.hpp"

namespace tacho {
namespace {

std::uint64_t key_of(std::string_view name, const tacho_arg& id) {
  constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
  std::uint64_t key = crc32(as_bytes(name));
  for (const std::uint64_t word : id.words) key = std::rotl((key ^ word) * kGolden, 31) * kGolden;
  return key ^ key >> 32;
}

std::optional<Nanos> given_duration(const tacho_detail_event& event) {
  const auto is_time = [](const tacho_arg& arg) {
    return (arg.type == TACHO_TYPE_INT || arg.type == TACHO_TYPE_UINT) && arg.words[0] <= kMaxTime;
  };
  if (event.count < 3 || !is_time(event.args[1]) || !is_time(event.args[2])) return std::nullopt;
  return static_cast<Nanos>(event.args[2].words[0] - event.args[1].words[0]);
}

}  // namespace

void watch_span(const tacho_detail_site& site, const tacho_detail_event& event) {
  const ThreadState* thread = current_lane->thread;
  if (thread == nullptr || thread->session == nullptr || event.count == 0 || event.name.data == nullptr) return;
  Triggers& triggers = thread->session->triggers;
  if (!triggers.has_rules()) return;
  const std::string_view name = text_or_empty(event.name);
  const TriggerRules::Index rule = triggers.rules().strictest_for(name);
  if (rule == TriggerRules::kNone) return;

  const Nanos now = monotonic_now();
  if (site.kind == TACHO_KIND_ASYNC_BEGIN) return triggers.open_spans().begin(key_of(name, *event.args), rule, now);
  const std::optional<Nanos> duration =
      site.kind == TACHO_KIND_SPAN ? given_duration(event) : triggers.open_spans().end(key_of(name, *event.args), now);
  if (!duration || *duration <= triggers.rules()[rule].limit || triggers.schedule().skip_if_too_soon(now)) return;
  if (const SlowPath slow(SlowPath::Start::never); slow)
    slow.thread().session->triggers.scope_ended(name, now - *duration, now);
}

}  // namespace tacho
