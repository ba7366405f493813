// Records call stacks as addresses, from perf events or else from a timer, and the modules that are needed to name
// them.
#pragma once

#include <array>

#include "collectors/common/collector.hpp"
#include "collectors/perf/perf_records.hpp"
#include "collectors/perf/pmus.hpp"
#include "collectors/perf/process_events.hpp"
#include "collectors/sampling/sampling_timer.hpp"
#include "collectors/unwind/modules.hpp"
#include "collectors/unwind/unwinder.hpp"

namespace tacho {

// An event at which the sampler takes a stack.
struct SampledEvent {
  std::string_view name;
  std::uint32_t type = 0;  // `type`, `config` and `period` as in perf_event_attr
  std::uint64_t config = 0;
  std::uint64_t period = 1;
  std::string_view unit = {};    // of the period
  bool belongs_to_next = false;  // the stack is that of the thread's next event of this name, and no sample of its own
};

class Sampler final : public Collector, ProcessEvents::Variants {
 public:
  static Mapped<Sampler> start(CollectorContext& context);
  // A Sampler without an unwinder cannot start, and serves only to try events with add() and add_counter().
  Sampler(EventSink& sink, Findings& findings, const CollectorThread& caller, Unwinder* unwinder = nullptr)
      : sink_(sink), findings_(findings), caller_(caller), unwinder_(unwinder) {}

  // Each returns why the event cannot be sampled, or an empty message. add() ignores a repeated event.
  Message add(const SampledEvent& event);
  Message add_counter(const CounterRequest& request);

  Nanos collect(bool force) override;
  void collect_last() override;
  void stop() override;
  [[nodiscard]] std::optional<int> descriptor() const override;

 private:
  static constexpr std::size_t kMaxKinds = 32;

  // A thread that was started while the events were being opened may have them twice, from two roots.
  struct EventRoot {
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

  // In sampler_start_linux.cpp. Each Message says why the step failed, or is empty.
  void start_sources(CollectorContext& context);
  Message start_perf_sampling(CollectorContext& context);
  Message add_stacks_at(FtraceCollector* ftrace, std::string_view patterns);
  [[nodiscard]] Nanos next_wake_up() const;
  Message start_timer(const SampledEvent& clock);

  Message open_perf_events();
  Message watch_cpus(const CpuSet& cpus);
  void follow_cpus();
  void count_last_losses();
  SiteId site_of(const SampledEvent& event);
  void write(const Sample& sample, const UnwoundStack& stack);
  UnwoundStack stack_of(const PerfRecord& record, Nanos time);
  void collect_from_timer();
  [[nodiscard]] bool has_kind(std::string_view name) const;
  [[nodiscard]] perf_event_attr sampled_event(std::uint64_t period);
  void add_kind(const SampledEvent& event, const perf_event_attr& attributes, const EventCodes& codes);
  void adapt(std::size_t kind, const RingSet::Member& cpu, perf_event_attr& attributes) const override;
  void read_record(const perf_event_header& header, Bytes body, int cpu);
  void read_sample(const PerfRecord& record, bool exact, int cpu);
  void read_throttling(const PerfRecord& record, int cpu);
  void note_sharing();
  void add_module(Module module, Nanos time);

  EventSink& sink_;
  Findings& findings_;
  CollectorThread caller_;
  Unwinder* unwinder_;
  Nanos next_drain_ = 0;
  const bool* others_wake_writer_ = nullptr;  // set if the samples are rare enough to wait for others' wake-ups
  std::uint32_t pid_ = 0;
  Nanos clock_offset_ = 0;
  bool misses_kernel_ = false;  // a clock is sampled only while the program's own code runs
  bool was_full_ = false;
  bool ever_full_ = false;
  std::optional<bool> counts_losses_;  // whether the kernel counts dropped samples; unknown until needed
  bool noted_missed_threads_ = false;
  SiteId timer_site_ = 0;
  std::uint64_t lost_records_ = 0;  // as reported by the rings so far
  Nanos started_ = 0;
  Nanos next_sharing_check_ = 0;  // when to check whether the counters have had to share the PMU
  std::array<Message, kMostCounters> counter_refusals_;
  Pmus pmus_;
  std::size_t kind_count_ = 0;
  std::array<perf_event_attr, kMaxKinds> kinds_;
  std::array<Kind, kMaxKinds> details_;
  std::array<EventRoot, 1024> roots_;
  std::array<std::uint8_t, 64 << 10> record_buffer_;
  std::array<std::uint8_t, 1024> notes_;
  std::array<std::uint8_t, 8192> stack_;
  std::array<std::uint8_t, 16384> spliced_;
  ModuleList modules_;
  CpuSet cpus_;  // that have been tried
  Nanos next_cpu_check_ = 0;
  Mapped<ProcessEvents> events_;  // null without perf events
  Mapped<SamplingTimer> timer_;
};

}  // namespace tacho
