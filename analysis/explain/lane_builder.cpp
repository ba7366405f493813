#include "analysis/explain/lane_builder.hpp"

#include <algorithm>

#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

std::uint64_t key_of(std::optional<NameId> scope, TimeKind kind) {
  return (scope ? *scope + std::uint64_t{1} : 0) * kTimeKindNames.size() + static_cast<std::uint64_t>(kind);
}

}  // namespace

// Where nothing tells the order of a thread's states, they are taken to have come in this one.
void LaneBuilder::divide(Nanos from, Nanos to, const OffCpu& off) {
  for (const auto& [kind, length] :
       {std::pair(TimeKind::running, to - from - off.total()), std::pair(TimeKind::unknown, off.unknown - off.unsplit),
        std::pair(TimeKind::off_cpu, off.unsplit), std::pair(TimeKind::blocked, off.blocked),
        std::pair(TimeKind::preempted, off.preempted)}) {
    const Nanos time = std::min(length, to - from);
    if (time <= 0) continue;
    const bool is_estimate = off.estimated > 0 && (kind == TimeKind::preempted || (kind != TimeKind::running && !cpu));
    gap_.push_back({.from = from,
                    .to = from + time,
                    .time = time,
                    .kind = kind,
                    .estimated = is_estimate,
                    .after_waking = cpu && is_estimate,
                    .cpu = cpu});
    from += time;
  }
}

TimeSlice* LaneBuilder::advance(Nanos time, const OffCpu& off, bool kept) {
  if (!gap_from_) {
    gap_from_ = until_ = time;
    off_at_gap_ = off_ = off;
  }
  if (time < until_) return nullptr;
  const std::size_t earlier = gap_.size();
  if (kept) divide(until_, time, off - off_);
  until_ = time;
  off_ = off;
  const auto wait = std::find_if(gap_.begin() + static_cast<std::ptrdiff_t>(earlier), gap_.end(),
                                 [](const TimeSlice& any) { return any.kind != TimeKind::running; });
  return wait != gap_.end() ? &*wait : nullptr;
}

// The thread's reading of its totals may judge the gap differently than its switches did.
void LaneBuilder::correct_gap(Nanos time, const OffCpu& off, Switches switches) {
  const OffCpu whole = off - off_at_gap_;
  const OffCpu rest = off - off_;
  const bool has_context_switches =
      until_ > gap_from() && (off_ - off_at_gap_).unknown == 0 && rest.unknown == 0 && rest.blocked <= 0;
  if (!has_context_switches) {
    gap_.clear();
    const std::optional<std::uint32_t> last_cpu = whole.total() > 0 ? std::exchange(cpu, std::nullopt) : cpu;
    divide(gap_from(), time, whole);
    cpu = last_cpu;
    // The thread may have run after its wait as well as before it, and a thread that polls notices late.
    const Nanos one_sleep = switches.sleeps > 1 ? whole.blocked / switches.sleeps : 0;
    for (TimeSlice& slice : gap_) {
      slice.slack = slice.kind == TimeKind::running ? 0 : time - gap_from() - whole.total() + one_sleep;
      slice.switches = switches.preemptions;
    }
    return;
  }

  // Switches show no wake-up, so the end of each sleep turns out to be a wait for a CPU. The reading gives their sum.
  Nanos left = -rest.blocked;
  Nanos asleep = 0;
  for (const TimeSlice& slice : gap_) asleep += slice.kind == TimeKind::blocked ? slice.time : 0;
  std::vector<TimeSlice> divided;
  for (const TimeSlice& slice : gap_) {
    TimeSlice& sleep = divided.emplace_back(slice);
    if (slice.kind != TimeKind::blocked || left <= 0) continue;
    const Nanos time =
        std::min(share_of(left, static_cast<double>(slice.time) / static_cast<double>(asleep)), slice.time);
    left -= time;
    asleep -= slice.time;
    sleep.to -= time;
    sleep.time -= time;
    divided.push_back({.from = slice.to - time,
                       .to = slice.to,
                       .time = time,
                       .kind = TimeKind::preempted,
                       .estimated = rest.estimated > 0,
                       .after_waking = true,
                       .cpu = slice.cpu});
  }
  gap_ = std::move(divided);
  std::erase_if(gap_, [](const TimeSlice& slice) { return slice.time == 0; });
  divide(until_, time, {.preempted = std::max<Nanos>(rest.preempted + rest.blocked, 0)});
}

std::span<TimeSlice> LaneBuilder::end_gap(Nanos time, const OffCpu& off, const ProgramState& program, Windows& windows,
                                          Switches switches) {
  if (!gap_from_) advance(time, off, false);
  time = std::max(time, until_);
  const TimeRange gap{gap_from(), time};
  const Windows::Section& section = windows.at(gap.from);
  if (!short_.empty() && (short_range_.from < section.range.from || gap.to - short_range_.from > section.grain))
    flush();

  // A short gap that is all of one kind only adds to a sum.
  const Nanos length = gap.to - gap.from;
  const Nanos unknown = off.unknown - off_at_gap_.unknown;
  const bool is_of_one_kind = off.total() - off_at_gap_.total() == unknown && off.unsplit == off_at_gap_.unsplit &&
                              (unknown == 0 || unknown >= length) && !program.waits_for_lock;
  std::span<TimeSlice> added;
  if (length < section.grain && gap.to <= section.range.to && is_of_one_kind) {
    add_short(gap, program.scope, program.kind.value_or(unknown > 0 ? TimeKind::unknown : TimeKind::running), length, 0,
              std::nullopt);
  } else if (length > 0 && windows.touches(gap.from, gap.to)) {
    correct_gap(time, off, switches);
    for (TimeSlice& slice : gap_) {
      slice.scope = program.scope;
      slice.gap = gap;
      if (program.waits_for_lock && slice.kind != TimeKind::preempted) slice.kind = TimeKind::lock;
      slice.kind = program.kind.value_or(slice.kind);
    }
    flush();
    lane->slices.insert(lane->slices.end(), gap_.begin(), gap_.end());
    added = std::span(lane->slices).last(gap_.size());
  }
  skip_gap(time, off);
  return added;
}

void LaneBuilder::add_short(TimeRange range, std::optional<NameId> scope, TimeKind kind, Nanos time,
                            std::uint64_t calls, std::optional<NameId> caller) {
  if (short_.empty()) short_range_ = range;
  short_range_.to = std::max(short_range_.to, range.to);
  const auto [entry, is_new] = short_index_.try_emplace(key_of(scope, kind), short_.size());
  TimeSlice& slice =
      is_new ? short_.emplace_back(TimeSlice{.kind = kind, .scope = scope, .cpu = cpu}) : short_[entry->second];
  slice.time += time;
  slice.calls += calls;
  if (calls > 0) slice.caller = caller;
}

void LaneBuilder::skip_to(Nanos time, bool is_unknown) {
  if (is_unknown) off_at_gap_.unknown = off_.unknown += time - until_;
  gap_from_ = until_ = time;
}

void LaneBuilder::flush() {
  for (TimeSlice& slice : short_) {
    short_index_.erase(key_of(slice.scope, slice.kind));
    slice.from = short_range_.from;
    slice.to = short_range_.to;
    lane->slices.push_back(slice);
  }
  short_.clear();
}

}  // namespace tacho
