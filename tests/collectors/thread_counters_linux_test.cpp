// A thread's groups of perf events on the real kernel, and the arithmetic that needs a PMU to happen by itself.
#include <sched.h>
#include <sys/mman.h>

#include <vector>

#include "collectors/counters/event_group.hpp"
#include "collectors/counters/thread_counters.hpp"
#include "platform/cpu_set.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

constexpr Word kMillis = 1'000'000;

using Words = std::vector<Word>;

Words gains_of(const CounterPlan& plan, const Word* before, const Word* after, CounterMask unread = 0) {
  Words fields(plan.fields());
  plan.gains(before, after, unread, fields.data());
  return fields;
}

// Two CPUs stand in for the two kinds of core: an event that is tied to one counts only there, as on a hybrid's PMU.
class TwoKindsOfCore {
 public:
  TwoKindsOfCore() {
    for (int cpu = 0; cpu < CpuSet::kMaxCpus; ++cpu) {
      if (affinity_.has(cpu)) cpus_.push_back(cpu);
    }
    if (cpus_.size() < 2) skip("it needs two CPUs");
    require_perf_events();
  }
  TwoKindsOfCore(const TwoKindsOfCore&) = delete;
  TwoKindsOfCore& operator=(const TwoKindsOfCore&) = delete;
  ~TwoKindsOfCore() {
    events_.close();
    static_cast<void>(affinity_.confine_this_thread());
  }

  void count_faults_on(std::size_t kinds) {
    EventCodes codes{.size = kinds, .hybrid = true, .partial = kinds < 2};
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      codes.codes[kind] = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}, PERF_TYPE_SOFTWARE, cpus_[kind]};
    }
    REQUIRE(plan_.add_event(request_, codes) == 0);
    REQUIRE(events_.open(plan_).view().empty());
  }

  // The fields of a scope that takes 100 faults on each of these kinds of core in turn.
  Words scope_on(std::initializer_list<std::size_t> kinds) {
    Words fields;
    // The first round takes the faults of the test's own code.
    for (int round = 0; round < 2; ++round) {
      CounterPlan::Reading before{};
      CounterPlan::Reading after{};
      move_to(*kinds.begin());
      const Mapping memory = Mapping::anonymous(100 * kinds.size() * page_size());
      std::uint8_t* page = memory.data();
      CounterMask unread = events_.read(plan_, before.data());
      for (const std::size_t kind : kinds) {
        move_to(kind);
        page = touch(page, 100);
      }
      unread |= events_.read(plan_, after.data());
      fields = gains_of(plan_, before.data(), after.data(), unread);
    }
    return fields;
  }

 private:
  __attribute__((noinline, no_sanitize("address", "thread"))) static std::uint8_t* touch(std::uint8_t* page,
                                                                                         int pages) {
    for (; pages > 0; --pages, page += page_size()) *static_cast<volatile std::uint8_t*>(page) = 1;
    return page;
  }

  void move_to(std::size_t kind) const {
    cpu_set_t only{};
    CPU_SET(cpus_[kind], &only);
    sched_setaffinity(0, sizeof only, &only);
  }

  CpuSet affinity_ = CpuSet::of_this_thread();
  std::vector<int> cpus_;
  CounterRequest request_;
  CounterPlan plan_{CounterSelection()};
  ThreadEvents events_{};
};

TEST_CASE_METHOD(TwoKindsOfCore, "a scope that moves between kinds of core has the sum") {
  count_faults_on(2);
  CHECK(scope_on({0}) == Words{100, 0, 0});
  CHECK(scope_on({1}) == Words{100, 0, 0});
  const Words moved = scope_on({0, 1, 0});
  CHECK(moved[1] == 0);
  // An interrupt between the readings of the two groups looks like time on neither.
  CHECK((moved[2] == 0 ? moved[0] == 300 : moved[0] >= 300));
}

TEST_CASE_METHOD(TwoKindsOfCore, "a scope that visits a core which lacks the counter has no count") {
  count_faults_on(1);
  CHECK(scope_on({0}) == Words{100, 0, 0});
  CHECK(scope_on({1}) == Words{0, 1, 0});
  CHECK(scope_on({0, 1, 0}) == Words{0, 1, 0});
}

TEST_CASE("Counts that were multiplexed are scaled and marked, and those that never ran are missing") {
  CounterPlan plan{CounterSelection()};
  plan.counter_count = plan.bundle_count = 2;
  plan.counter_table[0].codes.size = plan.counter_table[1].codes.size = 1;
  plan.bundle_table[0] = {{0}, 1, 1, 0};
  plan.bundle_table[1] = {{1}, 1, 2, 2};
  const Words start = {5, 7, 100, 50, 100, 10};
  const auto gains = [&](Words more, CounterMask unread = 0) {
    for (std::size_t index = 0; index < more.size(); ++index) more[index] += start[index];
    return gains_of(plan, start.data(), more.data(), unread);
  };
  CHECK(gains({30, 0, kMillis, kMillis, kMillis, kMillis}) == Words{30, 0, 0, 0});
  CHECK(gains({30, 40, kMillis, kMillis, 4 * kMillis, kMillis}) == Words{30, 160, 0, 2});
  CHECK(gains({0, 40, kMillis, 0, kMillis, kMillis}) == Words{0, 40, 1, 1});
  CHECK(gains({30, 40, kMillis, kMillis, kMillis, kMillis}, 2) == Words{30, 0, 2, 0});
}

perf_event_mmap_page page;

TEST_CASE("An event's page and its register add up, also if the kernel steps in") {
  page = {};
  page.index = 3;
  page.pmc_width = 48;
  page.offset = 1000;
  page.time_enabled = 500;
  page.time_running = 400;
  page.cap_user_time = 1;
  page.time_mult = 3;
  page.time_shift = 1;
  page.time_offset = static_cast<Word>(-120);
  // The kernel starts a counter below 0, and here gives it another register and offset during the first reading.
  const CounterRegisters cpu = {[](std::uint32_t number) -> Word {
                                  if (number == 0) return (1ULL << 48) - 25;
                                  page.lock += 2;
                                  page.index = 1;
                                  page.offset = 2000;
                                  return 7;
                                },
                                []() -> Word { return 100; }};
  const auto read = [&] {
    const PageReading reading = read_event_page(page, true, cpu);
    return Words{reading.count, reading.times.enabled, reading.times.running};
  };
  CHECK(read() == Words{1975, 530, 430});
  page.index = 0;
  CHECK(read() == Words{2000, 530, 400});
}

}  // namespace
}  // namespace tacho::test
