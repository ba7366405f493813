// Gives the time off the CPU that a thread has read from its own totals to the gaps between its events.
//
// A reading covers one gap of any length, which is its last, and up to a short window before that. So the last gap gets
// all that it has room for. What is left belongs to short waits that came earlier, in gaps that are accounted for by
// now. It goes to the next gaps that are long enough to hold such a wait, and is marked as estimated.
#pragma once

#include <cstdint>

#include "analysis/model/off_cpu.hpp"
#include "formats/read/event.hpp"

namespace tacho {

// The fields of a `thread_usage` event.
struct UsageReading {
  explicit UsageReading(const Event& event);

  OffCpu off;
  std::uint64_t preemptions = 0;
  std::uint64_t sleeps = 0;
};

class UsageDivision {
 public:
  // `reading` is null if the gap ends with none.
  OffCpu divide(Nanos from, Nanos to, const UsageReading* reading);

  // Whether later gaps without a reading may be given any time.
  [[nodiscard]] bool has_leftover() const { return leftover_.total() > 0; }

 private:
  OffCpu leftover_;
  Nanos expires_ = 0;
  Nanos typical_wait_ = 0;
};

}  // namespace tacho
