// Arguments for each open scope, on whichever thread it is by now.
#pragma once

#include <deque>

#include "formats/read/event.hpp"

namespace tacho {

class ScopeArguments {
 public:
  // Call for every `begin`, with the arguments that are worth holding.
  void begin(const Event& event, std::span<const Argument> arguments = {}) {
    if (event.slot < by_slot_.size()) by_slot_[event.slot].clear();
    if (!arguments.empty()) merge(event.slot, arguments);
  }

  // For an `args` event.
  void add(const Event& event) { merge(event.slot, event.args); }

  // Holds the counts of a `reading` as `count:NAME`, or as `count:NAME (estimate)`.
  void add_counts(const Event& reading);

  // Of the scope with this slot, even if it has just ended. Valid until its arguments change.
  [[nodiscard]] std::span<const Argument> of(std::uint32_t slot) const {
    return slot < by_slot_.size() ? by_slot_[slot].view() : std::span<const Argument>();
  }

 private:
  void merge(std::uint32_t slot, std::span<const Argument> arguments);

  std::deque<HeldArguments> by_slot_;
};

}  // namespace tacho
