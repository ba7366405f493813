// Times a call that may block, and records it if it took long.
#pragma once

#include <tacho/wait.h>

#include "adapters/preload/activation.hpp"
#include "adapters/preload/interpose.hpp"

namespace tacho::preload {

// Recording a call costs about a hundredth of this.
constexpr std::int64_t kLongCall = 1'000'000;

// Fills in what the call waited on. Returns false if it did not wait after all.
using DescribeWait = bool (*)(const Call& call, Word result, tacho_wait& wait);

inline bool on_sleep(const Call& /*call*/, Word /*result*/, tacho_wait& wait) {
  wait.object = "sleep";
  return true;
}

// `wait` has the times, and whatever had to be read before the call. This keeps errno.
void record_wait(const Call& call, Word result, DescribeWait describe, tacho_wait wait);

// The calls inside a present call are part of its idle time, and are not timed.
extern TACHO_THREAD_LOCAL bool is_presenting;

inline bool times_calls() { return !is_off() && !is_presenting; }

// A quick call also takes long if its thread is preempted. So a thread that makes calls counts its sleeps about once a
// millisecond, and may_have_slept() is false if it has had none since.
extern TACHO_THREAD_LOCAL std::int64_t sleeps_counted_at;
void count_sleeps(std::int64_t now);
bool may_have_slept();

template <DescribeWait kDescribe>
[[gnu::always_inline]] inline Word timed(const Call& call, std::int64_t begin) {
  if (begin - sleeps_counted_at >= kLongCall) [[unlikely]] {
    count_sleeps(begin);
  }
  const Word result = call();
  const std::int64_t end = tacho_now();
  if (end - begin >= kLongCall) [[unlikely]] {
    tacho_wait wait{};
    wait.begin = begin;
    wait.end = end;
    record_wait(call, result, kDescribe, wait);
  }
  return result;
}

template <DescribeWait kDescribe>
[[gnu::always_inline]] inline Word timed(const Call& call) {
  return times_calls() ? timed<kDescribe>(call, tacho_now()) : call();
}

}  // namespace tacho::preload
