#include "collectors/scheduler/thread_meter.hpp"

#include <algorithm>
#include <utility>

#include "formats/write/about.hpp"

namespace tacho {
namespace {

// Readings may use 0.5% of a thread's time, or up to twice that with cold caches. The window is sized for the cheapest
// kind. An exact reading after a switch costs several times as much, so a thread that switches very often makes most of
// its readings estimates.
constexpr Nanos kRunTimePerReadingTime = 200;
constexpr Nanos kShortestWindow = 100 * kMicrosecond;
constexpr Nanos kLongestWindow = kMillisecond;
constexpr Nanos kMaxCredit = 500 * kMicrosecond;
constexpr Nanos kLongestEstimatedInterval = 400 * kMicrosecond;
constexpr Nanos kLongestBetweenExact = 2 * kMillisecond;

// A reading that takes longer than this was preempted, so its figures are not of one instant.
constexpr Nanos kLongestReading = 40 * kMicrosecond;
constexpr int kMostTries = 3;

// Two clocks that are read one after the other may differ by this much although the thread has not left its CPU.
constexpr Nanos kClockNoise = 5 * kMicrosecond;

// How often start-up reads the CPU clock before it calls it coarse. A Linux that keeps a thread's totals nearly always
// has a precise clock, but in a virtual machine that may pause for milliseconds, after stolen time or a late tick.
constexpr int kMostReadsOfPausedClock = 100'000;
constexpr int kMostReadsOfOtherClock = 16;

enum FieldIndex { kUnsplit, kPreempted, kBlocked, kPreemptions, kSleeps, kMinor, kMajor, kEstimated };
constexpr std::array<FieldDescription, ThreadMeter::kMostFields> kFields = {{{"unsplit_ns"},
                                                                             {"preempted_ns"},
                                                                             {"blocked_ns"},
                                                                             {"preemptions"},
                                                                             {"sleeps"},
                                                                             {"minor_faults"},
                                                                             {"major_faults"},
                                                                             {"estimated", FieldType::boolean}}};

// A coarse clock stands still or jumps by a tick, so one small step proves that a clock is precise.
bool is_coarse(MeterPlan::CpuClock clock, int reads) {
  constexpr Nanos kShortestTick = kMillisecond;
  for (Nanos before = clock(); reads > 0; --reads) {
    const Nanos now = clock();
    const Nanos step = now - std::exchange(before, now);
    if (step > 0 && step < kShortestTick / 2) return false;
  }
  return true;
}

template <class Read>
Nanos window_for(const Read& read) {
  Nanos cost = kLongestWindow;
  for (int tries = 0; tries < 5; ++tries) {
    const Nanos before = monotonic_now();
    read();
    cost = std::min(cost, monotonic_now() - before);
  }
  return std::clamp(cost * kRunTimePerReadingTime, kShortestWindow, kLongestWindow);
}

}  // namespace

MeterPlan MeterPlan::of_this_machine(CpuClock cpu_clock) {
  ThreadUsage usage{};
  const bool has_totals = read_thread_usage(usage) && WaitingTimeReader{}.read(usage);
  const bool clock_is_coarse = is_coarse(cpu_clock, has_totals ? kMostReadsOfPausedClock : kMostReadsOfOtherClock);
  MeterPlan plan{
      .splits = has_totals && !clock_is_coarse, .clock_is_coarse = clock_is_coarse, .tick = scheduler_tick()};
  plan.window = plan.splits ? window_for([&] { read_thread_usage(usage); }) : window_for(thread_cpu_time);
  return plan;
}

SiteDescription MeterPlan::site() const {
  return {.flags = kOwnSite, .type = "thread_usage", .fields = std::span(kFields).first(splits ? kFields.size() : 1)};
}

void MeterPlan::describe(ByteWriter& out) const {
  write_record(out, "thread_times", splits ? "split" : "unsplit", clock_is_coarse ? tick : 0);
}

void ThreadMeter::read_waiting(Totals& into) {
  const std::optional<Nanos> waiting = waiting_.read(into.usage);
  into.waiting = waiting.value_or(into.waiting);
  into.knows_waiting = waiting.has_value();
}

// Reading the CPU clock lets the scheduler preempt the thread right there, which would move its waits from the
// program's scopes into these readings. So the clock is read only when the other totals are not enough.
std::optional<ThreadMeter::Totals> ThreadMeter::read_totals(const MeterPlan& plan, Nanos now) {
  Totals totals = last_;
  const bool has_usage = plan.splits && read_thread_usage(totals.usage);
  // Totals that have fallen are those of a child of vfork(), which runs in this thread's memory.
  if (totals.usage.minor_faults < last_.usage.minor_faults || totals.usage.cpu_time < last_.usage.cpu_time)
    return std::nullopt;
  const bool slept = totals.usage.sleeps != last_.usage.sleeps;
  const bool switched = slept || totals.usage.preemptions != last_.usage.preemptions;
  const bool continues = has_usage && last_.knows_waiting;
  totals.estimated = continues && switched && credit_ < 0 && now - last_.time < kLongestEstimatedInterval &&
                     now - last_exact_ < kLongestBetweenExact;

  if (totals.estimated) {
    // This omits the time since the thread was last switched in. The next reading after a switch corrects that.
    totals.running = std::max(totals.running, totals.usage.cpu_time);
    totals.time = monotonic_now();
    return totals;
  }
  if (continues && !slept) {
    if (switched) read_waiting(totals);
    totals.time = monotonic_now();
    const Nanos elapsed = totals.time - last_.time;
    totals.running += elapsed - (switched ? std::clamp<Nanos>(totals.waiting - reported_waiting_, 0, elapsed) : 0);
    // If the kernel's total is further behind than a tick explains, a hypervisor or a cgroup has taken time.
    if (totals.knows_waiting && totals.running - totals.usage.cpu_time <= plan.tick + plan.tick / 4) return totals;
  }
  totals.running = thread_cpu_time();
  if (has_usage) read_waiting(totals);
  totals.time = monotonic_now();
  return totals;
}

ThreadMeter::Fields ThreadMeter::difference(const Totals& last, const Totals& now) {
  Fields fields{};
  fields[kPreemptions] = now.usage.preemptions - last.usage.preemptions;
  fields[kSleeps] = now.usage.sleeps - last.usage.sleeps;
  fields[kMinor] = now.usage.minor_faults - last.usage.minor_faults;
  fields[kMajor] = now.usage.major_faults - last.usage.major_faults;
  const Nanos off_cpu = std::max<Nanos>((now.time - last.time) - (now.running - last.running), 0);
  if (fields[kSleeps] + fields[kPreemptions] == 0 && off_cpu <= kClockNoise) return fields;
  if (!now.knows_waiting || !last.knows_waiting) {
    fields[kUnsplit] = static_cast<Word>(off_cpu);
    return fields;
  }

  // A thread that has not slept cannot have been blocked, so all its time off the CPU counts as preempted.
  const Nanos preempted =
      fields[kSleeps] == 0 ? off_cpu : std::clamp<Nanos>(now.waiting - reported_waiting_, 0, off_cpu);
  fields[kPreempted] = static_cast<Word>(preempted);
  fields[kBlocked] = static_cast<Word>(off_cpu - preempted);
  fields[kEstimated] = now.estimated ? 1 : 0;
  reported_waiting_ += preempted;
  if (now.estimated) return fields;

  // If estimates counted some waiting as blocked time, the next readings report it as preempted time.
  reported_waiting_ = std::clamp(reported_waiting_, now.waiting - kLongestWindow, now.waiting);
  last_exact_ = now.time;
  return fields;
}

std::span<const Word> ThreadMeter::read(const MeterPlan& plan, Fields& room) {
  Totals now{};
  Nanos cost = kLongestReading;
  for (int tries = 0; tries < kMostTries && cost >= kLongestReading; ++tries) {
    const Nanos began = monotonic_now();
    const std::optional<Totals> totals = read_totals(plan, began);
    if (!totals) return {};
    now = *totals;
    cost = std::min(now.time - began, kLongestReading);
  }
  const Totals last = before_last_ = std::exchange(last_, now);
  reported_before_last_ = reported_waiting_;
  credit_ = std::clamp(credit_ + (now.time - last.time) / kRunTimePerReadingTime - cost, -kLongestReading, kMaxCredit);
  room = last.time == 0 ? Fields{} : difference(last, now);
  if (!last.knows_waiting) reported_waiting_ = now.waiting;
  return std::span(room).first(room == Fields{} ? 0 : plan.splits ? kFields.size() : 1);
}

}  // namespace tacho
