#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <memory>

#include "analysis/wording/units.hpp"
#include "collectors/common/tasks.hpp"
#include "collectors/counters/counter_plan.hpp"
#include "collectors/ftrace/tracefs.hpp"
#include "collectors/perf/perf_ring.hpp"
#include "collectors/perf/probe.hpp"
#include "collectors/sampling/sampling_timer.hpp"
#include "collectors/stalls/blocked_call.hpp"
#include "collectors/stats/cpu_cgroup.hpp"
#include "platform/clock.hpp"
#include "platform/sandbox.hpp"
#include "tools/commands/doctor.hpp"
#include "tools/system/perf_request.hpp"

namespace tacho {
namespace {

// Whether the condition comes true while this thread runs. Some sandboxes move their CPU clocks only in ticks of 10 ms.
template <class Condition>
bool spin_until(const Condition& condition) {
  for (const Nanos deadline = monotonic_now() + kSecond; !condition();) {
    if (monotonic_now() > deadline) return false;
  }
  return true;
}

Finding check_thread_times() {
  const Nanos before = thread_cpu_time();
  rusage usage{};
  if (getrusage(RUSAGE_THREAD, &usage) != 0) return {false, fmt::format("getrusage failed: {}", std::strerror(errno))};
  if (!spin_until([&] { return thread_cpu_time() > before; })) return {false, "a thread's CPU clock stands still"};
  return {true, "THREAD_TIMES is on by default, and a thread can read its own totals"};
}

Finding check_waits() {
  if (own_waiting_time()) return {true, "/proc/thread-self/schedstat can be read"};
  return {false, "/proc/thread-self/schedstat cannot be read, so a scope's time is only split into on and off the CPU"};
}

Finding check_stalls() {
  if (const Message refusal = why_calls_are_hidden(); !refusal.empty()) return {false, std::string(refusal.view())};
  return {true, "STALLS is on by default, and a thread's system call can be read from /proc"};
}

// Empty if a timer on this thread's CPU time expires.
std::string why_no_cpu_timer() {
  sigevent silent{};
  silent.sigev_notify = SIGEV_NONE;
  timer_t timer{};
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &silent, &timer) != 0) {
    return fmt::format("timer_create failed: {}", std::strerror(errno));
  }
  itimerspec time{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = kMillisecond}};
  // Some kernels give 1 ns for a timer that has expired without a signal.
  const bool expires = timer_settime(timer, 0, &time, nullptr) == 0 &&
                       spin_until([&] { return timer_gettime(timer, &time) == 0 && time.it_value.tv_nsec <= 1; });
  timer_delete(timer);
  return expires ? "" : "a timer on a thread's CPU time does not expire";
}

Finding check_samples() {
  if (probe_switch_events() == 0) return {true, "TACHO_COLLECT=PROFILE samples by perf events"};
  const Message unavailable = SamplingTimer::why_unavailable();
  const std::string refusal = unavailable.empty() ? why_no_cpu_timer() : std::string(unavailable.view());
  return {refusal.empty(), refusal.empty() ? "TACHO_COLLECT=PROFILE samples by a CPU-time timer" : refusal};
}

Finding check_throttling() {
  const auto cgroup = std::make_unique<CpuCgroup>();
  const std::string_view blind_spot = cgroup->blind_spot();
  const std::optional<CpuCgroup::Quota>& quota = cgroup->quota();
  if (!quota && !blind_spot.empty()) return {false, fmt::format("{}, so throttling counts as preemption", blind_spot)};
  if (!quota) return {true, "on by default; no CPU quota can be seen now"};
  const double cpus = static_cast<double>(quota->runtime) / static_cast<double>(quota->period);
  return {true,
          fmt::format("on by default; the quota is {} in each {}, or {:g} CPUs{}{}", show_duration(quota->runtime),
                      show_duration(quota->period), cpus, blind_spot.empty() ? "" : "; but ", blind_spot)};
}

