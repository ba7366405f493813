#include "analysis/explain/cell_stalls.hpp"

#include <algorithm>

#include "analysis/summary/stall_rows.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostStalls = 3;

// Those of the actor's stalls that `accepts`, cut down to the range and added up by wait, largest first.
template <class Accepts>
std::vector<CellStall> stalls_between(const std::vector<Stall>& stalls, const Actor& actor, Nanos from, Nanos to,
                                      const Accepts& accepts) {
  StallRows rows;
  for (const Stall& stall : stalls) {
    if (stall.recording != actor.recording || stall.tid != actor.tid) continue;
    if (stall.to <= from || stall.from >= to || !accepts(stall)) continue;
    Stall part = stall;
    part.from = std::max(stall.from, from);
    part.to = std::min(stall.to, to);
    rows.add(part);
  }
  std::vector<CellStall> found;
  for (const auto& [key, row] : rows.rows()) found.push_back({{row.longest}, row.count, row.total});
  std::ranges::stable_sort(found, std::greater(), &CellStall::time);
  found.resize(std::min(found.size(), kMostStalls));
  return found;
}

// A thread that hangs never reads its totals again, so without context switches its last wait is of an unknown kind.
bool is_known_only_by_its_stall(const Cell& cell, const std::vector<Cell>& cells) {
  const auto is_blocked_too = [&](const Cell& any) { return any.kind == TimeKind::blocked && any.scope == cell.scope; };
  return !cell.stalls.empty() && cell.stalls.front().longest.ongoing &&
         cell.stalls.front().time >= cell.time - cell.time / 10 && std::ranges::none_of(cells, is_blocked_too);
}

}  // namespace

void add_stalls(std::vector<Cell>& cells, const Probe& probe, const std::vector<Stall>& stalls, const Trace& trace) {
  // Between the turns of a span or a fiber, its thread works for others.
  const bool is_one_thread = probe.target == Probe::Target::actor && !probe.actor.fiber;
  if (cells.empty() && is_one_thread) {
    const auto any = [](const Stall& /*stall*/) { return true; };
    for (CellStall& stall : stalls_between(stalls, probe.actor, probe.from, probe.to, any)) {
      Cell& cell = cells.emplace_back();
      cell.kind = TimeKind::blocked;
      cell.estimated = true;
      cell.time = stall.time;
      cell.from = stall.longest.from;
      cell.to = stall.longest.to;
      cell.longest = {.from = cell.from, .to = cell.to, .time = stall.longest.duration(), .actor = probe.actor};
      cell.longest.actor.thread_name = stall.longest.thread_name;
      cell.stalls.push_back(std::move(stall));
    }
    return;
  }
  for (Cell& cell : cells) {
    if (cell.kind != TimeKind::blocked && cell.kind != TimeKind::unknown) continue;
    const auto is_in_scope = [&](const Stall& stall) {
      return stall.scope ? trace.label(*stall.scope) == cell.scope : !cell.scope;
    };
    cell.stalls = stalls_between(stalls, cell.longest.actor, is_one_thread ? cell.from : cell.longest.from,
                                 is_one_thread ? cell.to : cell.longest.to, is_in_scope);
    std::erase_if(cell.stalls, [&](const CellStall& stall) { return stall.time < cell.longest.time / 10; });
    // An estimated stall may include time in which the thread ran, or waited for a CPU.
    for (CellStall& stall : cell.stalls) stall.time = std::min(stall.time, cell.time);
    if (is_known_only_by_its_stall(cell, cells)) {
      cell.kind = TimeKind::blocked;
      cell.estimated = true;
    }
  }
}

void name_stalls(std::vector<Explanation>& slowest, const Trace& trace) {
  StallStacks stacks(trace);
  const auto name = [&](Cell& cell) {
    for (CellStall& stall : cell.stalls) stall.longest = stacks.name(stall.longest);
  };
  for (Explanation& slow : slowest) {
    for (Cause& cause : slow.causes) {
      name(cause.cell);
      for (Link& link : cause.chain) std::ranges::for_each(link.meanwhile, name);
    }
  }
}

}  // namespace tacho
