// Keeps a recording's ticks tied to CLOCK_MONOTONIC.
//
// A thread stamps events as offsets from a reading that is at most 100 ms old; to take a new one it comes here. So
// anchors are taken while events arrive, with or without a writer thread, and a counter that has jumped (in a suspend,
// say) is noticed by the first event after the jump. A tick is the counter plus an offset, which then changes to take
// the jump out.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/buffer.hpp"
#include "platform/clock.hpp"
#include "platform/sync.hpp"
#include "sdk/settings.hpp"

namespace tacho {

// What a timeline reads. The tests have their own.
class TimeSource {
 public:
  struct Sample {
    std::uint64_t raw;
    Nanos time;
    Nanos wall;
  };
  [[nodiscard]] virtual Sample sample() const = 0;

 protected:
  ~TimeSource() = default;
};

class MachineClock final : public TimeSource {
 public:
  explicit MachineClock(Settings::Clock wanted);

  [[nodiscard]] bool uses_counter() const { return counter_; }
  [[nodiscard]] std::string_view why_no_counter() const { return distrust_; }  // empty if none was wanted
  [[nodiscard]] Sample sample() const override;

  // The number of ticks in which the counter moves.
  [[nodiscard]] std::uint32_t measure_step() const;

  static std::uint64_t read(bool counter) {
    return counter ? read_counter() : static_cast<std::uint64_t>(monotonic_now());
  }

 private:
  std::string_view distrust_;
  bool counter_ = false;
};

class Timeline {
 public:
  struct Reading {
    std::uint64_t raw;
    Ticks tick;
    Nanos time;
    std::uint64_t window;  // raw values less than this far ahead may count from this reading
  };

  explicit Timeline(const TimeSource& source) : source_(source) {}

  // Takes the first anchor.
  void start(const Buffer& buffer);

  // Both with signals blocked.
  Reading read();
  void anchor(Nanos unless_within = 0);

 private:
  struct State {
    Anchor last;
    Anchor reference;       // the rate is measured from here
    Anchor next_reference;  // takes its place once it is old enough
    std::uint64_t offset;
  };

  [[nodiscard]] static bool jumped(const State& state, const TimeSource::Sample& sample);
  void add_anchor();

  const TimeSource& source_;
  Buffer buffer_;
  Nanos started_ = 0;
  Mutex anchoring_;  // takes no other lock
  Versioned<State> state_{};
};

}  // namespace tacho
