#include "collectors/kernel_collectors.hpp"

#include <algorithm>

#include "collectors/common/system_calls.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

// The kernel's rings hold a few tens of milliseconds of the densest events.
constexpr Nanos kBusyDrain = 10 * kMillisecond;
constexpr Nanos kIdleDrain = 25 * kMillisecond;

constexpr std::string_view kNoMemory = "there is no memory";

constexpr SampledEvent kCpuClock = {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, kMillisecond, "ns"};
constexpr SampledEvent kMajorFault = {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ};
constexpr SampledEvent kSwitchOut = {.name = "switch_out",
                                     .type = PERF_TYPE_SOFTWARE,
                                     .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
                                     .belongs_to_next = true};

bool wants_tracepoints(const KernelCollectors::Setup& setup) {
  for (std::size_t index = 0; index < kFlagCount; ++index) {
    if (setup.selection.flags[index] && !kernel_flags()[index].tracepoints.empty()) return true;
  }
  return !setup.selection.tracepoints.empty() || !setup.derived_counters.empty();
}

// Calls `visit(std::string_view)` once for each different pattern.
template <class Visit>
void for_each_pattern(std::string_view patterns, const Visit& visit) {
  while (!patterns.empty()) {
    const std::string_view pattern = take_until(patterns, " ");
    bool repeated = false;
    for (std::string_view rest = patterns; !rest.empty();) repeated |= take_until(rest, " ") == pattern;
    if (!repeated) visit(pattern);
  }
}

}  // namespace

// Why each source that flags share is missing; empty if it is not.
struct KernelCollectors::Reasons {
  std::string_view switches;
  Message samples;
  Message faults;
};

KernelCollectors::KernelCollectors(EventSink& sink, Findings& findings, LedgerSource& ledgers, const Setup& setup,
                                   std::string_view why_no_switches)
    : sink_(sink), findings_(findings), stats_interval_(setup.selection.stats_interval) {
  const Selection& selection = setup.selection;
  // First, so that its processes inherit nothing from the others.
  if (selection.pcm.any()) {
    pcm_ = Mapped<PcmCollector>::make(sink, findings_, selection.pcm, selection.uses_core_counters());
  }
  if (FtraceLedger* ledger = wants_tracepoints(setup) ? ledgers.ledger() : nullptr) {
    ftrace_ = Mapped<FtraceCollector>::make(sink, *ledger, selection, setup.recording, setup.caller);
  }
  if (const std::uint32_t stats = selection.builtins() & kAllStats; stats != 0) {
    stats_ = Mapped<SystemStats>::make(sink, findings_, stats, setup.caller);
    next_stats_ = monotonic_now() + stats_interval_;
  }
  if (selection.stats) findings_.source("stats", stats_ && stats_->gives(kAllStats) ? "" : "/proc cannot be read");

  // The kernel calls a tracepoint's users in the order in which they came, so a stack precedes its event.
  Reasons reasons{.switches = why_no_switches, .samples = {}, .faults = {}};
  if ((selection.builtins() & kModules) != 0) start_sampler(setup, reasons);

  for (std::size_t index = 0; index < kFlagCount; ++index) {
    if (selection.flags[index]) enable_flag(kernel_flags()[index], reasons);
  }
  for_each_pattern(selection.tracepoints, [&](std::string_view pattern) {
    findings_.source(Message::of("ftrace:", pattern), enable(pattern));
  });
  for (const ProviderSelection::Provider& provider : selection.providers.all()) {
    findings_.source(Message::of("etw:", selection.providers.name_of(provider)), "ETW is a part of Windows");
  }
  enable_derived(setup.derived_counters);
  describe_machine(setup);
}

Message KernelCollectors::enable(std::string_view patterns) {
  return ftrace_ ? ftrace_->enable(patterns) : Message::of(kNoMemory);
}

Message KernelCollectors::add_stacks(std::string_view patterns) {
  if (!ftrace_) return Message::of(kNoMemory);
  return ftrace_->for_each_tracepoint(patterns, [this](std::string_view tracepoint) {
    return sampler_->add({.name = tracepoint,
                          .type = PERF_TYPE_TRACEPOINT,
                          .config = ftrace_->id_of(tracepoint),
                          .belongs_to_next = true});
  });
}

// Returns why there are no perf events at all, or nothing.
Message KernelCollectors::start_perf_sampling(const Selection& selection, Reasons& reasons) {
  sampler_->add_counters(selection.sampled);
  if ((selection.builtins() & kCpuSamples) != 0) reasons.samples = sampler_->add(kCpuClock);
  if ((selection.builtins() & kMajorFaults) != 0) reasons.faults = sampler_->add(kMajorFault);

  // Adding an event again changes nothing, so this first adds each and then says how it went.
  const auto for_each_stack = [&](const auto& visit) {
    for (std::size_t index = 0; index < kFlagCount; ++index) {
      const KernelFlag& flag = kernel_flags()[index];
      if (!selection.stacked_flags[index] || (flag.builtin & (kCpuSamples | kMajorFaults)) != 0) continue;
      Message reason = Message::of("it has no events that a thread raises");
      if (!flag.tracepoints.empty()) reason = add_stacks(flag.tracepoints);
      if ((flag.builtin & kSwitches) != 0) reason = sampler_->add(kSwitchOut);
      visit(flag.name, reason);
    }
    for_each_pattern(selection.stacked_tracepoints,
                     [&](std::string_view pattern) { visit(Message::of("ftrace:", pattern), add_stacks(pattern)); });
  };
  for_each_stack([](std::string_view /*name*/, const Message& /*reason*/) {});
  const Message failure = sampler_->start_perf_events();
  for_each_stack([&](std::string_view name, const Message& reason) {
    findings_.source(Message::of("stack:", name), reason.empty() ? failure : reason);
  });
  return failure;
}

