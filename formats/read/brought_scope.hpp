// A scope that a fiber began in an earlier turn, and the rule by which a `fiber_end` picks one (docs/format.md).
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "formats/read/event.hpp"

namespace tacho {

struct BroughtScope {
  std::uint64_t turn = 0;
  std::uint64_t level = 0;  // 0 in a trace that does not give it
  bool is_block = false;    // it ends with its block, and not by TRACE_END
  bool recorded = false;
  std::optional<EventPosition> entered = {};  // the `fiber_enter` of its turn, unless that is missing
};

// The scope in place `place` of a turn, counted from the outermost. `first` has the fields of the turn's `fiber_enter`,
// and `blocks` is that of its `fiber_leave`.
inline BroughtScope scope_of_turn(const BroughtScope& first, std::size_t place, std::uint64_t blocks, bool recorded) {
  return {first.turn, first.level == 0 ? 0 : first.level + place, place < 64 && (blocks >> place & 1) != 0, recorded,
          first.entered};
}

// The index of the scope that a `fiber_end` with these fields ends. The ends of those after it were skipped.
inline std::optional<std::size_t> find_ended_scope(std::span<const BroughtScope> scopes, std::uint64_t turn,
                                                   std::uint64_t level) {
  for (std::size_t index = scopes.size(); index-- > 0;) {
    const BroughtScope& scope = scopes[index];
    if (level == 0 && scope.is_block) break;
    if (level == 0 || scope.level == 0 || (scope.turn == turn && scope.level == level)) return index;
  }
  return std::nullopt;
}

}  // namespace tacho
