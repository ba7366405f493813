// The count: and sample: items of TACHO_COLLECT.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "collectors/selection/counter_names.hpp"
#include "platform/text.hpp"

namespace tacho {

constexpr std::size_t kMostCounters = 16;  // for count: items, and again for sample: items

struct CounterRequest {
  using Name = FixedText<96>;

  Name name;                            // in traces and reports
  const NamedCounter* named = nullptr;  // null for a raw code, which `pmu` and `terms` give
  FixedText<32> pmu;
  FixedText<96> terms;       // such as "event=0xf4,umask=0x10"; r10f4 is "config=0x10f4" on the PMU "cpu"
  std::uint64_t period = 0;  // events between samples; 0 for a count

  // Set by the modifiers :u and :k, which say in which mode events count.
  bool in_user = false;
  bool in_kernel = false;

  // Parses "cache-misses", "CacheMisses", "cycles:k", "r10f4" or "cpu/event=0xf4,umask=0x10,name=split/".
  static std::optional<CounterRequest> parse(std::string_view text);

  [[nodiscard]] bool has_modifier() const { return in_user || in_kernel; }
  [[nodiscard]] bool is_time() const { return named != nullptr && named->is_time(); }
  // The total that gives the same count with no perf event.
  [[nodiscard]] ThreadTotal total() const {
    return named != nullptr && (named->is_time() || !has_modifier()) ? named->total : ThreadTotal::none;
  }
  [[nodiscard]] bool uses_core_pmu() const;
  // Whether it would count 0 with the kernel left out.
  [[nodiscard]] bool is_only_in_kernel() const;
};

// The counters of either the count: or the sample: items, in the order given.
class CounterSelection {
 public:
  // These take what follows "count:" or "sample:", and return false if it is bad. A name that is chosen again keeps its
  // place.
  bool choose_count(std::string_view text, bool add);
  bool choose_sample(std::string_view text, bool add);

  [[nodiscard]] std::span<const CounterRequest> all() const { return std::span(requests_).first(size_); }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool uses_core_pmu() const;

 private:
  bool choose(const CounterRequest& request, bool add);

  std::array<CounterRequest, kMostCounters> requests_;
  std::size_t size_ = 0;
};

}  // namespace tacho
