// Joins the pieces in which a fiber's scopes are stored, so that each scope has one begin and one end.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "formats/read/threads.hpp"

namespace tacho {

class Fibers {
 public:
  // Parked scopes count as open, and `open_scopes` is lowered for those that are forgotten.
  explicit Fibers(std::size_t& open_scopes) : open_scopes_(open_scopes) {}

  // Each changes the thread, and completes the event.
  void enter(LiveThread& thread, Event& event);
  void leave(LiveThread& thread, Event& event);
  // The thread is no longer in a fiber, and nothing is known of what became of it.
  void forget(LiveThread& thread, Event& event);

  // After a gap, in which any of them may have run.
  void forget_parked();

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
  struct Parked {
    NameId name = 0;
    std::uint64_t breaks = 0;
    std::vector<OpenScope> scopes;
    std::vector<BroughtScope> layout;  // as LiveThread::brought
  };

  static void unload(LiveThread& thread, Event& event, std::size_t scopes);

  std::size_t& open_scopes_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, Parked> parked_;  // by recording and id; only those with scopes
};

}  // namespace tacho
