// A scope, or anything else with a name and a duration, whose time is accounted for.
#pragma once

#include <cstdint>
#include <span>

#include "analysis/model/reading.hpp"
#include "analysis/model/thread_clock.hpp"
#include "formats/read/event.hpp"

namespace tacho {

// What a counter, such as cpu-time, gained during a scope.
struct CounterGain {
  std::uint32_t counter = 0;  // an index into ScopeWalker::counters()
  std::uint64_t amount = 0;
  Counted how = Counted::exactly;
  std::uint64_t repeated = 0;  // the part of `amount` that recursive calls have reported already
};

// The part of a scope's time that its recursive calls, the finished scopes of its name inside it, have reported
// already. A total leaves it out, and so counts each moment once.
struct Repeated {
  Nanos duration = 0;
  OffCpu off = {};

  Repeated& operator+=(const Repeated& more) {
    duration += more.duration;
    off += more.off;
    return *this;
  }
};

struct Scope {
  const Site* site = nullptr;
  NameId name = 0;
  std::uint32_t tag = 0;  // what the visitor's begin() returned
  std::size_t depth = 0;  // 0 for an outermost scope
  Nanos begin = 0;
  bool restored = false;                // as in Event
  std::span<const Argument> args = {};  // with WalkOptions::arguments; those that came later too

  // It is a thread's work for the async span of its name.
  [[nodiscard]] bool is_work() const { return site->type == EventType::begin && site->has_id; }

  // Only for a finished scope.
  Nanos duration = 0;
  Nanos self = 0;
  OffCpu off = {};
  Repeated repeated = {};
  std::span<const CounterGain> gains = {};
  std::span<const CounterGain> no_gains = {};  // the counters that it tried to read, and has no amount of
};

// The thread on which something began or was last seen, which may have ended since.
struct Origin {
  Origin() = default;
  explicit Origin(const Thread& thread) : recording(thread.recording), serial(thread.serial), tid(thread.tid) {}

  const Recording* recording = nullptr;
  std::uint64_t serial = 0;
  std::uint32_t tid = 0;
};

// A scope that is on no thread's stack: a frame, an async span, a span with given times, or a scope of a fiber that
// stays parked.
struct LooseScope : Scope {
  Origin origin;
  Id id;  // of an async span or a fiber
  bool finished = false;
  bool at_end = false;  // it was still open when the trace ended
};

}  // namespace tacho
