// Inspects a blocked thread: finds its system call, what that waits on, and its stack. It sends no signal and takes
// none of the program's locks. It must live in a Mapped.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/common/tasks.hpp"
#include "collectors/stalls/futexes.hpp"
#include "collectors/stalls/resident_memory.hpp"
#include "collectors/stalls/stall.hpp"
#include "collectors/unwind/unwinder.hpp"

namespace tacho {

class ThreadInspector {
 public:
  enum class Outcome {
    blocked,
    not_blocked,  // it is running or runnable, or it woke during the inspection
    hidden,       // the kernel refuses to say
  };

  // NOLINTNEXTLINE(*-member-init): the room for a stack stays untouched
  explicit ThreadInspector(Unwinder& unwinder) : unwinder_(unwinder) {}

  // Fills in all of `stall` except its times. `cpu_time` is the thread's CPU clock, read before this call. The result
  // is valid only if the outcome is `blocked`, since otherwise the thread's memory was changing.
  Outcome inspect(const Task& task, Nanos cpu_time, Nanos now, RecordedStall& stall);

  // For a mutex that inspect() has found. Returns 0 if nobody holds it now.
  std::uint32_t holder_of(std::uint64_t mutex) { return futexes_.holder_of(mutex); }

  // Only the thread that inspects can close its files.
  void close_files() { memory_.close(); }

 private:
  static constexpr std::size_t kStackBytes = 64 << 10;

  void walk_stack(const BlockedCall& call, Nanos now, RecordedStall& stall);

  ResidentMemory memory_;
  Futexes futexes_{memory_};
  Unwinder& unwinder_;
  std::array<std::uint8_t, kStackBytes> stack_;
};

}  // namespace tacho
