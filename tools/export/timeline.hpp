// A trace as the tracks, slices and counters that timeline viewers share.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/kernel/kernel_decoder.hpp"
#include "analysis/symbols/call_stacks.hpp"
#include "formats/read/trace_reader.hpp"
#include "tools/output/output.hpp"

namespace tacho {

struct Track {
  enum class Kind : std::uint8_t { process, thread, slices, counter };

  Kind kind = Kind::process;
  std::uint64_t id = 0;       // above 0
  std::uint64_t process = 0;  // the id of the process's track
  std::uint32_t pid = 0;      // both are unique in the export; a reused number is replaced by a spare one
  std::uint32_t tid = 0;
  std::string name;
  std::string unit;
  bool takes_flows = false;  // for Kind::slices: Timeline::flow() may be called for it
};

// Adds a track for slices to a process.
using AddTrack = std::function<Track(const Recording& process, const std::string& name)>;

// What is drawn at one point in time: an instant, or one end of a slice.
struct Mark {
  Nanos time = 0;
  std::string_view name = {};
  std::span<const Argument> args = {};
  const Site* site = nullptr;
};

// A point of a flow: where an arrow starts or ends, or both.
struct Flow {
  enum class Step : char { first = 's', middle = 't', last = 'f' };  // as both formats spell them

  std::uint64_t id = 0;  // unique in the export
  Step step = Step::first;
};

class Timeline {
 public:
  virtual ~Timeline() = default;

  // Before a track's first use, and when its name changes.
  virtual void describe(const Track& track) = 0;

  // Slices on a track nest. One that is never ended was still open.
  virtual void begin(const Track& track, const Mark& mark) = 0;
  virtual void end(const Track& track, const Mark& mark) = 0;
  virtual void instant(const Track& track, const Mark& mark) = 0;
  virtual void value(const Track& track, Nanos time, const Argument& value) = 0;
  // For the innermost open slice of `track`, which is a thread's or takes flows. `thread` is the one that runs it.
  virtual void flow(const Track& track, const Track& thread, const Mark& mark, Flow flow) = 0;

  // Whether slices on a track that is not a thread's nest by their times alone, and can have arrows.
  [[nodiscard]] virtual bool has_plain_tracks() const { return true; }

  // A thread's start, exit, switch, wake-up or reading of its totals, or a switches_known, whose track is the
  // process's. `other` is the thread that woke it, if that is one of the trace's.
  virtual void schedule(const Track& /*track*/, const Event& /*event*/, const Track* /*other*/) {}

  // Each returns false if the viewer has no data of its own for this, which then becomes an instant.
  virtual bool kernel(const KernelEvent& /*event*/, const Mark& /*mark*/) { return false; }
  virtual bool sample(const Track& /*thread*/, const Event& /*event*/, const CallStack& /*stack*/) { return false; }
};

}  // namespace tacho
