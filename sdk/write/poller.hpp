// Polls the collectors, and keeps the recording's description up to date with what they and the session report. Only
// the thread that does the writer's work uses it, with signals blocked.
#pragma once

#include "sdk/session/session.hpp"

namespace tacho {

class Poller {
 public:
  explicit Poller(Session& session) : session_(session) {}

  // Takes the records that are due from the collectors, or all that they have. Returns when to poll next.
  Nanos poll_collectors(bool everything);
  void poll_collectors_at_end();

  // Describes the recording again if it has lost more records, its buffer has become private or its clock has failed.
  void poll_status();

 private:
  Session& session_;

  // What the description last said.
  std::size_t findings_size_ = 0;
  std::uint64_t lost_records_ = 0;
  bool is_private_ = false;
  bool counter_failed_ = false;
};

}  // namespace tacho
