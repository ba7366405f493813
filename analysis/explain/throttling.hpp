// A thread that its cgroup's quota has stopped looks preempted. The counter cgroup_throttled tells the two apart.
#pragma once

#include <span>
#include <vector>

#include "analysis/explain/breakdown.hpp"

namespace tacho {

// One value of the counter: the throttling touched the time from the value before until this one.
struct Throttling {
  Nanos from = 0;
  Nanos to = 0;
  Nanos amount = 0;  // summed over the CPUs, so no thread was stopped for longer
};

// Moves each amount out of the preempted cells, from the nearest in time first, into cells of its own kind.
void split_off_throttling(std::vector<Cell>& cells, std::span<const Throttling> throttlings);

}  // namespace tacho
