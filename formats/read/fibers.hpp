// Joins the pieces in which a fiber's scopes are stored, so that each scope has one begin and one end.
#pragma once

#include <cstdint>
#include <vector>

#include "formats/read/links.hpp"
#include "formats/read/threads.hpp"

namespace tacho {

class Fibers {
 public:
  // A fiber that has open scopes and is on no thread.
  struct Parked {
    NameId name = 0;
    std::uint64_t breaks = 0;
    std::vector<OpenScope> scopes;
    std::vector<BroughtScope> layout;  // as LiveThread::brought
    std::optional<EventPosition> last_entered = {};
  };

  // Parked scopes keep their slots until they are abandoned.
  explicit Fibers(SlotNumbers& scope_slots) : scope_slots_(scope_slots) {}

  // Each changes the thread, and completes the event.
  void enter(LiveThread& thread, Event& event, EventPosition position);
  void leave(LiveThread& thread, Event& event);
  // The thread is no longer in a fiber, and nothing is known of what became of it.
  void forget(LiveThread& thread, Event& event);

  [[nodiscard]] const ByLink<Parked>& parked() const { return parked_; }

  // After a gap, in which any of them may have run.
  void forget_parked();

  // The parked scopes that have been given up since the last call of clear_abandoned(), innermost first.
  [[nodiscard]] std::span<const OpenScope> abandoned() const { return abandoned_; }
  void clear_abandoned() { abandoned_.clear(); }

  // The index in LiveThread::brought of the scope that a `fiber_end` ends, if there is one.
  static std::optional<std::size_t> find_ended(const LiveThread& thread, const Event& event);
  // Drops the last of those scopes. Returns whether it was recorded; the caller must then close it.
  static bool end_brought_scope(LiveThread& thread);

  // For a `skipped_end`, whose scope the caller closes at once, so that the end after it must close none. False if the
  // stream has no such scope.
  static bool silence_next_end(LiveThread& thread);

  // Whether the scope that the stream would call innermost is the last of Thread::open.
  static bool has_innermost(const LiveThread& thread);

 private:
  void abandon(Parked& parked);
  void unload(LiveThread& thread, Event& event, std::size_t scopes, bool are_kept);

  SlotNumbers& scope_slots_;
  ByLink<Parked> parked_;      // only the fibers that have scopes
  std::vector<Parked> spare_;  // for their memory
  std::vector<OpenScope> moved_;
  std::vector<OpenScope> abandoned_;
};

}  // namespace tacho
