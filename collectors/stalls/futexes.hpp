// Tells which of a thread's futex waits are for a mutex or a join, and who holds the mutex.
//
// The kernel knows only an address and a value, and any code may wait on any word. So a wait counts as one for a mutex
// only if the C library's own code made the call, in the way that it does for a mutex, and the memory there is a locked
// pthread_mutex_t in every field. All others are plain futexes, and have no holder.
#pragma once

#include <cstdint>

#include "collectors/stalls/blocked_call.hpp"
#include "collectors/stalls/resident_memory.hpp"
#include "collectors/stalls/stall.hpp"

namespace tacho {

class Futexes {
 public:
  explicit Futexes(ResidentMemory& memory) : memory_(memory) {}

  // For a call of futex(). `return_address` is that of the function that made it, or 0.
  void describe(const BlockedCall& call, std::uint64_t return_address, WaitObject& object);

  // For an address that describe() has found to be a mutex. Returns 0 if nobody holds it now.
  std::uint32_t holder_of(std::uint64_t mutex);

 private:
  bool is_made_by_c_library(const BlockedCall& call);

  ResidentMemory& memory_;
  std::uint64_t library_begin_ = 0;  // of the C library's code, once it has been looked up
  std::uint64_t library_end_ = 0;
};

}  // namespace tacho
