// What the count: counters say of a report's rows: totals, figures per call, ratios, and why one is absent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/summary/scope_stats.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

struct CounterFigures {
  std::uint64_t counted = 0;  // scopes that have a count
  std::uint64_t at_least = 0;
  std::optional<std::uint64_t> total;
  std::optional<double> per_call;  // of those that were counted
  bool estimated = false;
  std::string_view reason;  // why there is no total
};

class ScopeCounters {
 public:
  struct Counter {
    std::string name;
    bool is_time = false;
    std::string refusal;  // empty if any recording had it
  };
  struct Ratio {
    std::string name;
    std::size_t above = 0;  // indices of counters
    std::size_t below = 0;
    double scale = 1;
    bool is_share = false;
  };
  struct RatioFigure {
    std::optional<double> value;
    bool estimated = false;
  };

  ScopeCounters() = default;
  // `names` are those of ScopeWalker::counters().
  ScopeCounters(const Trace& trace, const std::vector<std::string>& names);

  [[nodiscard]] const std::vector<Counter>& counters() const { return counters_; }
  // Those whose two counters were asked for.
  [[nodiscard]] const std::vector<Ratio>& ratios() const { return ratios_; }

  [[nodiscard]] CounterFigures figures(const ScopeStats& stats, std::size_t counter) const;
  [[nodiscard]] RatioFigure figure(const ScopeStats& stats, const Ratio& ratio) const;

 private:
  void add_ratios();

  std::vector<Counter> counters_;
  std::vector<Ratio> ratios_;
};

// The name that traces have for a counter, from any of its spellings.
std::string counter_name(std::string_view spelling);

}  // namespace tacho
