// What the kernel's events and the samples say of each scope, with all that was inside it, and of the whole trace.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/kernel/kernel_decoder.hpp"
#include "analysis/model/by_thread.hpp"
#include "analysis/symbols/call_stacks.hpp"

namespace tacho {

template <class Value>
using ByName = std::map<std::string, Value, std::less<>>;

struct TimedCount {
  std::uint64_t count = 0;
  Nanos time = 0;
  std::uint64_t failures = 0;  // of system calls
};

struct FunctionSamples {
  std::uint64_t self = 0;
  std::uint64_t total = 0;  // with those of the functions that it called
};

struct KernelFigures {
  [[nodiscard]] std::uint64_t samples_of(std::string_view counter) const {
    const auto found = samples.find(counter);
    return found != samples.end() ? found->second : 0;
  }

  ByName<std::uint64_t> samples;                      // by what was sampled
  ByName<FunctionSamples> functions;                  // in the samples of CPU time
  ByName<std::map<SourceLine, std::uint64_t>> lines;  // by sample: item
  ByName<std::uint64_t> events;                       // by tracepoint
  ByName<long double> derived;                        // the sums of the counters whose values are amounts
  ByName<TimedCount> system_calls;
  ByName<TimedCount> blocked_on;    // "io", "sleep" or "stopped", until the wake-up
  ByName<TimedCount> woken_by;      // the same time, by the waker
  ByName<TimedCount> blocked_in;    // by call stack: functions with a line each, innermost first
  ByName<TimedCount> preempted_by;  // until the thread had a CPU again
};

struct SampledCounter {
  bool recorded = false;
  std::string refusal;
  std::optional<std::uint64_t> period;  // known from its samples
  bool is_time = false;
  std::uint64_t exact = 0;      // samples that name the very instruction
  std::uint64_t throttled = 0;  // times
};

struct KernelStats {
  ByName<SampledCounter> sampled;  // the sample: items
  KernelFigures whole;
  std::map<NameId, KernelFigures> scopes;
  ByName<std::uint64_t> machine_events;  // those of no thread of the trace
  std::vector<std::string> problems;

  [[nodiscard]] const KernelFigures& of_scope(NameId name) const;
};

class KernelGatherer {
 public:
  explicit KernelGatherer(const TraceReader& reader);

  static bool needs(const Event& event) {
    using enum EventType;
    const EventType type = event.type;
    return type == kernel || type == sample || type == stack || type == wake_up || type == switch_reason ||
           type == switch_in || type == switch_out || type == samples_throttled;
  }

  // `thread` may be null. Returns the values that a counted event gives to derived counters.
  std::span<const DerivedValue> add(const Event& event, const Thread* thread, bool counted);
  void thread_done(const Thread& thread) { absences_.erase(thread); }
  KernelStats finish();

 private:
  // A thread's time off its CPU.
  struct Absence {
    Nanos since = 0;
    std::string state;  // empty if it is not known
    std::string next;
    std::string stack;
  };

  template <class Change>
  void change(const Thread* thread, const Change& apply);
  void add_sample(const Event& event, const Thread* thread);
  void add_tracepoint(const Event& event, const KernelEvent& kernel, const Thread* thread);
  void follow_absence(const Event& event, const Thread& thread, bool counted);
  [[nodiscard]] std::string name_of_task(const Event& event, Field tid_field, Field name_field) const;

  const TraceReader& reader_;
  std::uint64_t breaks_ = 0;
  KernelDecoder decoder_;
  CallStacks stacks_;
  ByThread<Absence> absences_;
  std::vector<NameId> open_names_;
  KernelStats stats_;
};

}  // namespace tacho
