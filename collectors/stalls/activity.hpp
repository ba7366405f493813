// What the stall collector needs to know of the program's own events. The runtime implements it.
#pragma once

#include <cstdint>
#include <span>

#include "formats/time.hpp"

namespace tacho {

// How many threads of a process are watched for stalls.
constexpr std::size_t kMostWatchedThreads = 4096;

// No initialisers: they would touch every page of a table of these.
struct ThreadActivity {
  std::uint32_t tid;
  bool in_scope;     // it has a scope open
  Nanos last_event;  // a fraction of a millisecond early at most
};

// Only the writer thread calls it.
class ActivitySource {
 public:
  // The threads that have recorded an event and not ended. It makes no system call. False if they cannot be read at
  // this moment.
  virtual bool read(std::span<const ThreadActivity>& threads) = 0;

  // The time of the last announcement. A thread announces that it is recording at its first event in any
  // kAnnounceInterval, and perhaps more often.
  static constexpr Nanos kAnnounceInterval = 110 * kMillisecond;
  virtual Nanos last_announcement(Nanos now) = 0;

  // Asks that the next announcement wake the writer. False if one has come since last_announcement() was called.
  virtual bool wake_at_next_announcement() = 0;

  // Changes well before the events written so far can be overwritten or left behind in another file, and after a pause.
  [[nodiscard]] virtual std::uint64_t generation() const = 0;

  [[nodiscard]] virtual bool is_paused() const = 0;

 protected:
  ~ActivitySource() = default;
};

}  // namespace tacho
