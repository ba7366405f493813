// Chooses the sampler's events from the selection, starts them, and reports which of them are recorded.
#include "collectors/ftrace/ftrace_collector.hpp"
#include "collectors/sampling/sampler.hpp"

namespace tacho {
namespace {

constexpr SampledEvent kMajorFault = {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ};
constexpr SampledEvent kSwitchOut = {"switch_out", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1, "", true};

SampledEvent cpu_clock(const Selection& selection) {
  const auto period = static_cast<std::uint64_t>(selection.profile_period);
  return {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, period, "ns"};
}

// The timer fires only at the kernel's ticks, so it loses nothing only if the period is long.
bool timer_is_cheaper(const CollectorContext& context) {
  constexpr Nanos kUsualTick = 4 * kMillisecond;
  const Selection& selection = context.selection;
  return context.wants(kCpuSamples) && selection.profile_period >= kUsualTick && !selection.requests_perf_events() &&
         CpuSet::online().count() > ProcessEvents::kMostCheapCpus;
}

}  // namespace

Mapped<Sampler> Sampler::start(CollectorContext& context) {
  if (!context.wants(kModules)) return {};  // every item that needs the sampler also wants the modules
  Mapped<Sampler> sampler;
  if (context.unwinder != nullptr)
    sampler = Mapped<Sampler>::make(context.sink, context.findings, context.caller, context.unwinder);
  if (sampler) {
    sampler->start_sources(context);
  } else {
    for (const Builtin builtin : {kCpuSamples, kMajorFaults, kModules}) context.refusal(builtin).assign(kOutOfMemory);
  }
  return sampler;
}

void Sampler::start_sources(CollectorContext& context) {
  if (context.selection.profile_period > Selection::kDefaultProfilePeriod)
    others_wake_writer_ = &context.writer_wakes_often;
  const bool has_timer = timer_is_cheaper(context) && start_timer(cpu_clock(context.selection)).empty();
  const Message failure = has_timer
                              ? Message::of("with this many CPUs, perf events would slow down the start of each thread")
                              : start_perf_sampling(context);
  for (const Builtin builtin : {kCpuSamples, kMajorFaults}) {
    if (context.refusal(builtin).empty()) context.refusal(builtin) = failure;
  }
  // Perf events report the modules that are loaded later. Without perf, a module is listed when a stack first has it.
  modules_.rewind();
  while (const std::optional<Module> module = modules_.next_mapping()) add_module(*module, 0);
  modules_.close();
  if (unwinder_->modules().empty()) context.refusal(kModules).assign(kNoProc);

  if (Message& no_samples = context.refusal(kCpuSamples); context.wants(kCpuSamples) && !no_samples.empty()) {
    const Message no_timer = has_timer ? Message() : start_timer(cpu_clock(context.selection));
    if (no_timer.empty()) {
      findings_.add("note", Message::of("PROFILE samples by a timer: ", no_samples, "."));
      no_samples.assign();
      return;
    }
    no_samples.append("; and ", no_timer);
  }
  if (!failure.empty()) {
    findings_.add("note", Message::of("Modules that were loaded after the start are not listed: ", failure, "."));
  } else if (misses_kernel_) {
    findings_.add(
        "note",
        "Time in the kernel is not sampled: that needs CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less.");
  }
}

Message Sampler::start_perf_sampling(CollectorContext& context) {
  const Selection& selection = context.selection;
  const std::span<const CounterRequest> counters = selection.sampled.all();
  static_assert(kMostCounters <= kMaxKinds, "the counters are added first, and always have room");
  for (std::size_t index = 0; index < counters.size(); ++index) counter_refusals_[index] = add_counter(counters[index]);
  if (context.wants(kCpuSamples)) context.refusal(kCpuSamples) = add(cpu_clock(selection));
  if (context.wants(kMajorFaults)) context.refusal(kMajorFaults) = add(kMajorFault);

  // Adds each stack: item, and calls `visit(name, refusal)` for it.
  const auto add_stacks = [&](const auto& visit) {
    for (std::size_t index = 0; index < kFlagCount; ++index) {
      const KernelFlag& flag = kernel_flags()[index];
      if (!selection.stacked_flags[index] || (flag.builtin & (kCpuSamples | kMajorFaults)) != 0) continue;
      Message refusal = Message::of("it has no events that a thread raises");
      if (!flag.tracepoints.empty()) refusal = add_stacks_at(context.ftrace, flag.tracepoints);
      if (flag.builtin == kSwitches) refusal = add(kSwitchOut);
      visit(Message::of("stack:", flag.name), refusal);
    }
    for_each_pattern(selection.stacked_tracepoints, [&](std::string_view pattern) {
      visit(Message::of("stack:ftrace:", pattern), add_stacks_at(context.ftrace, pattern));
    });
  };

  // Adding an event again changes nothing. So a first pass adds them, and after opening, a second reports the results.
  add_stacks([](std::string_view /*name*/, const Message& /*refusal*/) {});
  const Message failure = open_perf_events();
  const auto report = [&](std::string_view name, const Message& refusal) {
    findings_.source(name, refusal.empty() ? failure : refusal);
  };
  for (std::size_t index = 0; index < counters.size(); ++index)
    report(Message::of("sample:", counters[index].name), counter_refusals_[index]);
  add_stacks(report);
  return failure;
}

Message Sampler::add_stacks_at(FtraceCollector* ftrace, std::string_view patterns) {
  if (ftrace == nullptr) return Message::of(kOutOfMemory);
  return ftrace->for_each_tracepoint(patterns, [&](std::string_view name) {
    return add({.name = name, .type = PERF_TYPE_TRACEPOINT, .config = ftrace->id_of(name), .belongs_to_next = true});
  });
}

// The timer stands in for the perf event of the CPU clock.
Message Sampler::start_timer(const SampledEvent& clock) {
  timer_ = Mapped<SamplingTimer>::make();
  if (!timer_) return Message::of(kOutOfMemory);
  const Message refusal = timer_->start(static_cast<Nanos>(clock.period), caller_);
  if (refusal.empty()) timer_site_ = site_of(clock);
  if (!refusal.empty()) timer_ = {};
  return refusal;
}

}  // namespace tacho
