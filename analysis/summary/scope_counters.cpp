#include "analysis/summary/scope_counters.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "collectors/selection/counter_selection.hpp"

namespace tacho {
namespace {

struct RatioDefinition {
  std::string_view name;
  std::string_view above;
  std::string_view below;
  double scale;
  bool is_share;
};

constexpr std::array<RatioDefinition, 14> kRatios = {{
    {"ipc", "instructions", "cycles", 1, false},
    {"cache-miss-rate", "cache-misses", "cache-references", 1, true},
    {"branch-miss-rate", "branch-misses", "branches", 1, true},
    {"l1-miss-rate", "L1-dcache-load-misses", "L1-dcache-loads", 1, true},
    {"llc-miss-rate", "LLC-load-misses", "LLC-loads", 1, true},
    {"llc-store-miss-rate", "LLC-store-misses", "LLC-stores", 1, true},
    {"dtlb-miss-rate", "dTLB-load-misses", "dTLB-loads", 1, true},
    {"frontend-stall-rate", "stalled-cycles-frontend", "cycles", 1, true},
    {"backend-stall-rate", "stalled-cycles-backend", "cycles", 1, true},
    {"cache-mpki", "cache-misses", "instructions", 1000, false},
    {"branch-mpki", "branch-misses", "instructions", 1000, false},
    {"l1-mpki", "L1-dcache-load-misses", "instructions", 1000, false},
    {"llc-mpki", "LLC-load-misses", "instructions", 1000, false},
    {"dtlb-mpki", "dTLB-load-misses", "instructions", 1000, false},
}};

std::string refusal_of(const Trace& trace, const std::string& counter) {
  std::string refusal;
  for (const Recording& recording : trace.recordings()) {
    for (const Source& source : recording.sources) {
      if (source.name != "count:" + counter) continue;
      if (source.available) return {};
      refusal = source.reason;
    }
  }
  return refusal;
}

std::string_view reason_for(const ScopeStats& stats, const CounterTotal& sum) {
  if (sum.failed > 0) return "its thread had no descriptor for the counter, or ran on a kind of core that lacks it";
  if (stats.countable() == 0)
    return stats.count() == 0 ? "none has finished" : "it is a span for which no thread worked in a scope";
  if (sum.scopes + sum.off_pmu == stats.countable()) return "other counters had the PMU whenever it ran; count fewer";
  if (stats.details().spans == 0 && stats.details().off.suspended > 0) return "its fiber was parked inside it";
  return sum.scopes == 0 ? "TACHO_COUNTED does not pick it, or its count was lost"
                         : "TACHO_COUNTED picks only some of that name, or a count was lost";
}

}  // namespace

std::string counter_name(std::string_view spelling) {
  const std::optional<CounterRequest> request = CounterRequest::parse(spelling);
  return std::string(request ? request->name.view() : spelling);
}

ScopeCounters::ScopeCounters(const Trace& trace, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const NamedCounter* named = find_counter(name);
    counters_.push_back({name, named != nullptr && named->is_time(), refusal_of(trace, name)});
  }
  add_ratios();
}

void ScopeCounters::add_ratios() {
  const auto index_of = [this](std::string_view name, const char* modifier) {
    const std::string wanted = std::string(name) + modifier;
    return static_cast<std::size_t>(std::ranges::find(counters_, wanted, &Counter::name) - counters_.begin());
  };
  for (const RatioDefinition& ratio : kRatios) {
    for (const char* modifier : {"", ":u", ":k", ":uk"}) {
      const std::size_t above = index_of(ratio.above, modifier);
      const std::size_t below = index_of(ratio.below, modifier);
      if (std::max(above, below) < counters_.size())
        ratios_.push_back({std::string(ratio.name) + modifier, above, below, ratio.scale, ratio.is_share});
    }
  }
}

CounterFigures ScopeCounters::figures(const ScopeStats& stats, std::size_t counter) const {
  const CounterTotal sum = stats.counter(counter);
  CounterFigures figures;
  figures.counted = sum.scopes;
  figures.at_least = sum.amount - sum.repeated;
  const std::uint64_t read = sum.scopes + sum.off_pmu;
  if (sum.scopes == 0 || read < stats.countable()) {
    const std::string& refusal = counters_[counter].refusal;
    figures.reason = refusal.empty() ? reason_for(stats, sum) : refusal;
  }
  if (sum.scopes == 0) return figures;

  // Scopes that missed their turn on the PMU are taken to have gone at the rate of those that had one.
  const double missed = sum.off_pmu_time / std::max(sum.time, 1.0) * static_cast<double>(sum.amount);
  const std::uint64_t amount = sum.amount + static_cast<std::uint64_t>(std::min(std::round(missed), 0x1p62));
  figures.estimated = sum.estimated || sum.off_pmu > 0;
  if (figures.reason.empty()) figures.total = amount - sum.repeated;
  // An async span may have any number of pieces of work, and has some before it is finished.
  const double pieces_per_call =
      stats.details().work == 0
          ? 1
          : static_cast<double>(stats.countable()) / static_cast<double>(stats.count() + stats.details().open > 0
                                                                             ? stats.count() + stats.details().open
                                                                             : stats.details().work);
  figures.per_call = static_cast<double>(amount) / static_cast<double>(read) * pieces_per_call;
  return figures;
}

ScopeCounters::RatioFigure ScopeCounters::figure(const ScopeStats& stats, const Ratio& ratio) const {
  const CounterFigures above = figures(stats, ratio.above);
  const CounterFigures below = figures(stats, ratio.below);
  // Without totals, the two are of the same scopes unless one of them failed where the other did not.
  const bool comparable = (above.total && below.total) || above.counted == below.counted;
  if (!comparable || !above.per_call || below.per_call.value_or(0) == 0) return {};
  return {ratio.scale * *above.per_call / below.per_call.value_or(1), above.estimated || below.estimated};
}

}  // namespace tacho
