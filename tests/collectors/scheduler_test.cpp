// Context switches from the real kernel, against its own counts.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

using Json = nlohmann::json;

Json report_row(const Traced& traced, const std::string& table, const std::string& name) {
  const Json report = Json::parse(tacho({"report", traced.path(), "--json"}).out);
  for (const Json& row : report.at(table)) {
    if (row.at("name") == name) return row;
  }
  throw std::runtime_error("the report has no " + name);
}

Nanos off_cpu(const Json& row) { return row.at("blocked_ns").get<Nanos>() + row.at("preempted_ns").get<Nanos>(); }

Strings without_perf(const std::string& scenario) {
  return {"refusing", std::to_string(SYS_perf_event_open), std::to_string(EACCES), scenario};
}

}  // namespace

TEST_CASE("preemptions and sleeps match getrusage, on a thread older than the recording") {
  require_perf_events();
  const std::string way = GENERATE("thread", "none", "as nobody");
  if (way == "as nobody" && (geteuid() != 0 || kSanitized)) return;
  CAPTURE(way);
  Traced traced;
  const LoadedTrace trace = way == "as nobody" ? traced.record({"counted_switches", "nobody"})
                                               : traced.record({"counted_switches"}, {"TACHO_WRITER=" + way});
  const Seen scope = trace.all(EventType::end, "contended").at(0);
  std::array<std::int64_t, 2> switches{};
  for (const Seen& out : trace.all(EventType::switch_out)) {
    if (out.thread == scope.thread && out.time > scope.begin && out.time < scope.time)
      ++switches.at(1 - out.arg("preempted").bits);
  }
  const std::vector<std::int64_t> counts = numbers_in(traced.last.out);
  CHECK(counts.at(0) > 0);
  for (std::size_t kind = 0; kind < 2; ++kind) {
    CHECK(switches.at(kind) >= counts.at(2 * kind));
    CHECK(switches.at(kind) <= counts.at(2 * kind + 1));
  }
}

TEST_CASE("running and sleeping are told apart") {
  require_perf_events();
  Traced traced;
  traced.record({"run_and_sleep"}, {GENERATE("TACHO_CLOCK=tsc", "TACHO_CLOCK=os")});
  const Json run = report_row(traced, "scopes", "run");
  const Json sleep = report_row(traced, "scopes", "sleep");
  const Nanos waited = numbers_in(traced.last.out).at(0);
  CAPTURE(run.dump(), sleep.dump(), waited);
  // The thread's CPU clock includes a part of each switch, which lies outside the records.
  const Nanos in_switches = report_row(traced, "threads", "worker").at("preemptions").get<Nanos>() * 20 * kMicrosecond;
  CHECK(run.at("running_ns") >= 59 * kMillisecond - in_switches);
  CHECK(off_cpu(sleep) >= 80 * kMillisecond);
  CHECK(sleep.at("blocked_ns") >= 80 * kMillisecond - waited);
  CHECK(sleep.at("running_ns") < off_cpu(sleep));
  CHECK(run.at("unknown_ns") == 0);
  CHECK(sleep.at("unknown_ns") == 0);
}

TEST_CASE("a wait for a CPU after a wake-up is preempted, not blocked") {
  require_perf_events();
  Traced traced;
  traced.record({"late_wake_ups"}, {GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none")});
  const auto waited = static_cast<double>(numbers_in(traced.last.out).at(0));
  const Json nap = report_row(traced, "scopes", "nap");
  CAPTURE(nap.dump(), waited);
  CHECK(nap.at("preempted_ns") > 0.9 * waited);
}

TEST_CASE("every older thread is covered, past the soft limit on descriptors") {
  require_perf_events();
  Traced traced;
  CHECK(traced.record({"many_older_threads"}).source("CSWITCH").available);
  const Json sleep = report_row(traced, "scopes", "sleep");
  CHECK(sleep.at("count") == 100);
  CHECK(sleep.at("unknown_ns") == 0);
  CHECK(off_cpu(sleep) > 50 * kMillisecond);
}

TEST_CASE("time for which the kernel dropped records is unknown, and what follows is known again") {
  require_perf_events();
  Traced traced;
  traced.record({"overflowing_switches"}, {"TACHO_WRITER=none", "TACHO_COLLECT=-THREAD_TIMES"}, false);
  CHECK(report_row(traced, "scopes", "flood").at("unknown_ns") > 0);
  CHECK(report_row(traced, "scopes", "calm").at("unknown_ns") == 0);
  CHECK(off_cpu(report_row(traced, "scopes", "calm")) > 10 * kMillisecond);
}

TEST_CASE("where perf events are refused, there are scopes, a reason and each thread's totals") {
  Traced traced;
  const LoadedTrace trace = traced.record(without_perf("run_and_sleep"), {"TACHO_COLLECT=CSWITCH,-THREAD_TIMES"});
  CHECK(!trace.source("CSWITCH").available);
  CHECK(contains(trace.source("CSWITCH").reason, "Permission denied"));
  const Json run = report_row(traced, "scopes", "run");
  CHECK(run.at("running_ns").is_null());
  CHECK(run.at("unknown_ns") == run.at("total_ns"));
  const Json worker = report_row(traced, "threads", "worker");
  CAPTURE(worker.dump());
  CHECK(worker.at("running_ns") >= 60 * kMillisecond);
  CHECK(worker.at("running_ns") < 120 * kMillisecond);
}

TEST_CASE("count:cpu-time gives each scope its running time without perf events") {
  Traced traced;
  traced.record(without_perf("run_and_sleep"), {"TACHO_COLLECT=count:cpu-time"});
  const Json run = report_row(traced, "scopes", "run");
  CHECK(run.at("counters").at("cpu-time") >= 60 * kMillisecond);
  CHECK(report_row(traced, "scopes", "sleep").at("counters").at("cpu-time") < 30 * kMillisecond);
}

}  // namespace tacho::test
