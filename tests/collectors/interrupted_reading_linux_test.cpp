// A signal handler that interrupts a thread's reading of its counters. The reading is sent to a page that faults.
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <csetjmp>
#include <csignal>

#include "collectors/counters/thread_counters.hpp"
#include "platform/mapping.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

class InterruptedReading {
 public:
  InterruptedReading() {
    require_perf_events();
    present = this;
    EventCodes codes{.size = 1};
    codes.codes[0] = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS}, PERF_TYPE_SOFTWARE};
    REQUIRE(plan_.add_event(request_, codes) == 0);
    REQUIRE(events_.open(plan_).empty());
  }
  InterruptedReading(const InterruptedReading&) = delete;
  InterruptedReading& operator=(const InterruptedReading&) = delete;
  ~InterruptedReading() { events_.close(); }

 protected:
  static void jump_out(int /*signal*/) { siglongjmp(present->escape_, 1); }  // NOLINT(cert-err52-cpp)

  static void open_again(int /*signal*/) {
    present->events_.open(present->plan_);
    mprotect(present->page_.data(), present->page_.size(), PROT_READ | PROT_WRITE);
  }

  // Returns whether the interrupted reading gave its counts.
  bool interrupt_with(void (*handler)(int)) {
    struct sigaction action {};
    struct sigaction before {};
    action.sa_handler = handler;
    forbid_access(page_.bytes());
    sigaction(SIGSEGV, &action, &before);
    volatile bool counted = false;
    if (sigsetjmp(escape_, 1) == 0) {  // NOLINT(cert-err52-cpp)
      counted = events_.read(plan_, reinterpret_cast<Word*>(page_.data())) == 0;
    }
    sigaction(SIGSEGV, &before, nullptr);
    return counted;
  }

  bool can_read() {
    CounterPlan::Reading reading{};
    return events_.read(plan_, reading.data()) == 0;
  }

  static inline InterruptedReading* present = nullptr;
  CounterRequest request_;
  CounterPlan plan_{CounterSelection()};
  ThreadEvents events_{};
  Mapping page_ = Mapping::anonymous(page_size());
  sigjmp_buf escape_{};
};

}  // namespace

TEST_CASE_METHOD(InterruptedReading, "counters come back after a handler has jumped out of a reading") {
  CHECK_FALSE(interrupt_with(jump_out));
  // Until it gives up on that reading, this might be the handler.
  CHECK_FALSE(can_read());
  for (int tries = 0; tries < 2000 && !events_.were_closed(); ++tries) can_read();
  REQUIRE(events_.were_closed());
  REQUIRE(events_.open(plan_).empty());
  CHECK(can_read());
}

TEST_CASE_METHOD(InterruptedReading, "a reading leaves alone the counters that a handler opened in the middle of it") {
  CHECK_FALSE(interrupt_with(open_again));
  CHECK(can_read());
}

}  // namespace tacho::test
