// The numbers by which perf_event_open identifies a counter.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace tacho {

constexpr std::size_t kMostCoreKinds = 3;

struct EventCode {
  std::uint32_t type = 0;  // `type` and `config` as in perf_event_attr
  std::array<std::uint64_t, 3> config{};
  std::uint32_t pmu = 0;  // the type of the PMU that counts it
  int cpu = -1;           // if not -1, it counts only while the thread is on this CPU
};

// A hybrid CPU has a PMU for each kind of core, which counts only while the thread is on such a core.
struct EventCodes {
  std::array<EventCode, kMostCoreKinds> codes{};
  std::size_t size = 0;
  bool on_core = false;
  bool hybrid = false;
  bool partial = false;  // some kind of core has no code
  bool in_user = true;
  bool in_kernel = false;

  [[nodiscard]] std::span<const EventCode> all() const { return std::span(codes).first(size); }
};

}  // namespace tacho
