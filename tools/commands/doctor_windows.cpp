#include <fmt/format.h>

#include "analysis/wording/units.hpp"
#include "collectors/etw/leftovers.hpp"
#include "collectors/etw/probe.hpp"
#include "collectors/etw/profile_sources.hpp"
#include "collectors/etw/reasons.hpp"
#include "platform/clock.hpp"
#include "tools/commands/doctor.hpp"

namespace tacho {
namespace {

const etw::Allowed& allowed() {
  static const etw::Allowed kAllowed = etw::probe(etw::native_api());
  return kAllowed;
}

// Nothing helps under Wine.
Finding finding_of(const Message& refusal, const char* otherwise, const Remedy& remedy) {
  if (refusal.empty()) return {true, otherwise};
  return {false, refusal.c_str(), etw::native_api().is_real() ? std::vector{remedy} : std::vector<Remedy>()};
}

Finding check_thread_times() {
  const Nanos before = thread_cpu_time();
  // The clock may move only in the system's ticks of 16 ms.
  for (const Nanos deadline = monotonic_now() + kSecond; monotonic_now() < deadline;) {
    if (thread_cpu_time() > before) return {true, "THREAD_TIMES is on by default, and a thread can read its CPU time"};
  }
  return {false, "a thread's CPU clock stands still"};
}

Finding check_switches() {
  return finding_of(allowed().kernel, "a kernel session of ETW can be started",
                    {"To get a prompt that runs as administrator", "powershell Start-Process cmd -Verb RunAs"});
}

Finding check_samples() {
  if (!allowed().kernel.empty()) return {false, "they need the kernel session too"};
  return finding_of(
      allowed().samples, "PROFILE is allowed",
      {"To grant \"Profile system performance\" under Local Policies, User Rights Assignment", "secpol.msc"});
}

Finding check_counters() {
  if (!allowed().samples.empty()) return {false, "they need samples to be allowed"};
  if (const auto rival = etw::session_with_counters(etw::native_api()))
    return {false, etw::explain_counters_in_use(*rival).c_str()};
  std::vector<std::uint8_t> room(etw::ProfileSource::kRoomForList);
  std::string names;
  for (Bytes list = etw::native_api().profile_sources(room); const auto source = etw::ProfileSource::take(list);) {
    const NamedCounter* known = find_counter(source->name);
    if (known == nullptr || !known->needs_pmu()) continue;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", source->name.view());
  }
  if (names.empty()) return {false, "Windows has no profile source but its timer, as in most virtual machines"};
  return {true, "sample: can have " + names};
}

Finding check_providers() {
  return finding_of(
      allowed().providers, "etw: items are allowed",
      {"To allow them to a user, from the next logon", "net localgroup \"Performance Log Users\" %USERNAME% /add"});
}

Finding check_dead_sessions() {
  const std::size_t dead = etw::dead_sessions(etw::native_api(), false);
  if (dead == 0) return {true, "none"};
  return {false, show_count(dead, "session") + " left by dead processes", {{"To stop them", "tacho recover"}}};
}

}  // namespace

std::vector<Diagnostic> kernel_diagnostics() {
  using enum Diagnostic::Kind;
  return {
      {"thread times", check_thread_times, basic, "each scope's time on and off the CPU"},
      {"context switches", check_switches, extra,
       "the split of the time off the CPU into preempted and blocked, each wait's exact time, and who took the CPU"},
      {"samples", check_samples, extra, "the functions in which each scope ran"},
      {"hardware counters", check_counters, extra, "cycles, cache misses and the like, by line"},
      {"ETW providers", check_providers, extra, "the events of drivers and other programs"},
      {"dead ETW sessions", check_dead_sessions}};
}

std::string command_to_set(const std::string& variable, const std::string& value) {
  return "set " + variable + "=" + value;
}

std::vector<Remedy> remedies_for_buffer_folder(std::uint64_t /*needed*/) {
  return {{"To use another folder", command_to_set("TACHO_BUFFER_DIR", "D:\\Temp")}};
}

}  // namespace tacho
