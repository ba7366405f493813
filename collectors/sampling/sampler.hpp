// Call stacks from perf events or from a timer, as addresses, and the modules that give them meaning. It is large: make
// it with Mapped.
#pragma once

#include <array>

#include "collectors/common/findings.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/perf/perf_records.hpp"
#include "collectors/perf/pmus.hpp"
#include "collectors/perf/process_events.hpp"
#include "collectors/sampling/sampling_timer.hpp"
#include "collectors/unwind/modules.hpp"
#include "collectors/unwind/unwinder.hpp"

namespace tacho {

// What to take a stack at.
struct SampledEvent {
  std::string_view name;
  std::uint32_t type = 0;  // the next three as in perf_event_attr
  std::uint64_t config = 0;
  std::uint64_t period = 1;
  std::string_view unit = {};    // of the period
  bool belongs_to_next = false;  // the stack is that of the thread's next event of this name, and no sample of its own
};

class Sampler final : ProcessEvents::Variants {
 public:
  static constexpr std::size_t kMostKinds = 32;

  Sampler(EventSink& sink, Findings& findings, const CollectorThread& caller)
      : sink_(sink), findings_(findings), caller_(caller), unwinder_(findings, caller) {}

  // Before start_perf_events(); adding one again changes nothing. Returns why it cannot be had, or nothing.
  Message add(const SampledEvent& event);
  Message add_counter(const CounterRequest& request);
  // Before any other. start_perf_events() then lists them as sources, so they must outlive that.
  void add_counters(const CounterSelection& counters);
  // Whether an event that was added is counted only while the program's own code runs.
  [[nodiscard]] bool misses_kernel() const { return misses_kernel_; }

  // Each returns why it failed, or nothing. The timer stands in for a CPU clock's perf event, and needs no add().
  Message start_perf_events();
  Message start_timer(const SampledEvent& clock);
  // Of those that are loaded now. Perf events tell of later ones; without them, each is listed once it is in a stack.
  void list_modules();
  [[nodiscard]] bool has_modules() { return !unwinder_.modules().empty(); }
  void collect();
  void collect_last();
  void stop();

  // They become readable when filling() is true, and collect() should not wait.
  [[nodiscard]] std::span<const int> descriptors() const { return events_.descriptors(); }
  [[nodiscard]] bool filling() const { return events_.filling(); }

 private:
  // A thread that was started while the events were being opened may have them twice, from two roots.
  struct Lineage {
    std::uint32_t tid;
    std::size_t root;
    Nanos seen;
  };

  // What goes with each of `kinds_`.
  struct Kind {
    CounterRequest::Name name;
    EventCodes codes;  // of a sample: item
    SiteId site = 0;
    std::uint32_t most_stack_bytes = 0;
    bool noted_throttling = false;
    bool noted_sharing = false;
  };

  struct Sample {
    SiteId site;
    Nanos time;
    std::uint32_t tid;
    int cpu;
    bool in_kernel;
    std::uint64_t period;
    bool exact;
  };

  SiteId site_of(const SampledEvent& event);
  void write(const Sample& sample, const UnwoundStack& stack);
  UnwoundStack stack_of(const PerfRecord& record, Nanos time);
  void collect_from_timer();
  [[nodiscard]] bool has_kind(std::string_view name) const;
  [[nodiscard]] perf_event_attr sampled_event(std::uint64_t period);
  void add_kind(const SampledEvent& event, const perf_event_attr& attributes, const EventCodes& codes);
  void adapt(std::size_t kind, int cpu, perf_event_attr& attributes) const override;
  void read_record(const perf_event_header& header, Bytes body, int cpu);
  void read_sample(const PerfRecord& record, bool exact, int cpu);
  void read_throttling(const PerfRecord& record, int cpu);
  void note_sharing();
  void add_module(Module module, Nanos time);

  EventSink& sink_;
  Findings& findings_;
  CollectorThread caller_;
  std::uint32_t pid_ = 0;
  Nanos clock_offset_ = 0;
  bool misses_kernel_ = false;
  bool was_full_ = false;
  bool ever_full_ = false;
  std::optional<bool> counts_losses_;  // whether the kernel does; asking it opens a perf event
  bool noted_missed_threads_ = false;
  SiteId timer_site_ = 0;
  std::uint64_t lost_records_ = 0;  // that the rings have told of
  Nanos started_ = 0;
  Nanos next_look_ = 0;  // at whether counters share a PMU
  std::span<const CounterRequest> counters_;
  std::array<Message, kMostCounters> refusals_;
  Pmus pmus_;
  std::size_t kind_count_ = 0;
  std::array<perf_event_attr, kMostKinds> kinds_;
  std::array<Kind, kMostKinds> details_;
  std::array<Lineage, 1024> lineages_;
  std::array<std::uint8_t, 64 << 10> joined_;
  std::array<std::uint8_t, 1024> notes_;
  std::array<std::uint8_t, 8192> stack_;
  std::array<std::uint8_t, 16384> spliced_;
  ModuleList modules_;
  ProcessEvents events_;
  Mapped<SamplingTimer> timer_;
  Unwinder unwinder_;
};

}  // namespace tacho
