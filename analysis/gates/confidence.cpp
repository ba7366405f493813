#include "analysis/gates/confidence.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/gates/numbers.hpp"

namespace tacho {
namespace {

// With at least this many old and new runs, the variation between runs is measured rather than assumed.
constexpr std::size_t kEnoughRuns = 5;

// If there are too few values to estimate their variance, the interval spans this factor each way.
constexpr Number kFactorOfFewValues = 2;
// No interval is wider than this factor, so that a tenfold change is always clear.
constexpr Number kWidestFactor = 3;

// What page faults, interrupts and late wake-ups may add to one time; and the same with waits for a CPU that the trace
// does not show, which include those of whatever a blocked scope waited for.
constexpr Number kLongestDelay = 2 * kMillisecond;
constexpr Number kLongestDelayWithCpuWaits = 10 * kMillisecond;

// What it can cost to wake on another CPU, or on one that has been idle, and to fill its caches again.
constexpr Number kLongestCacheRefill = 35 * kMicrosecond;

// The standard error of the median of n normal values is 1.253 sigma / sqrt(n), and sigma is 1.483 times the MAD.
constexpr Number kMedianErrorPerMad = 1.86;

template <class Pick>
Number median_over_runs(const std::vector<Estimate>& runs, Pick pick) {
  if (runs.size() == 1) return std::invoke(pick, runs.front());
  std::vector<Number> values;
  std::ranges::transform(runs, std::back_inserter(values), pick);
  std::ranges::sort(values);
  const Number lower = values[(values.size() - 1) / 2];
  const Number upper = values[values.size() / 2];
  return lower == upper ? lower : lower / 2 + upper / 2;
}

void widen(Estimate& estimate, Number low, Number high) {
  estimate.low = std::min(estimate.low, low);
  estimate.high = std::max(estimate.high, high);
}

// Uses the median absolute deviation (MAD), so that one outlier among three runs neither raises an alarm nor hides one.
// The number of runs is that of the old or of the new ones, whichever is smaller: more old runs do not make a single
// new run more certain.
void widen_for_run_variation(const Sample& sample, Estimate& estimate) {
  const Number centre = estimate.value;
  const Number deviation = median_over_runs(
      sample.runs, [centre](const Estimate& run) { return run.value == centre ? 0 : std::abs(run.value - centre); });
  const std::size_t runs = std::max<std::size_t>(std::min(sample.runs.size(), sample.runs_to_compare), 3);
  const Number error = kStandardErrors * kMedianErrorPerMad * deviation / std::sqrt(static_cast<Number>(runs));
  widen(estimate, centre - error, centre + error);

  // If the runs have two distinct speeds, the MAD can be 0. So the interval also covers the runs next to the median.
  if (sample.runs.size() < kEnoughRuns) return;
  std::vector<Estimate> sorted = sample.runs;
  std::ranges::sort(sorted, {}, &Estimate::value);
  const std::size_t outside = (sorted.size() - 1) / 2 - 1;
  widen(estimate, sorted[outside].value, sorted[sorted.size() - 1 - outside].value);
}

// The speed of code that runs just after a sleep depends on cache and CPU state, which persists for seconds. So the
// next run's median may lie anywhere between this run's 16th and 84th percentiles (one standard deviation each way),
// and other statistics move in proportion.
void widen_for_cache_state(const MeasuredValues& values, const Statistic& statistic, Estimate& estimate) {
  const Number median = Statistic().of(values).value;
  if (median <= 0) return;
  const Number most = kLongestCacheRefill * (statistic.kind() == Statistic::Kind::total ? values.count() : 1);
  const auto moved_like = [&](double percent) {
    const Number moved = estimate.value * Statistic::at_percent(percent).of(values).value / median;
    return std::clamp(moved, estimate.value - most, estimate.value + most);
  };
  widen(estimate, moved_like(16), moved_like(84));
}

// The interval from `factor` below a value to `factor` above it, with room for a delay and for a count's Poisson error.
Estimate within_factor(const Sample& sample, Number value, Number factor, Number delay_above) {
  const Number size = std::abs(value);
  const Number chance = sample.is_count ? kStandardErrors * std::sqrt(size + 1) : 0;
  const Number least = std::max<Number>(size - sample.longest_delay, 0) / factor - chance;
  const Number most = size * factor + delay_above + chance;
  return value < 0 ? Estimate{value, -most, -least} : Estimate{value, least, most};
}

}  // namespace

void Sample::add(const Run& run, SubjectId id, const Measure& measure) {
  const Subject& subject = *run.find(id);
  std::optional<Estimate> estimate = measure.estimate(statistic);
  if (!estimate || std::isnan(estimate->value)) return;
  const bool is_time = measure.unit == kNanoseconds && statistic.kind() != Statistic::Kind::count;
  values += static_cast<std::uint64_t>(std::round(measure.distinct_calls()));
  is_count = subject.has_only_integers && !is_time;
  if (is_time)
    longest_delay = std::max(longest_delay, subject.knows_cpu_waits ? kLongestDelay : kLongestDelayWithCpuWaits);

  if (is_time && measure.count > 1 && run.often_follows_sleep(id) && measure.values != nullptr &&
      runs_to_compare < kEnoughRuns)
    widen_for_cache_state(*measure.values, statistic, *estimate);
  runs.push_back(*estimate);
}

std::optional<Estimate> confidence_interval(const Sample& sample) {
  if (sample.runs.empty()) return std::nullopt;
  Estimate estimate{median_over_runs(sample.runs, &Estimate::value), median_over_runs(sample.runs, &Estimate::low),
                    median_over_runs(sample.runs, &Estimate::high)};
  if (!std::isfinite(estimate.value)) return Estimate{estimate.value, estimate.value, estimate.value};
  if (sample.runs.size() > 1) widen_for_run_variation(sample, estimate);
  if (sample.values < sample.statistic.values_needed()) {
    const Estimate assumed = within_factor(sample, estimate.value, kFactorOfFewValues, 0);
    widen(estimate, assumed.low, assumed.high);
  }
  const Estimate widest = within_factor(sample, estimate.value, kWidestFactor, sample.longest_delay);
  return Estimate{estimate.value, std::max(estimate.low, widest.low), std::min(estimate.high, widest.high)};
}

Estimate difference(const Estimate& before, const Estimate& after) {
  const Number value = before.value == after.value ? 0 : after.value - before.value;
  if (std::isinf(before.value) || std::isinf(after.value)) return {value, value, value};
  const auto in_quadrature = [](Number a, Number b) { return std::sqrt(a * a + b * b); };
  return {value, value - in_quadrature(after.value - after.low, before.high - before.value),
          value + in_quadrature(after.high - after.value, before.value - before.low)};
}

}  // namespace tacho
