// THREAD_TIMES on the real kernel, with context switches beside it and without.
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>

#include "collectors/scheduler/thread_meter.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

using Json = nlohmann::json;

Strings confined(const std::string& scenario) {
  return {"refusing", std::to_string(SYS_perf_event_open), std::to_string(EPERM), scenario};
}

// The test runs once each way.
Strings both_ways(const std::string& scenario, bool with_switches) {
  if (with_switches) require_perf_events();
  return with_switches ? Strings{scenario} : confined(scenario);
}

Json reported_times(const Traced& traced, const std::string& name, const std::string& table = "scopes") {
  const Json report = Json::parse(tacho({"report", traced.path(), "--json"}).out);
  for (const Json& row : report.at(table)) {
    if (row.at("name") == name) return row;
  }
  throw std::runtime_error("the report has no " + name);
}

double share(const Json& row, const std::string& part) {
  return row.at(part).get<double>() / row.at("total_ns").get<double>();
}

}  // namespace

TEST_CASE("on a crowded CPU, each scope's wait for it is the kernel's own figure, also after a wake-up") {
  const bool with_switches = GENERATE(false, true);
  const std::string setting = GENERATE("TACHO_CLOCK=tsc", "TACHO_CLOCK=os", "TACHO_WRITER=none");
  Traced traced;
  traced.record(both_ways("crowded_scopes", with_switches), {setting});
  const std::vector<std::int64_t> waited = numbers_in(traced.last.out);
  const std::array rows = {reported_times(traced, "compute"), reported_times(traced, "nap")};
  CAPTURE(with_switches, setting, waited, rows[0].dump(), rows[1].dump());
  CHECK(waited.at(0) > 0);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // Without a writer thread, some of the waiting is in Tacho's own scopes, next to these.
    const double tolerance = setting == "TACHO_WRITER=none" ? 0.25 : 0.05;
    CHECK(std::abs(rows[i].at("preempted_ns").get<double>() - static_cast<double>(waited.at(i))) <
          tolerance * rows[i].at("total_ns").get<double>());
    CHECK(rows[i].at("unknown_ns") == 0);
  }
  CHECK(share(rows[0], "blocked_ns") < 0.01);
  CHECK(rows[1].at("blocked_ns") > 180 * kMillisecond);
  CHECK(reported_times(traced, "main", "frames").at("blocked_ns") >= rows[1].at("blocked_ns"));
}

TEST_CASE("short sleeps that come very often are not put down to the work between them") {
  Traced traced;
  traced.record(confined("short_naps"), {}, false);
  const Json compute = reported_times(traced, "compute");
  const Json nap = reported_times(traced, "nap");
  CAPTURE(compute.dump(), nap.dump());
  CHECK(share(compute, "blocked_ns") < 0.1);
  CHECK(share(nap, "running_ns") < 0.35);
}

TEST_CASE("page faults are counted by scope, and explain names them") {
  Traced traced;
  traced.record(both_ways("touches_pages", GENERATE(false, true)));
  CHECK(reported_times(traced, "spawn").at("page_faults") >= 4900);
  CHECK(reported_times(traced, "main", "frames").at("page_faults") >= 4900);
  CHECK(reported_times(traced, "calm").at("page_faults") < 200);
  const std::string text = tacho({"explain", traced.path(), "main", "--ignore-preemption"}).out;
  CHECK(contains(text, "\"spawn\" ran"));
  CHECK(contains(text, "page-faults"));
  CHECK(!contains(text, "count:page-faults"));
}

TEST_CASE("a killed process's scopes keep their times, in a ring too") {
  const Traced traced;
  const Strings scenario = both_ways("naps_and_dies", GENERATE(false, true));
  CHECK(traced.run(scenario, {GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring")}).signal == SIGKILL);
  const Json nap = reported_times(traced, "nap");
  CHECK(nap.at("blocked_ns") > 15 * kMillisecond);
  CHECK(nap.at("unknown_ns") == 0);
}

TEST_CASE("a descriptor that the meter keeps is not inherited, and not trusted once the program has taken it") {
  if (kSanitized) skip("a sanitizer's own locks do not survive a fork beside other threads");
  Traced traced;
  traced.record(confined("takes_meters_descriptor"));
  const Json nap = reported_times(traced, "nap");
  CHECK(nap.at("blocked_ns") > 35 * kMillisecond);
  CHECK(nap.at("unknown_ns") == 0);
}

TEST_CASE("without /proc, time on the CPU is told from time off it, and no more is claimed") {
  require_root();
  if (kSanitized) skip("a sanitizer needs /proc");
  const Traced traced;
  const Result result =
      run({"unshare", "--mount", "sh", "-c", "mount -t tmpfs none /proc && exec \"$0\" run_and_sleep", TACHO_SCENARIOS},
          traced.environment({"TACHO_COLLECT=-CSWITCH"}));
  REQUIRE(result.status == 0);
  const Json sleep = reported_times(traced, "sleep");
  CHECK(sleep.at("off_cpu_ns") >= 75 * kMillisecond);
  CHECK(sleep.at("blocked_ns").is_null());
  CHECK(sleep.at("preempted_ns").is_null());
  CHECK(sleep.at("page_faults").is_null());
  CHECK(reported_times(traced, "run").at("running_ns") >= 55 * kMillisecond);
}

TEST_CASE("without THREAD_TIMES and switches, nothing is claimed") {
  Traced traced;
  const LoadedTrace trace =
      traced.record(confined("run_and_sleep"), {GENERATE("TACHO_COLLECT=none", "TACHO_COLLECT=-thread_times")});
  CHECK(!trace.source("THREAD_TIMES").available);
  CHECK(trace.all(EventType::thread_usage).empty());
  const Json run = reported_times(traced, "run");
  CHECK(run.at("running_ns").is_null());
  CHECK(run.at("page_faults").is_null());
  CHECK(run.at("unknown_ns") == run.at("total_ns"));
}

TEST_CASE("A CPU clock that stands still for a moment is not taken for one that moves by ticks") {
  if (ThreadUsage usage{}; !read_thread_usage(usage) || !WaitingTimeReader{}.read(usage))
    skip("the kernel keeps no scheduler totals for a thread");
  static Nanos reads = 0;
  const MeterPlan paused = MeterPlan::of_this_machine([] { return std::max<Nanos>(++reads, 10'000) * 200; });
  CHECK(!paused.clock_is_coarse);
  CHECK(paused.splits);
  const MeterPlan ticking = MeterPlan::of_this_machine([] { return ++reads / 5000 * kMillisecond; });
  CHECK(ticking.clock_is_coarse);
  CHECK(!ticking.splits);
}

}  // namespace tacho::test
