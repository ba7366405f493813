// What TACHO_COLLECT asks for.
#pragma once

#include <optional>
#include <string_view>

#include "collectors/selection/counter_selection.hpp"
#include "collectors/selection/flags.hpp"
#include "collectors/selection/pcm_selection.hpp"
#include "collectors/selection/provider_selection.hpp"
#include "formats/time.hpp"
#include "platform/text.hpp"

namespace tacho {

struct Selection {
  using Patterns = FixedText<1024>;  // each is followed by a space

  static constexpr std::string_view kAccepts =
      "the flags and groups of `tacho list`, ftrace:GROUP/NAME, stack:ITEM, PROFILE@4ms, stats, stats@10ms, up to 16 "
      "each of "
      "count:COUNTER and sample:COUNTER@N, pcm:memory, pcm:system, pcm:raw, pcm:raw:EVENT, "
      "up to 512 of etw:PROVIDER:LEVEL:KEYWORDS, THREAD_TIMES, STALLS, STALLS@40ms, system and none, joined by + or a "
      "comma";
  static constexpr Nanos kDefaultStatsInterval = 100 * kMillisecond;
  static constexpr Nanos kDefaultShortestStall = 20 * kMillisecond;
  static constexpr Nanos kDefaultProfilePeriod = kMillisecond;

  bool switches = true;
  bool switches_named = false;  // the list asks for them by name, and not just by default
  bool thread_times = true;
  bool stats = false;
  bool stalls = true;
  bool system = false;
  Nanos stats_interval = kDefaultStatsInterval;
  Nanos shortest_stall = kDefaultShortestStall;
  Nanos profile_period = kDefaultProfilePeriod;
  FlagSet flags;  // without CSWITCH
  FlagSet stacked_flags;
  Patterns tracepoints;
  Patterns stacked_tracepoints;
  Patterns removed_tracepoints;  // these win over the flags' and over wider patterns
  PcmSelection pcm;
  CounterSelection counted;
  CounterSelection sampled;
  ProviderSelection providers;

  // Parses a list such as "Latency+stats@10ms,-PROFILE". Returns nothing if an item is bad.
  static std::optional<Selection> parse(std::string_view list);

  [[nodiscard]] bool uses_core_counters() const { return counted.uses_core_pmu() || sampled.uses_core_pmu(); }
  // Whether the list names a source that is unavailable without perf events.
  [[nodiscard]] bool requests_perf_events() const;
  [[nodiscard]] std::uint32_t builtins() const;
};

// Whether any of the patterns, which have a space between, fits the tracepoint.
constexpr bool any_matches(std::string_view patterns, std::string_view tracepoint) {
  while (!patterns.empty()) {
    if (matches(take_until(patterns, " "), tracepoint)) return true;
  }
  return false;
}

// Calls `visit(std::string_view)` once for each different pattern.
template <class Visit>
void for_each_pattern(std::string_view patterns, const Visit& visit) {
  while (!patterns.empty()) {
    const std::string_view pattern = take_until(patterns, " ");
    bool repeated = false;
    for (std::string_view rest = patterns; !rest.empty();) repeated |= take_until(rest, " ") == pattern;
    if (!repeated) visit(pattern);
  }
}

// A counter that the command derives from a tracepoint. `tacho record --config` hands these over in an environment
// variable, as the strings of docs/format.md's `derived` record and then a reason if the counter is unavailable.
constexpr const char* kDerivedVariable = "TACHO_DERIVED_COUNTERS";
constexpr std::string_view kEndOfString = "\x1f";
constexpr std::string_view kEndOfCounter = "\x1e";
using DerivedCounterFields = std::array<std::string_view, 7>;

// Removes the first counter from the variable's value.
constexpr DerivedCounterFields take_derived_counter(std::string_view& counters) {
  std::string_view counter = take_until(counters, kEndOfCounter);
  DerivedCounterFields fields;
  for (std::string_view& field : fields) field = take_until(counter, kEndOfString);
  return fields;
}

}  // namespace tacho
