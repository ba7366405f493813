// How a recording's threads read the counters of TACHO_COLLECT=count:NAME, and how two readings become counts.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collectors/perf/event_code.hpp"
#include "collectors/selection/counter_selection.hpp"
#include "formats/buffer/records.hpp"

namespace tacho {

using CounterMask = std::uint32_t;  // a bit for each of a plan's counters

// CounterPlan is too large for a stack, so create it with Mapped.
struct CounterPlan {
  // A reading is a word for each counter, and then the time enabled and the time running of each group.
  static constexpr std::size_t kMostWords = kMostCounters * (1 + 2 * kMostCoreKinds);
  using Reading = std::array<Word, kMostWords>;

  // The fields of a `reading` event: each counter's gain, and with bundles, which are missing and which are estimates.
  static constexpr std::size_t kMostFields = kMostCounters + 2;

  struct Counter {
    const CounterRequest* request;
    ThreadTotal total;
    EventCodes codes;  // used only if `total` is none
  };

  // Counters that are scheduled on the PMU together. They form one perf event group for each kind of core.
  struct Bundle {
    std::array<std::uint8_t, kMostCounters> members;
    std::size_t size;
    CounterMask mask;
    std::size_t times;  // the index of its groups' enabled and running times in a reading

    [[nodiscard]] std::span<const std::uint8_t> all() const { return std::span(members).first(size); }
  };

  // Tries each counter on the calling thread, and keeps those that work. `selection` must outlive it.
  explicit CounterPlan(const CounterSelection& selection);

  // Puts a counter in the first bundle in which it fits. Returns the errno if it cannot be opened even alone.
  int add_event(const CounterRequest& request, const EventCodes& codes);

  [[nodiscard]] std::span<const Counter> counters() const { return std::span(counter_table).first(counter_count); }
  [[nodiscard]] std::span<const Bundle> bundles() const { return std::span(bundle_table).first(bundle_count); }
  [[nodiscard]] const EventCodes& codes_of(const Bundle& bundle) const {
    return counter_table[bundle.members[0]].codes;
  }
  [[nodiscard]] std::size_t words() const { return counter_count + time_words; }
  [[nodiscard]] std::size_t fields() const { return counter_count + (bundle_count > 0 ? 2 : 0); }

  // Writes fields() words. `unread` are the counters that either reading lacks.
  void gains(const Word* before, const Word* after, CounterMask unread, Word* into) const;

  std::array<Counter, kMostCounters> counter_table{};
  std::array<Bundle, kMostCounters> bundle_table{};
  std::size_t counter_count = 0;
  std::size_t bundle_count = 0;
  std::size_t time_words = 0;
  CounterMask in_bundles = 0;
  CounterMask on_core = 0;
  CounterMask clocks = 0;
  CounterMask in_usage = 0;                     // the counters that getrusage() gives
  std::array<Message, kMostCounters> refusals;  // in the order of the selection; empty for a counter that works
};

// The functions below have one implementation for each OS. plan_event() adds a counter that is not one of the thread's
// own totals to the plan. It returns why the counter is unavailable, or an empty message.
Message plan_event(const CounterRequest& request, CounterPlan& plan);

struct BundleTrial {
  int error;  // an errno, or 0
  bool ran;
};
BundleTrial try_bundle(const CounterPlan& plan, const CounterPlan::Bundle& bundle);

}  // namespace tacho
