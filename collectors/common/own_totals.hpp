// What the OS tells a thread of its own time, with no privilege. A signal handler may call all of this.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/time.hpp"

namespace tacho {

struct ThreadUsage {
  std::uint64_t minor_faults;
  std::uint64_t major_faults;
  std::uint64_t sleeps;
  std::uint64_t preemptions;
  Nanos cpu_time;  // as of the thread's last switch or timer tick
};

// Returns false if the OS refuses, as Windows does.
bool read_thread_usage(ThreadUsage& into);

// The time between the scheduler's timer ticks.
Nanos scheduler_tick();

// Reads the calling thread's total wait for a CPU. A zero-filled object is ready to use.
//
// Opening /proc's schedstat takes ten times as long as reading it, so a thread that reads often keeps it open. The
// program may close that descriptor and reuse its number. So the descriptor gets a high number, only a small part of
// the limit is used, and its identity is checked before it is trusted or closed.
class WaitingTimeReader {
 public:
  // `usage` must have just been read by this thread. Returns nothing if the OS does not keep the total.
  std::optional<Nanos> read(const ThreadUsage& usage);

  // Call this on one of the program's threads, since the descriptor is in the program's table.
  void close();
  // Closes the descriptors of all threads, when a recording stops and in a forked child.
  static void close_all();
  // Makes room for high numbers in the table of descriptors, if the process has one thread. With more, the kernel would
  // block the caller for tens of milliseconds.
  static void prepare_descriptor_table();

 private:
  std::uint32_t opens_;
  std::uint32_t slot_;    // an index into the table of descriptors that are kept open
  std::uint64_t ticket_;  // the slot's value while this reader owns it; 0 if it owns none
};

}  // namespace tacho