Finding check_switches() {
  const int error = probe_switch_events();
  if (error == 0) return {true, "perf events are allowed"};
  Finding finding{false, explain_perf_refusal(error).c_str()};
  auto& remedies = finding.remedies;
  if (error == PerfEvent::kNotTried) {
    remedies.push_back({"To find out whether the filter allows them, at the risk that it kills this command",
                        "TACHO_COLLECT=CSWITCH tacho doctor"});
  }
  if (perf_paranoia() > 2) {
    remedies.push_back({"To let users trace their own processes (in a container, run this on the host)",
                        "sudo sysctl kernel.perf_event_paranoid=2"});
    remedies.push_back(
        {"To keep that after a reboot", "echo kernel.perf_event_paranoid=2 | sudo tee /etc/sysctl.d/60-tacho.conf"});
  }
  if (!under_seccomp_filter()) return finding;
  remedies.insert(
      remedies.end(),
      {{"Under a seccomp filter, allow the call and also ask for CSWITCH. With Docker",
        "docker run --cap-add PERFMON -e TACHO_COLLECT=CSWITCH ..."},
       {"Or, where the profile still refuses perf_event_open",
        "docker run --security-opt seccomp=unconfined -e TACHO_COLLECT=CSWITCH ..."},
       {"In a Kubernetes container",
        "{securityContext: {capabilities: {add: [PERFMON]}}, env: [{name: TACHO_COLLECT, value: CSWITCH}]}"},
       {"In a systemd unit that has a list of allowed calls",
        "SystemCallFilter=perf_event_open\nEnvironment=TACHO_COLLECT=CSWITCH"}});
  return finding;
}

Finding check_tracepoints() {
  const Tracefs tracefs;
  if (tracefs.refusal().empty()) return {true, "tracefs can be used"};
  return {false,
          std::string(tracefs.refusal()),
          {{"Where tracefs is not mounted", "sudo mount -t tracefs tracefs /sys/kernel/tracing"},
           {"To record tracepoints", "sudo tacho record --collect DISPATCHER+DISK_IO -- PROGRAM"}}};
}

Finding check_hardware_counters() {
  std::vector<std::string_view> working;
  std::vector<std::string_view> lacking;
  std::string reason;
  for (const NamedCounter& counter : named_counters()) {
    CounterSelection one;
    if (!counter.needs_pmu() || !one.choose_count(counter.name, true)) continue;
    const Message refusal = CounterPlan(one).refusals[0];
    (refusal.empty() ? working : lacking).push_back(counter.name);
    if (reason.empty()) reason = refusal.view();
  }
  if (!working.empty()) {
    return {true,
            fmt::format("{}{}{}", fmt::join(working, ", "), lacking.empty() ? "" : "; not ", fmt::join(lacking, ", "))};
  }
  Finding finding{false, reason};
  if (probe_switch_events() == 0) {
    finding.remedies.push_back({"To give a KVM guest the host's PMU", "qemu-system-x86_64 -enable-kvm -cpu host ..."});
  }
  return finding;
}

}  // namespace

std::vector<Diagnostic> kernel_diagnostics() {
  allow_requested_perf_events();
  using enum Diagnostic::Kind;
  return {
      {"thread times", check_thread_times, basic, "each scope's time on and off the CPU, and its page faults"},
      {"waits for a CPU", check_waits, basic, "the split of the time off the CPU into preempted and blocked"},
      {"stalls", check_stalls, basic, "a long wait's system call, its file or mutex holder, and its call stack"},
      {"samples", check_samples, basic, "the functions in which each scope ran"},
      {"throttling", check_throttling, basic,
       "the time for which a cgroup's quota, and not a busy CPU, stopped a frame"},
      {"context switches", check_switches, extra,
       "the exact time and CPU of each wait however short, who took the CPU, and threads that record nothing"},
      {"hardware counters", check_hardware_counters, extra, "cycles, cache misses and the like, by scope or by line"},
      {"tracepoints", check_tracepoints, extra, "who woke a thread, disk I/O, and every system call"}};
}

std::string command_to_set(const std::string& variable, const std::string& value) {
  return fmt::format("export {}={}", variable, value);
}

std::vector<Remedy> remedies_for_buffer_folder(std::uint64_t needed) {
  return {{"With Docker", fmt::format("docker run --shm-size {}m ...", 8 * (needed >> 20) + 64)},
          {"To use another folder", command_to_set("TACHO_BUFFER_DIR", "/tmp")}};
}

}  // namespace tacho
