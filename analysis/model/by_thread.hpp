// State for each live thread.
#pragma once

#include <deque>

#include "formats/read/event.hpp"

namespace tacho {

// A thread's State is made by default at its first use. Its slot is used again, so erase() it at `thread_exit`.
// Until then its address stays the same.
template <class State>
class ByThread {
 public:
  State& operator[](const Thread& thread) {
    if (thread.slot >= slots_.size()) [[unlikely]] {
      slots_.resize(thread.slot + std::size_t{1});
    }
    Slot& slot = slots_[thread.slot];
    slot.thread = &thread;
    return slot.state;
  }

  void erase(const Thread& thread) {
    if (thread.slot < slots_.size()) slots_[thread.slot] = Slot();
  }

  // Calls visit(const Thread&, State&), which may erase that thread.
  template <class Visit>
  void each(Visit visit) {
    for (Slot& slot : slots_) {
      if (slot.thread != nullptr) visit(*slot.thread, slot.state);
    }
  }

 private:
  struct Slot {
    const Thread* thread = nullptr;
    State state{};
  };
  std::deque<Slot> slots_;
};

}  // namespace tacho
