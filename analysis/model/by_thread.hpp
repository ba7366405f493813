// State for each live thread.
#pragma once

#include <memory>
#include <vector>

#include "formats/read/event.hpp"
#include "platform/compiler.hpp"

namespace tacho {

// A thread's State is made by default at its first use. Its slot is used again, so erase() it at `thread_exit`.
// Until then its address stays the same.
template <class State>
class ByThread {
 public:
  TACHO_ALWAYS_INLINE State& operator[](const Thread& thread) {
    if (thread.slot >= slots_.size() || !slots_[thread.slot]) [[unlikely]] {
      add_slot(thread.slot);
    }
    Slot& slot = *slots_[thread.slot];
    slot.thread = &thread;
    return slot.state;
  }

  void erase(const Thread& thread) {
    if (thread.slot < slots_.size() && slots_[thread.slot]) *slots_[thread.slot] = Slot();
  }

  // Calls visit(const Thread&, State&), which may erase that thread.
  template <class Visit>
  void each(Visit visit) {
    for (std::size_t at = 0; at < slots_.size(); ++at) {  // NOLINT(modernize-loop-convert): `visit` may add slots
      if (Slot* slot = slots_[at].get(); slot != nullptr && slot->thread != nullptr) visit(*slot->thread, slot->state);
    }
  }

 private:
  struct Slot {
    const Thread* thread = nullptr;
    State state{};
  };

  TACHO_NEVER_INLINE void add_slot(std::size_t slot) {
    if (slot >= slots_.size()) slots_.resize(slot + 1);
    slots_[slot] = std::make_unique<Slot>();
  }

  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace tacho
