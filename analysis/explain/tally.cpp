#include "analysis/explain/tally.hpp"

#include <algorithm>
#include <utility>

namespace tacho {

void Tally::close_stretch(OpenCell& open) {
  if (open.current.time == 0) return;
  Cell& cell = open.cell;
  ++cell.stretches;
  cell.several_locks |= cell.longest.lock && open.current.lock && cell.longest.lock->lock != open.current.lock->lock &&
                        10 * std::min(cell.longest.time, open.current.time) > cell.time;
  if (open.current.time > cell.longest.time) cell.longest = std::move(open.current);
}

Tally::OpenCell* Tally::extend(const Spell& spell, std::uint32_t thread_key, std::uint32_t tid) {
  const Nanos from = std::max(spell.from, probe_.from);
  const Nanos to = std::min(spell.to, probe_.to);
  if (to <= from) return nullptr;
  OpenCell& open = cells_[{thread_key, spell.scope, spell.kind}];
  Cell& cell = open.cell;
  if (cell.time == 0) cell.from = from;
  cell.to = std::max(cell.to, to);
  cell.time += to - from;
  cell.estimated |= spell.estimated;
  if (spell.after_waking) cell.after_waking += to - from;
  // A fiber's wait for a lock is one stretch, on however many threads.
  const bool is_elsewhere = open.current.actor.tid != tid && spell.kind != TimeKind::lock;
  if (std::exchange(open.own_event, spell.own_event) != spell.own_event || is_elsewhere) {
    close_stretch(open);
    open.current = {.from = from};
  }
  open.current.to = to;
  open.current.time += to - from;
  return &open;
}

Stretch* Tally::add(const Spell& spell, const Thread& thread, std::uint32_t thread_key) {
  const TimeRange part = probe_.part_of(thread);
  Spell counted = spell;
  counted.from = std::max(spell.from, part.from);
  counted.to = std::min(spell.to, part.to);
  OpenCell* open = extend(counted, thread_key, thread.tid);
  return open == nullptr ? nullptr : &open->current;
}

void Tally::take_back(const Spell& spell, std::uint32_t thread_key) {
  const auto found = cells_.find({thread_key, spell.scope, spell.kind});
  if (found == cells_.end() || found->second.own_event != spell.own_event) return;
  OpenCell& open = found->second;
  const Nanos time = std::min(spell.to - spell.from, open.current.time);
  open.current.time -= time;
  open.current.to -= time;
  open.cell.time -= time;
  if (open.cell.time == 0) cells_.erase(found);
}

void Tally::add_faults(std::optional<NameId> scope, const OffCpu& off) {
  PageFaults& faults = breakdown_.faults[scope ? std::optional(reader_.trace().label(*scope)) : std::nullopt];
  faults.all += static_cast<double>(off.page_faults);
  faults.major += static_cast<double>(off.major_faults);
}

void Tally::add_cpu_time(NameId scope, Nanos time, Nanos cpu_time) {
  CountedTime& sum = counted_times_[scope];
  sum.time = OffCpu::add_capped(sum.time, time);
  sum.cpu_time = OffCpu::add_capped(sum.cpu_time, std::clamp<Nanos>(cpu_time, 0, std::max<Nanos>(time, 0)));
}

void Tally::split_by_cpu_time() {
  for (const auto& [scope, counted] : counted_times_) {
    const auto unknown = cells_.find({0, scope, TimeKind::unknown});
    if (unknown == cells_.end()) continue;
    const Nanos time = std::min(counted.time, unknown->second.cell.time);
    const Nanos running = std::min(counted.cpu_time, time);
    for (const auto& [kind, part] :
         {std::pair(TimeKind::running, running), std::pair(TimeKind::off_cpu, time - running)}) {
      if (part == 0) continue;
      const auto [cell, is_new] = cells_.try_emplace({0, scope, kind}, unknown->second);
      cell->second.cell.time = is_new ? part : cell->second.cell.time + part;
    }
    unknown->second.cell.time -= time;
    if (unknown->second.cell.time == 0) cells_.erase(unknown);
  }
}

Stretch* Tally::lock_wait(std::optional<NameId> scope, Nanos since) {
  const auto found = cells_.find({0, scope, TimeKind::lock});
  return found == cells_.end() || found->second.own_event != since ? nullptr : &found->second.current;
}

Stretch* Tally::set_serving(const Thread& thread, bool serving, Nanos time, std::optional<NameId> scope,
                            std::optional<Nanos> lock_wait) {
  if (serving) {
    if (serving_.empty()) end_suspension(time, &thread);
    serving_.insert(thread.serial);
    return nullptr;
  }
  serving_.erase(thread.serial);
  if (!serving_.empty()) return nullptr;
  idle_ = {.from = time};
  idle_scope_ = scope;
  idle_lock_wait_ = lock_wait;
  return &idle_;
}

void Tally::end_span(const Thread& thread, Nanos time) {
  if (!serving_.empty()) return;
  if (Stretch* idle = end_suspension(time, &thread)) idle->ended_by_other = true;
  idle_ = {.from = time};
}

Stretch* Tally::end_suspension(Nanos time, const Thread* by) {
  const Spell spell{idle_.from, time,        idle_lock_wait_ ? TimeKind::lock : TimeKind::suspended,
                    false,      idle_scope_, idle_lock_wait_.value_or(idle_.from)};
  OpenCell* open = extend(spell, 0, idle_.actor.tid);
  if (open == nullptr) return nullptr;
  open->current.actor = idle_.actor;
  open->current.queued_before = idle_.queued_before;
  if (by == nullptr) return &open->current;
  open->current.other = Actor::of(*by);
  open->current.other->fiber.reset();
  return &open->current;
}

void Tally::add_kernel(const Event& event, const Thread& thread) {
  if (!kernel_) kernel_ = std::make_unique<KernelGatherer>(reader_);
  kernel_->add(event, &thread, true);
}

Stretch* Tally::end() {
  const bool is_suspended = serving_.empty() && (probe_.target == Probe::Target::span || probe_.actor.fiber);
  return is_suspended ? end_suspension(probe_.to, nullptr) : nullptr;
}

Breakdown Tally::finish() {
  split_by_cpu_time();
  for (auto& [key, open] : cells_) {
    close_stretch(open);
    if (const std::optional<NameId> scope = std::get<1>(key)) open.cell.scope = reader_.trace().label(*scope);
    open.cell.kind = std::get<2>(key);
    breakdown_.cells.push_back(std::move(open.cell));
  }
  split_off_throttling(breakdown_.cells, throttlings_);
  std::ranges::stable_sort(breakdown_.cells, std::greater(), &Cell::time);
  for (const auto& [name, calls] : calls_) {
    breakdown_.calls.emplace(reader_.trace().label(name), calls.count);
    if (calls.caller) breakdown_.callers.emplace(reader_.trace().label(name), reader_.trace().label(*calls.caller));
  }
  if (kernel_) breakdown_.kernel = kernel_->finish();
  for (auto& [name, figures] : std::exchange(breakdown_.kernel.scopes, {}))
    breakdown_.kernel_by_scope[reader_.trace().label(name)] = std::move(figures);
  return std::move(breakdown_);
}

}  // namespace tacho
