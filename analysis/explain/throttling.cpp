#include "analysis/explain/throttling.hpp"

#include <algorithm>
#include <tuple>

namespace tacho {

void split_off_throttling(std::vector<Cell>& cells, std::span<const Throttling> throttlings) {
  if (throttlings.empty()) return;
  struct Candidate {
    Cell* preempted;
    Nanos throttled = 0;
  };
  std::vector<Candidate> candidates;
  for (Cell& cell : cells) {
    if (cell.kind == TimeKind::preempted) candidates.push_back({&cell});
  }

  for (const Throttling& throttling : throttlings) {
    std::ranges::sort(candidates, {}, [&](const Candidate& candidate) {
      const Cell& cell = *candidate.preempted;
      const Nanos distance = std::max({cell.from - throttling.to, throttling.from - cell.to, Nanos{0}});
      return std::tuple(distance, candidate.throttled - cell.time, &cell);
    });
    Nanos left = throttling.amount;
    for (Candidate& candidate : candidates) {
      const Nanos taken = std::min(left, candidate.preempted->time - candidate.throttled);
      candidate.throttled += taken;
      left -= taken;
    }
  }

  std::vector<Cell> parts;
  for (const auto& [preempted, throttled] : candidates) {
    if (throttled == 0) continue;
    Cell& part = parts.emplace_back(*preempted);
    part.kind = TimeKind::throttled;
    part.time = throttled;
    part.estimated = true;
    preempted->time -= throttled;
    preempted->longest.time = std::min(preempted->longest.time, preempted->time);
  }
  std::erase_if(cells, [](const Cell& cell) { return cell.kind == TimeKind::preempted && cell.time == 0; });
  cells.insert(cells.end(), parts.begin(), parts.end());
}

}  // namespace tacho
