// The open scopes of one fiber at a cut. Each is carried inside the stay on a thread in which it began, with that
// stay's enter and leave, so that the reader stitches them as it would have.
#pragma once

#include <span>

#include "analysis/edit/carried_event.hpp"

namespace tacho {

class CarriedFiber {
 public:
  void enter(CarriedEvent event);

  // For a `fiber_end`.
  void end_brought_scope(const StoredEvent& end);

  // Takes the scopes that began in this stay. False if the fiber has none left to carry, or they cannot be trusted.
  bool leave(CarriedEvent event, std::span<CarriedScope> begun);

  // Of the present stay.
  [[nodiscard]] const CarriedEvent& entered() const { return stays_.back().enter; }

  void list(CarriedList& into) const;

 private:
  struct Stay {
    CarriedEvent enter;
    std::optional<CarriedEvent> leave = {};
    std::vector<std::optional<CarriedScope>> scopes = {};  // outermost first; nothing for one that was not recorded
  };

  static void list_stay(const Stay& stay, CarriedList& into);

  std::vector<Stay> stays_;  // all but the last have scopes
};

}  // namespace tacho
