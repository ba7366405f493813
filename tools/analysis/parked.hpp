// State for each scope of a fiber that is on no thread.
#pragma once

#include <utility>
#include <vector>

#include "analysis/model/links.hpp"

namespace tacho {

template <class State>
class Parked {
 public:
  using States = std::vector<State>;  // outermost first

  // For a `fiber_leave`. Returns the states of the scopes that will never come back.
  States put(const Event& event, States states) {
    if (!event.id) return states;
    return states.empty() ? take(event) : std::exchange(fibers_[key_of(event)], std::move(states));
  }

  // For a `fiber_enter`. Unless there are Event::moved of them, their scopes have not come back.
  States take(const Event& event) {
    auto found = fibers_.extract(key_of(event));
    return found ? std::move(found.mapped()) : States();
  }

  template <class Visit>
  void each(Visit visit) const {
    for (const auto& [key, states] : fibers_) visit(states);
  }

 private:
  static LinkKey key_of(const Event& event) { return {event.recording, kEmptyName, event.id.value_or(Id())}; }

  ByLink<States> fibers_;
};

}  // namespace tacho
