// Who holds each lock, and who waits for it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/model/scope.hpp"
#include "formats/read/links.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

// What holds a lock or waits for one: a fiber, which takes both along to other threads, or else a thread.
struct LockUser {
  std::uint64_t recording = 0;  // its id
  bool is_fiber = false;
  std::uint64_t id = 0;  // of the fiber, or the thread's serial

  static LockUser of(const Thread& thread) {
    return {thread.recording->id, thread.fiber.has_value(), thread.fiber ? thread.fiber->id : thread.serial};
  }
  auto operator<=>(const LockUser&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct LockHold {
  Origin thread;
  std::optional<std::uint64_t> fiber;
  std::optional<NameId> scope;  // the innermost when it was taken
  Nanos from = 0;
  Nanos to = 0;
};

struct LockWait {
  NameId name = 0;
  Nanos from = 0;
  Nanos to = 0;
  std::optional<LockHold> behind;  // the hold that covers most of the wait, cut to it
  std::uint64_t holds = 0;         // how many ended during it
};

class Locks {
 public:
  struct Outcome {
    std::optional<LockWait> wait;  // that the event ends
    std::optional<Nanos> held;     // for the release of a whole hold; those inside a recursive one have none
  };

  explicit Locks(const TraceReader& reader) : reader_(reader) {}

  static bool follows(const Event& event) {
    return event.id && event.type >= EventType::lock_wait && event.type <= EventType::lock_released;
  }
  Outcome add(const Event& event);
  void thread_done(const Thread& thread);

  [[nodiscard]] std::optional<Nanos> waiting_since(const LockUser& user) const;
  // The wait so far, with the present holders counted.
  [[nodiscard]] std::optional<LockWait> wait_of(const LockUser& user, Nanos time) const;
  [[nodiscard]] std::vector<LockWait> open_waits(const Recording& recording, Nanos time) const;

 private:
  struct Hold : LockHold {
    LockUser user;
    std::uint64_t depth = 0;
  };
  struct Waiting {
    LinkKey key;
    LockWait wait;
    std::uint64_t interruptions = 0;
  };
  struct Lock {
    LinkKey key;
    std::vector<Hold> holds;  // oldest first
    std::vector<LockUser> waiters;
    std::uint64_t interruptions = 0;
  };

  std::optional<Nanos> release(const Event& event, Lock& lock);
  void stop_waiting(const LockUser& user);
  Lock& lock_of(const LinkKey& key);

  const TraceReader& reader_;
  std::vector<Lock> locks_;
  ByLink<std::uint32_t> indices_;  // of those that are held or waited for, and of the last
  SlotNumbers free_indices_;
  std::uint32_t last_ = 0;
  std::map<LockUser, Waiting> waits_;
};

}  // namespace tacho