void KernelCollectors::start_sampler(const Setup& setup, Reasons& reasons) {
  const Selection& selection = setup.selection;
  sampler_ = Mapped<Sampler>::make(sink_, findings_, setup.caller);
  if (!sampler_) {
    reasons.samples = reasons.faults = Message::of(kNoMemory);
    return;
  }
  const Message failure = start_perf_sampling(selection, reasons);
  sampler_->list_modules();
  for (Message* reason : {&reasons.samples, &reasons.faults}) {
    if (reason->empty()) *reason = failure;
  }

  if ((selection.builtins() & kCpuSamples) != 0 && !reasons.samples.empty()) {
    const Message refusal = sampler_->start_timer(kCpuClock);
    if (refusal.empty()) {
      findings_.add("note", Message::of("PROFILE samples by a timer, since ", reasons.samples, "."));
      reasons.samples.assign();
      return;
    }
    reasons.samples.append("; and ", refusal);
  }
  if (!failure.empty()) {
    findings_.add("note", Message::of("Modules that were loaded after the start are not listed: ", failure, "."));
  } else if (sampler_->misses_kernel()) {
    findings_.add(
        "note",
        "Time in the kernel is not sampled: that needs CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less.");
  }
}

void KernelCollectors::enable_flag(const KernelFlag& flag, const Reasons& reasons) {
  Message reason = Message::of(flag.has_source() ? "" : flag.meaning);
  if (!flag.tracepoints.empty()) reason = enable(flag.tracepoints);
  if ((flag.builtin & kThreadLife) != 0 && !reason.empty() && reasons.switches.empty()) {
    findings_.add("note", Message::of(flag.name, " has only the threads' starts and ends: ", reason, "."));
    reason.assign();
  }
  if ((flag.builtin & kSwitches) != 0) reason.assign(reasons.switches);
  if ((flag.builtin & kCpuSamples) != 0) reason = reasons.samples;
  if ((flag.builtin & kMajorFaults) != 0) reason = reasons.faults;
  if (flag.builtin == kModules && !(sampler_ && sampler_->has_modules())) reason.assign("/proc cannot be read");
  if ((flag.builtin & kAllStats) != 0 && !(stats_ && stats_->gives(flag.builtin)))
    reason.assign("/proc cannot be read");
  findings_.source(flag.name, reason);
}

void KernelCollectors::enable_derived(std::string_view counters) {
  while (!counters.empty()) {
    std::string_view counter = take_until(counters, kEndOfCounter);
    std::array<std::string_view, 7> parts;
    for (std::string_view& part : parts) part = take_until(counter, kEndOfString);
    const auto& [name, tracepoint, kind, unit, field, regex, given_reason] = parts;
    const Message reason = given_reason.empty() ? enable(tracepoint) : Message::of(given_reason);
    findings_.source(name, reason);
    if (reason.empty()) findings_.add("derived", name, tracepoint, kind, unit, field, regex);
  }
}

void KernelCollectors::describe_machine(const Setup& setup) {
  if (setup.selection.system) {
    const auto any = [](std::string_view /*tracepoint*/) { return Message(); };
    findings_.source("system",
                     ftrace_ ? ftrace_->for_each_tracepoint("*", any) : Message::of("no tracepoint was asked for"));
  }
  if (ftrace_ && ftrace_->gives_system_calls()) {
    for (const NamedSystemCall& call : kSystemCalls) findings_.add("syscall", call.number, std::string_view(call.name));
  }
  if ((setup.selection.builtins() & kTopology) == 0) return;
  std::array<char, 256> buffer{};
  findings_.add("note",
                Message::of("CPUs ", trim(read_small_file("/sys/devices/system/cpu/online", buffer)), " are online."));
  Directory nodes("/sys/devices/system/node");
  while (const char* name = nodes.next()) {
    const std::string_view cpus =
        trim(read_small_file(Message::of("/sys/devices/system/node/", name, "/cpulist").c_str(), buffer));
    if (!cpus.empty()) findings_.add("note", Message::of("NUMA ", name, " has CPUs ", cpus, "."));
  }
}

Nanos KernelCollectors::collect(bool now_or_never) {
  const Nanos now = monotonic_now();
  if (now_or_never || now >= next_drain_ || (sampler_ && sampler_->filling())) {
    // Each wake-up costs as much as several samples, and a ring of samples asks for one itself when it is filling.
    if (sampler_) sampler_->collect();
    const bool traced = ftrace_ && ftrace_->collect();
    next_drain_ = now + (traced ? kBusyDrain : (sampler_ || ftrace_ ? kIdleDrain : kSecond));
  }
  const Nanos next = pcm_ ? std::min(next_drain_, pcm_->collect(now_or_never)) : next_drain_;
  if (!stats_) return next;
  if (now_or_never || now >= next_stats_) stats_->collect();
  // Readings keep their beat, but one that is late is not made up for.
  if (now >= next_stats_) next_stats_ += (now - next_stats_) / stats_interval_ * stats_interval_ + stats_interval_;
  return std::min(next, next_stats_);
}

void KernelCollectors::collect_last() {
  if (ftrace_) ftrace_->collect_last();
  if (sampler_) sampler_->collect_last();
  if (stats_) stats_->collect();
  if (pcm_) pcm_->collect_last();
}

void KernelCollectors::stop() {
  if (stats_) stats_->stop();
  // Before the sampler, which is slow to close: an instance would outlive a process that died meanwhile.
  if (ftrace_) ftrace_->stop();
  if (sampler_) sampler_->stop();
  if (pcm_) pcm_->stop();
}

}  // namespace tacho
