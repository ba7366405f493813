// Takes one look at a blocked thread: its call, what that waits on, and its stack. It sends no signal and takes none of
// the program's locks. It is large: make it part of a Mapped.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/common/findings.hpp"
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
    not_blocked,  // it is running, or waiting for a CPU, or it woke during the look
    hidden,       // the kernel refuses to say
  };

  // The modules that name the stacks go to `findings`.
  // NOLINTNEXTLINE(*-member-init): the room for a stack stays untouched
  ThreadInspector(Findings& findings, const CollectorThread& caller) : unwinder_(findings, caller) {}

  // `cpu_time` is the thread's, read before this call. Fills in all of `stall` but its times. What it has filled in
  // must be thrown away unless the thread was blocked throughout, since the memory was then changing.
  Outcome inspect(const Task& task, Nanos cpu_time, Nanos now, RecordedStall& stall);

  // For a mutex that inspect() has found. 0 if nobody holds it now.
  std::uint32_t holder_of(std::uint64_t mutex) { return futexes_.holder_of(mutex); }

  // Names the JIT code in the stacks so far, which an inspection does only now and then.
  void name_jit_code() { unwinder_.name_jit_code(true); }

  // Only the thread that inspects can close its files.
  void close_files() {
    memory_.close();
    unwinder_.close();
  }

 private:
  static constexpr std::size_t kStackBytes = 64 << 10;

  void walk_stack(const BlockedCall& call, Nanos now, RecordedStall& stall);

  ResidentMemory memory_;
  Futexes futexes_{memory_};
  Unwinder unwinder_;
  std::array<std::uint8_t, kStackBytes> stack_;
};

}  // namespace tacho
