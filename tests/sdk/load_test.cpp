// Nothing is lost or mixed up under load.
#include <algorithm>
#include <numeric>
#include <set>

#include "tests/support/traced.hpp"

namespace tacho::test {

constexpr std::uint64_t kEventsPerUnit = 5;

TEST_CASE("threads that outrun the writer help it, and lose nothing") {
  const std::string setting = GENERATE("TACHO_BUFFER=256K", "TACHO_BUFFER=32M", "TACHO_WRITER=none", "TACHO_CLOCK=os");
  CAPTURE(setting);
  constexpr std::uint64_t kUnits = kSanitized ? 20'000 : 150'000;
  Traced traced;
  const LoadedTrace trace = traced.record({"work", "8", std::to_string(kUnits)}, {"TACHO_BUFFER=1M", setting}, false);
  CHECK(trace.lost == 0);
  CHECK(trace.program_events == 8 * kUnits * kEventsPerUnit);
  CHECK(trace.count(EventType::end, "inner") == 8 * kUnits);
  if (setting == "TACHO_BUFFER=256K") CHECK(trace.count(EventType::end, "tacho:assist") > 0);
  if (setting == "TACHO_WRITER=none") CHECK(trace.count(EventType::end, "tacho:write") > 0);
}

TEST_CASE("memory stays within the buffer and 16 MiB") {
  if (kSanitized) skip("a sanitizer's own memory would be counted");
  Traced traced;
  const long untraced = traced.run({"work", "8", "1"}, {"TACHO_TRACE=0"}).peak_kib;
  traced.record({"work", "8", "500000"}, {"TACHO_BUFFER=8M"}, false);
  CHECK(traced.last.peak_kib - untraced < (8 + 16) * 1024);
}

TEST_CASE("with TACHO_OVERFLOW=drop, recorded + lost = emitted and scopes keep their ends") {
  const LoadedTrace trace =
      Traced().record({"work", "8", "50000"}, {"TACHO_BUFFER=128K", "TACHO_OVERFLOW=drop"}, false);
  CHECK(trace.lost > 0);
  CHECK(trace.lost == trace.recording.lost);
  CHECK(trace.program_events + trace.lost == kEventsPerUnit * 8 * 50'000);
  CHECK(trace.count(EventType::end, "outer") == trace.count(EventType::begin, "outer"));
  CHECK(trace.count(EventType::end, "inner") == trace.count(EventType::begin, "inner"));
}

TEST_CASE("1,000 starts and stops while threads record, start and end") {
  constexpr std::size_t kRuns = kSanitized ? 200 : 1000;
  const Traced traced;
  const Result result = traced.run({"restarts", std::to_string(kRuns)}, {"TACHO_TRACE="});
  CHECK(result.err == "");  // NOLINT(readability-container-size-empty)
  REQUIRE(result.status == 0);
  REQUIRE(traced.dir.names().size() == kRuns);
  CHECK(traced.buffers.names().empty());
  for (const std::string& name : traced.dir.names()) {
    const LoadedTrace trace(traced.dir / name, false);
    REQUIRE(trace.damage.empty());
    REQUIRE(trace.lost == 0);
    REQUIRE(trace.count(EventType::end, "outer") >= 1);
    REQUIRE(trace.count(EventType::end_lost, "outer") == 0);
  }
}

TEST_CASE("100,000 short threads in turn stay apart, in flat memory") {
  constexpr std::size_t kThreads = kSanitized ? 3000 : 100'000;
  Traced traced;
  const LoadedTrace trace = traced.record({"short_threads", std::to_string(kThreads)}, {"TACHO_BUFFER=2M"});
  std::set<std::uint64_t> threads;
  for (const Seen& end : trace.all(EventType::end, "short")) threads.insert(end.thread);
  CHECK(threads.size() == kThreads);
  CHECK(trace.all(EventType::thread_exit).size() == kThreads);
  // A leak shows in every tenth of the run. Fixed memory that a late writer touches for the first time shows in a few.
  std::vector<std::int64_t> growth_kib = numbers_in(traced.last.out);
  std::adjacent_difference(growth_kib.begin(), growth_kib.end(), growth_kib.begin());
  std::ranges::sort(growth_kib);
  if (!kSanitized) CHECK(growth_kib.at(4) < 400);
}

TEST_CASE("2,000 live threads fit the default buffer") {
  constexpr std::uint64_t kThreads = kSanitized ? 200 : 2000;
  const LoadedTrace trace = Traced().record({"live_threads", std::to_string(kThreads)}, {}, false);
  CHECK(trace.lost == 0);
  CHECK(trace.count(EventType::end, "burst") == kThreads * 2000);
  CHECK(trace.count(EventType::instant, "done") == kThreads);
}

TEST_CASE("idle threads do not keep the blocks of their large events") {
  const LoadedTrace trace = Traced().record({"live_threads", "100", "65536"}, {"TACHO_BUFFER=4M"}, false);
  CHECK(trace.lost == 0);
  CHECK(trace.count(EventType::instant, "large") == 100);
}

TEST_CASE("more threads than the buffer can hold run on, and their losses are counted") {
  const LoadedTrace trace = Traced().record({"live_threads", "100"}, {"TACHO_BUFFER=64K"}, false);
  CHECK(trace.program_events > 0);
  CHECK(trace.program_events + trace.lost == std::uint64_t{100} * 4001);
}

TEST_CASE("scopes in signal handlers are kept, and so is what they interrupt") {
  if (kThreadSanitizer) skip("ThreadSanitizer delivers signals late, even where they have been blocked since");
  const std::string setting = GENERATE("TACHO_CLOCK=tsc", "TACHO_CLOCK=os", "TACHO_WRITER=none", "TACHO_BUFFER=256K");
  CAPTURE(setting);
  Traced traced;
  const LoadedTrace trace = traced.record({"handler_scopes"}, {setting}, false);
  const std::vector<std::int64_t> made = numbers_in(traced.last.out);
  CHECK(trace.lost == 0);
  CHECK(trace.count(EventType::end, "handler") == static_cast<std::uint64_t>(made.at(1)));
  CHECK(trace.program_events ==
        2 + kEventsPerUnit * static_cast<std::uint64_t>(made.at(0)) + 2 * static_cast<std::uint64_t>(made.at(1)));
}

TEST_CASE("handlers that jump out of a write do not use up the buffer") {
  if (kThreadSanitizer) skip("ThreadSanitizer delivers signals late, even where they have been blocked since");
  const LoadedTrace trace = Traced().record({"handler_jumps"}, {"TACHO_BUFFER=1M"}, false);
  CHECK(trace.lost == 0);
  CHECK(trace.count(EventType::instant, "handler") == 3000);
  CHECK(trace.count(EventType::instant, "after") == 100'000);
}

}  // namespace tacho::test
