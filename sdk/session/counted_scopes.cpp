#include "sdk/session/counted_scopes.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "platform/clock.hpp"
#include "platform/mapping.hpp"
#include "sdk/session/lanes.hpp"

namespace tacho {
namespace {

// Frames to keep ready: one for the next scope, one for the slow path, and two for measure_costs().
constexpr std::size_t kSpareFrames = 4;

Word total_of(ThreadTotal total, const ThreadUsage& usage, Word cpu_time) {
  const std::array<Word, 6> totals = {0,
                                      cpu_time,
                                      usage.minor_faults + usage.major_faults,
                                      usage.minor_faults,
                                      usage.major_faults,
                                      usage.sleeps + usage.preemptions};
  return totals[static_cast<std::size_t>(total)];
}

}  // namespace

CountedScopes* CountedScopes::create() {
  Mapping memory = Mapping::anonymous(sizeof(CountedScopes), Mapping::Children::get_zeroes);
  return reinterpret_cast<CountedScopes*>(memory.release().data());
}

bool CountedScopes::needs_preparing() const {
  return plan_ == nullptr || events_.were_closed() ||
         (size_ + kSpareFrames * frame_words_ > touched_ && touched_ < frames_.size());
}

Message CountedScopes::prepare(const CounterPlan& plan) {
  frame_words_ = kHead + plan.words();
  const std::size_t wanted = std::min(size_ + size_ / 2 + 4 * kSpareFrames * frame_words_, frames_.size());
  for (; touched_ < wanted; ++touched_) static_cast<volatile Word&>(frames_[touched_]) = 0;
  if (plan_ != nullptr && !events_.were_closed()) return {};

  plan_ = &plan;
  ++opening_;
  const Message refusal = plan.bundles().empty() ? Message() : events_.open(plan);
  measure_costs();
  if (!events_.were_closed()) return refusal;
  events_.close();
  return Message::of("they open, but cannot be read");
}

void CountedScopes::reset() {
  events_.close();
  plan_ = nullptr;
  size_ = 0;
}

// Running the reading code here also takes its page faults outside any scope.
void CountedScopes::measure_costs() {
  costs_ = {};
  if (size_ + 2 * frame_words_ > touched_) return;
  const std::size_t counters = plan_->counter_count;
  for (const Edge edge : {kEnd, kBegin}) {
    std::array<std::optional<Word>, kMostCounters> least{};
    for (int trial = 0; trial < (plan_->on_core != 0 ? 8 : 1); ++trial) {
      Fields fields{};
      push(0);
      if (edge == kBegin && push(0)) pop(fields);
      pop(fields);
      const Word exact = plan_->on_core & ~(fields[counters] | fields[counters + 1]);
      for (std::size_t index = 0; index < counters; ++index) {
        if ((exact >> index & 1) != 0) least[index] = std::min(least[index].value_or(fields[index]), fields[index]);
      }
    }
    std::ranges::transform(least, costs_[edge].begin(), [](std::optional<Word> cost) { return cost.value_or(0); });
  }
}

CounterMask CountedScopes::read(const CounterPlan& plan, Edge edge, Word* into) {
  CounterMask unread = 0;
  for (int tries = 0; tries < 4; ++tries) {
    const std::uint32_t number = ++readings_;
    signal_fence();
    ThreadUsage usage{};
    if (plan.in_usage != 0 && !read_thread_usage(usage)) unread = plan.in_usage;
    const auto cpu_time = static_cast<Word>(plan.clocks != 0 ? thread_cpu_time() : 0);
    std::fill_n(into, plan.words(), 0);
    if (plan.in_bundles != 0) unread |= events_.read(plan, into);

    for (std::size_t index = 0; index < plan.counter_count; ++index) {
      if ((plan.in_bundles >> index & 1) == 0) into[index] = total_of(plan.counters()[index].total, usage, cpu_time);
      // A counter that was not on the PMU did not count this reading, so subtract no more than it gained.
      own_[index] += std::min(costs_[edge][index], into[index] - std::exchange(last_[index], into[index]));
    }
    for (std::size_t index = 0; index < plan.words(); ++index) into[index] -= own_[index];
    signal_fence();
    if (readings_ == number) break;
  }
  return unread;
}

bool CountedScopes::push(std::uint32_t mark) {
  ++reading_;
  signal_fence();
  const std::size_t start = size_;
  const CounterPlan* const plan = plan_;
  const bool fits = plan != nullptr && start + frame_words_ <= touched_;
  if (fits) {
    size_ = start + frame_words_;
    signal_fence();
    Word* frame = &frames_[start];
    frame[kMark] = mark;
    frame[kOpening] = opening_;
    frame[kUnread] = read(*plan, kBegin, frame + kHead);
  }
  signal_fence();
  --reading_;
  return fits;
}

Word* CountedScopes::read_against_top(const CounterPlan& plan, Word* now) {
  if (size_ == 0) return nullptr;
  Word* frame = &frames_[size_ - frame_words_];
  frame[kUnread] |= read(plan, kEnd, now);
  if (frame[kOpening] != opening_) frame[kUnread] |= plan.in_bundles;
  return frame;
}

std::size_t CountedScopes::pop(Fields& fields) {
  ++reading_;
  signal_fence();
  const CounterPlan* plan = plan_;
  CounterPlan::Reading now;  // NOLINT(*-member-init): the plan's part is written before it is read
  const Word* frame = plan != nullptr ? read_against_top(*plan, now.data()) : nullptr;
  // Without bundles an event has no way to say that one count is missing.
  const bool whole = frame != nullptr && (frame[kUnread] == 0 || plan->in_bundles != 0);
  if (whole) plan->gains(frame + kHead, now.data(), static_cast<CounterMask>(frame[kUnread]), fields.data());
  const std::size_t count = whole ? plan->fields() : 0;
  drop();
  signal_fence();
  --reading_;
  return count;
}

void CountedScopes::drop() {
  signal_fence();
  if (size_ != 0) size_ -= frame_words_;
}

std::uint32_t CountedScopes::mark() const {
  return size_ == 0 ? 0 : static_cast<std::uint32_t>(frames_[size_ - frame_words_ + kMark]);
}

void CountedScopes::end_own_work() {
  CounterPlan::Reading now;  // NOLINT(*-member-init): as in pop()
  const Word* frame = plan_ != nullptr ? read_against_top(*plan_, now.data()) : nullptr;
  if (frame == nullptr) return;
  const Word kept = plan_->clocks | frame[kUnread];
  for (std::size_t index = 0; index < plan_->words(); ++index) {
    const bool is_count = index < plan_->counter_count;
    if (is_count ? (kept >> index & 1) == 0 : frame[kUnread] == 0) own_[index] += now[index] - frame[kHead + index];
  }
  drop();
}

}  // namespace tacho
