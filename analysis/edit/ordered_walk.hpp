// Goes through a recording's stored events up to some time: each stream's in order, and those with ids, which link
// streams, in the order of their times.
#pragma once

#include <functional>
#include <span>

#include "analysis/edit/stored_trace.hpp"

namespace tacho {

class StreamVisitor {
 public:
  // Before any of the events of a thread's segment, and perhaps between them, when another stream's came in between.
  virtual void resume(const Segment& segment, bool at_start) = 0;
  virtual void thread_event(const StoredEvent& event) = 0;
  // The stream's next event is too late, so that nothing more of it follows.
  virtual void reached_end() = 0;

  // In no order but that within a segment.
  virtual void collector_event(const StoredEvent& event) = 0;

 protected:
  ~StreamVisitor() = default;
};

// `loaded` hears of each chunk as it is read.
void walk_until(StoredTrace& source, std::span<const ChunkPlace> chunks, Nanos until, StreamVisitor& visitor,
                const std::function<void(const ChunkPlace&)>& loaded);

}  // namespace tacho
