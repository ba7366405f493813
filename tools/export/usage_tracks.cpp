#include "tools/export/usage_tracks.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace tacho {

void UsageTracks::add(const Event& event) {
  if (event.thread == nullptr || !event.recording->thread_times) return;
  if (event.type == EventType::thread_exit) return threads_.erase(*event.thread);
  const bool is_reading = event.type == EventType::thread_usage;
  if (!is_reading && !is_program_event(event.type)) return;

  State& state = threads_[*event.thread];
  const bool has_hole = std::exchange(state.holes, event.thread->holes) != event.thread->holes;
  const std::optional<Nanos> from =
      std::exchange(state.last_event, event.restored ? std::nullopt : std::optional(event.time));
  if (!from || has_hole || (!is_reading && !state.division.has_leftover()) || event.recording->has_source("CSWITCH"))
    return;
  const std::optional<UsageReading> reading = is_reading ? std::optional(UsageReading(event)) : std::nullopt;
  draw(*event.thread, state, event.time, state.division.divide(*from, event.time, reading ? &*reading : nullptr));
}

void UsageTracks::draw(const Thread& thread, State& state, Nanos end, const OffCpu& off) {
  if (off.total() == 0) return;
  if (state.track.id == 0)
    state.track = add_track_(*thread.recording, fmt::format("Off the CPU: {} ({})", thread.name, thread.tid));
  const std::array<std::pair<std::string_view, Nanos>, 3> parts = {
      {{"tacho:off the CPU", off.unsplit}, {"tacho:blocked", off.blocked}, {"tacho:preempted", off.preempted}}};
  const Argument estimated{"estimated", FieldType::boolean, off.estimated > 0 ? 1U : 0U, {}};
  Nanos time = end - off.total();
  for (const auto& [name, length] : parts) {
    if (length == 0) continue;
    timeline_.begin(state.track, {time, name, {&estimated, 1}});
    timeline_.end(state.track, {time += length, name});
  }
}

}  // namespace tacho
