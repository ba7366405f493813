// What the stall collector needs to know of the program's own events. The runtime implements it.
#pragma once

#include <cstdint>
#include <span>

#include "formats/time.hpp"

namespace tacho {

// How many threads of a process are watched for stalls.
constexpr std::size_t kMostWatchedThreads = 4096;

// The members have no initialisers, which would touch every page of a large table.
struct ThreadActivity {
  std::uint32_t tid;
  bool in_scope;     // it has a scope open
  Nanos last_event;  // a fraction of a millisecond early at most
};

// Only the writer thread calls these functions.
class ActivitySource {
 public:
  // Lists the live threads that have recorded an event, without a system call. Returns false if they cannot be read
  // now.
  virtual bool read(std::span<const ThreadActivity>& threads) = 0;

  // While a thread records, it signals that at least once in each kAnnounceInterval; this is an "announcement".
  // last_announcement() returns the time of the latest from any thread.
  static constexpr Nanos kAnnounceInterval = 110 * kMillisecond;
  virtual Nanos last_announcement(Nanos now) = 0;

  // Asks that the next announcement wake the writer. Returns false if one has come since last_announcement() was
  // called.
  virtual bool wake_at_next_announcement() = 0;

  // A number that changes whenever ongoing stalls must be written again: well before the events so far are overwritten
  // in a ring or left behind in an older file, and after a pause.
  [[nodiscard]] virtual std::uint64_t generation() const = 0;

  [[nodiscard]] virtual bool is_paused() const = 0;

 protected:
  ~ActivitySource() = default;
};

}  // namespace tacho
