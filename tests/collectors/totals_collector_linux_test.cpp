// Threads' totals, which stand in for switches where perf events are refused.
#include "collectors/scheduler/totals_collector.hpp"

#include <fstream>
#include "platform/clock.hpp"
#include "platform/mapping.hpp"
#include "tests/support/catch.hpp"

namespace tacho::test {
namespace {

// Adds up the calling thread's `running_ns`.
struct RunningTime final : EventSink {
  static constexpr SiteId kTimes = kFirstSite;

  SiteId site(const SiteDescription& site) override { return site.type == "thread_times" ? kTimes : kTimes + 1; }
  void add(SiteId site, Nanos /*time*/, std::initializer_list<Word> values) override {
    if (site == kTimes && values.begin()[0] == current_tid()) total += static_cast<Nanos>(values.begin()[1]);
  }
  void add_named(SiteId /*site*/, Nanos /*time*/, std::string_view /*name*/,
                 std::initializer_list<Word> /*values*/) override {}
  std::size_t open_batch(std::size_t wanted) override { return wanted; }
  void close_batch(bool /*has_changes*/) override {}
  void add_record(const Record& /*record*/) override {}
  void add_lost(Nanos /*time*/, std::uint64_t /*count*/) override {}

  Nanos total = 0;
};

}  // namespace

TEST_CASE("totals that fall are a new thread's, unless a poll has overtaken the thread's last sample") {
  RunningTime running;
  const auto threads = Mapped<ThreadTable>::make();
  const auto last_samples = Mapped<LastSamples>::make();
  TotalsCollector collector(running, *threads, *last_samples);
  if (std::ifstream("/proc/thread-self/schedstat").peek() <= '0') skip("the kernel keeps no schedstat");
  REQUIRE(collector.start({}));

  const Nanos before_poll = monotonic_now();
  collector.collect_all(true);
  const Nanos polled = running.total;
  const bool overtaken = GENERATE(true, false);
  last_samples->leave({current_tid(), overtaken ? before_poll : monotonic_now() + 1, 1000, 0});
  collector.collect_ended();
  CHECK(running.total == polled + (overtaken ? 0 : 1000));
}

}  // namespace tacho::test
