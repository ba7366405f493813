// Holds the switches, starts and ends of the program's threads until it is known whether any are missing. It must live
// in a Mapped.
#pragma once

#include <array>

#include "collectors/common/sink.hpp"

namespace tacho::etw {

class SwitchQueue {
 public:
  enum class Kind : std::uint8_t { in, out, preempted, start, exit };

  SwitchQueue(EventSink& sink, Nanos from);

  void add(Kind kind, Nanos time, std::uint32_t tid, std::uint16_t cpu);
  // Writes the entries up to `until`. With `complete`, it also records that none is missing since the last call.
  void write_until(Nanos until, bool complete);

 private:
  struct Entry {
    Nanos time;
    std::uint32_t tid;
    std::uint16_t cpu;
    Kind kind;
  };

  void write(const Entry& entry);

  EventSink& sink_;
  SiteId known_, in_, out_, start_, exit_;
  Nanos written_until_;
  std::size_t count_ = 0;
  std::array<Entry, 1 << 18> entries_;
};

}  // namespace tacho::etw
