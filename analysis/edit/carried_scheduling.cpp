#include "analysis/edit/carried_scheduling.hpp"

#include <algorithm>
#include <array>

#include "formats/site.hpp"

namespace tacho {
namespace {

using enum EventType;
constexpr std::array kStates = {thread_name, switch_reason, switch_out, wake_up, switch_in, stall};

// With the cut's time added, this is an id that no recorder reaches, and that is equal only in equal cuts.
constexpr std::uint64_t kCarriedStreams = 1ULL << 62;

}  // namespace

void CarriedScheduling::add(const StoredEvent& event) {
  if (event.is(switches_known)) {
    const auto until = static_cast<Nanos>(std::min(event.number(Field::until), kMaxTime));
    if (until <= known_until_) return;
    if (event.time > known_until_) known_from_ = event.time;
    known_until_ = until;
    claim_.emplace(event);
  }
  if (event.is(stall_end)) note_progress(static_cast<std::uint32_t>(event.number(Field::tid)), event.time);
  if (event.site == nullptr || (event.site->flags & kAboutThread) == 0 || event.fields.empty()) return;
  const auto tid = static_cast<std::uint32_t>(event.fields.front().bits);
  if (event.is(thread_exit)) {
    const Nanos exit = exits_[tid] = std::max(exits_[tid], event.time);
    std::erase_if(threads_[tid], [&](const auto& entry) { return entry.second->time <= exit; });
    if (threads_[tid].empty()) threads_.erase(tid);
  } else if (std::ranges::find(kStates, event.site->type) != kStates.end() && !exited_since(tid, event.time + 1)) {
    Latest& latest = threads_[tid];
    if (event.time >= time_of(latest, event.site->type)) latest[event.site->type].hold(event);
  }
}

void CarriedScheduling::note_progress(std::uint32_t tid, Nanos time) {
  progress_[tid] = std::max(progress_[tid], time);
}

bool CarriedScheduling::exited_since(std::uint32_t tid, Nanos time) const {
  const auto exit = exits_.find(tid);
  return exit != exits_.end() && exit->second >= time;
}

Nanos CarriedScheduling::time_of(const Latest& latest, EventType type) {
  const auto found = latest.find(type);
  return found != latest.end() ? found->second->time : -1;
}

// A thread is on a CPU since its last switch_in, or off one by the events that came after that.
std::vector<const HeldEvent*> CarriedScheduling::in_force(std::uint32_t tid, const Latest& latest, bool known) const {
  const Nanos in = time_of(latest, switch_in);
  const Nanos out = time_of(latest, switch_out);
  const auto holds = [&](EventType type, Nanos time) {
    if (type == thread_name) return true;
    if (type == stall) return time >= in && (!progress_.contains(tid) || time >= progress_.at(tid));
    if (!known || time < known_from_) return false;
    return type == switch_in ? in >= out : time > in && (type != wake_up || (out > in && time >= out));
  };
  std::vector<const HeldEvent*> events;
  for (const EventType type : kStates) {
    if (latest.contains(type) && holds(type, latest.at(type)->time)) events.push_back(&latest.at(type));
  }
  return events;
}

void CarriedScheduling::write(RecordingWriter& writer, const StoredTrace& source, Nanos from, Nanos to) const {
  Segment segment{};
  segment.stream = kCarriedStreams + static_cast<std::uint64_t>(from);
  segment.flags = kCollectorStream | kCarriedSegment;
  segment.start = from;
  const auto restate = [&](StoredEvent event) {
    event.time = from;
    event.set_number(Field::until, static_cast<std::uint64_t>(std::min(known_until_, to)));
    event.set_number(Field::waited_ns, 0);
    ChunkBuilder& builder = writer.open_segment(source, segment);
    builder.add(event);
    builder.close_segment();
    ++segment.first_index;
  };

  const bool known = known_until_ >= from;
  if (known && claim_) restate(**claim_);
  for (const auto& [tid, latest] : threads_) {
    for (const HeldEvent* event : in_force(tid, latest, known)) restate(**event);
  }
}

}  // namespace tacho
