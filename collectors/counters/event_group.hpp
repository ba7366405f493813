// Perf events of the calling thread that count together, and are read together.
#pragma once

#include <optional>

#include "collectors/counters/counter_plan.hpp"
#include "collectors/perf/perf_ring.hpp"

namespace tacho {

// The kernel keeps an event for as long as its descriptor is open or its page is mapped.
struct CountingEvent {
  PerfEvent event;
  Mapping page;
};

struct GroupTimes {
  Word enabled;
  Word running;
};

// A view of the events of one group, whose leader is first.
class EventGroup {
 public:
  explicit EventGroup(std::span<CountingEvent> events) : events_(events) {}

  // The bundle's events for its `kind`th kind of core. Returns 0 or an errno.
  [[nodiscard]] int open(const CounterPlan& plan, const CounterPlan::Bundle& bundle, std::size_t kind,
                         int lowest_descriptor) const;

  // Writes a count for each event. Returns nothing if the program has closed any of them.
  [[nodiscard]] std::optional<GroupTimes> read(Word* counts) const;

 private:
  void trade_descriptors_for_pages(bool may_read_pages) const;
  [[nodiscard]] std::optional<GroupTimes> read_pages(Word* counts) const;

  std::span<CountingEvent> events_;
};

// The kernel's page of an event, at one instant.
struct PageReading {
  Word count;
  GroupTimes times;
  bool on_pmu;
};

// The functions that read the CPU's registers, which a test can replace.
struct CounterRegisters {
  Word (*event)(std::uint32_t number);
  Word (*time)();
};

// Follows the protocol in linux/perf_event.h. It updates the times only if `timed` is set and the kernel allows it.
PageReading read_event_page(const volatile perf_event_mmap_page& page, bool timed, const CounterRegisters& cpu);

}  // namespace tacho
