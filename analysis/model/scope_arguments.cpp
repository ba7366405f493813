#include "analysis/model/scope_arguments.hpp"

#include "analysis/model/reading.hpp"

namespace tacho {

void ScopeArguments::add_counts(const Event& reading) {
  each_count(reading, [&](Argument count, Counted how) {
    const std::string key = "count:" + std::string(count.key) + (how == Counted::by_estimate ? " (estimate)" : "");
    count.key = key;
    if (has_amount(how)) merge(reading.slot, {&count, 1});
  });
}

void ScopeArguments::merge(std::uint32_t slot, std::span<const Argument> arguments) {
  if (slot >= by_slot_.size()) by_slot_.resize(slot + std::size_t{1});
  by_slot_[slot].merge(arguments);
}

}  // namespace tacho
