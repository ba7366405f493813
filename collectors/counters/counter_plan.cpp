#include "collectors/counters/counter_plan.hpp"

#include <algorithm>

#include "collectors/common/own_totals.hpp"

namespace tacho {
namespace {

// The groups of a hybrid CPU are read one after the other, so their times differ by up to this many nanoseconds.
constexpr Word kSkew = 20'000;

Word difference(Word before, Word after) {
  return static_cast<Word>(std::max<std::int64_t>(static_cast<std::int64_t>(after - before), 0));
}

bool can_share_group(const EventCodes& a, const EventCodes& b) {
  return a.on_core == b.on_core && std::ranges::equal(a.all(), b.all(), {}, &EventCode::pmu, &EventCode::pmu);
}

// How much of the time between two readings a bundle spent counting.
struct CountedTime {
  Word enabled = ~Word{0};
  Word running = 0;
  bool whole = false;
};

CountedTime coverage_of(const Word* before, const Word* after, std::size_t groups) {
  CountedTime coverage;
  std::size_t groups_run = 0;
  for (std::size_t at = 0; at < 2 * groups; at += 2) {
    const Word enabled = difference(before[at], after[at]);
    const Word running = difference(before[at + 1], after[at + 1]);
    coverage.enabled = std::min(coverage.enabled, enabled);
    coverage.running += running;
    // With a coarse clock, no time may seem to have passed. An idle group then proves nothing about the others.
    coverage.whole |= running >= enabled && (running > 0 || groups == 1);
    groups_run += running > 0 ? 1 : 0;
  }
  coverage.whole |= groups_run > 1 && coverage.running + kSkew >= coverage.enabled;
  return coverage;
}

}  // namespace

CounterPlan::CounterPlan(const CounterSelection& selection) {
  for (std::size_t index = 0; index < selection.all().size(); ++index) {
    const CounterRequest& request = selection.all()[index];
    if (request.total() == ThreadTotal::none) {
      refusals[index] = plan_event(request, *this);
    } else if (ThreadUsage usage{}; request.is_time() || read_thread_usage(usage)) {
      (request.is_time() ? clocks : in_usage) |= 1U << counter_count;
      counter_table[counter_count++] = {&request, request.total(), {}};
    } else {
      refusals[index].assign("the OS does not tell a thread this total");
    }
  }
}

int CounterPlan::add_event(const CounterRequest& request, const EventCodes& codes) {
  const CounterMask bit = 1U << counter_count;
  counter_table[counter_count] = {&request, ThreadTotal::none, codes};
  int error = 0;
  for (std::size_t index = 0; index <= bundle_count; ++index) {
    const bool alone = index == bundle_count;
    Bundle bundle = alone ? Bundle{{}, 0, 0, time_words} : bundle_table[index];
    if (!alone && !can_share_group(codes_of(bundle), codes)) continue;
    bundle.members[bundle.size++] = static_cast<std::uint8_t>(counter_count);
    bundle.mask |= bit;
    // The kernel accepts a group even if its own pinned counters leave no room to run it, so try it out.
    const BundleTrial trial = try_bundle(*this, bundle);
    error = trial.error;
    if (error != 0 || (!alone && !trial.ran)) continue;

    bundle_table[index] = bundle;
    bundle_count += alone ? 1 : 0;
    time_words += alone ? 2 * codes.size : 0;
    in_bundles |= bit;
    on_core |= codes.on_core ? bit : 0;
    ++counter_count;
    break;
  }
  return error;
}

void CounterPlan::gains(const Word* before, const Word* after, CounterMask unread, Word* into) const {
  for (std::size_t index = 0; index < counter_count; ++index) into[index] = difference(before[index], after[index]);
  if (bundle_count == 0) return;

  CounterMask missing = unread;
  CounterMask estimated = 0;
  for (const Bundle& bundle : bundles()) {
    const EventCodes& codes = codes_of(bundle);
    const std::size_t times = counter_count + bundle.times;
    const CountedTime coverage = coverage_of(before + times, after + times, codes.size);
    if (coverage.whole || (unread & bundle.mask) != 0) continue;
    // A count from one kind of core cannot be scaled to the time spent on another.
    if (codes.partial || coverage.running == 0) missing |= bundle.mask;
    if (!codes.partial) estimated |= bundle.mask;
    if ((missing & bundle.mask) != 0) continue;
    const double scale = std::max(static_cast<double>(coverage.enabled) / static_cast<double>(coverage.running), 1.0);
    for (const std::uint8_t member : bundle.all()) {
      into[member] = static_cast<Word>(std::min(static_cast<double>(into[member]) * scale, 0x1p62));
    }
  }
  for (std::size_t index = 0; missing >> index != 0; ++index) into[index] *= (~missing >> index & 1);
  into[counter_count] = missing;
  into[counter_count + 1] = estimated;
}

}  // namespace tacho
