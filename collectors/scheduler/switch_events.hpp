// Opens the perf events that report the switches of every thread of this process, and reads their records.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collectors/perf/process_events.hpp"

namespace tacho {

struct SwitchRecord {
  enum class Kind : std::uint8_t { in, out, preempted, start, exit, name, duplicate };

  Nanos time;
  std::uint32_t tid;
  std::uint16_t cpu;
  Kind kind;
  union {
    std::uint32_t parent;       // start
    std::array<char, 16> name;  // name
  };
};

// It is large: make it part of a Mapped.
class SwitchEvents : private ProcessEvents {
 public:
  using ProcessEvents::close;
  using ProcessEvents::descriptors;
  using ProcessEvents::filling;

  // As ProcessEvents::open().
  bool open(const CollectorThread& caller, ThreadTable& threads, Message& reason);

  // The time from which records may be missing, if any ring overflowed.
  struct Read {
    std::size_t records = 0;
    std::optional<Nanos> overflow_from;
  };
  Read read(std::span<SwitchRecord> into);

  // The most that one read() can find.
  [[nodiscard]] std::size_t capacity() const;
  [[nodiscard]] std::uint64_t lost_records() const { return lost_records_; }

 private:
  bool parse(const perf_event_header& header, Bytes body, SwitchRecord& record);

  perf_event_attr attributes_{};
  std::uint32_t pid_ = 0;
  Nanos clock_offset_ = 0;
  std::uint64_t lost_records_ = 0;
};

}  // namespace tacho
