// Wrappers of locks, condition variables, semaphores, barriers and joins. Each looks at its object first, and goes
// straight to the C library if there is nothing to wait for. A wait that begins just after that look is not timed, and
// is left to the source STALLS.
#include <pthread.h>
#include <semaphore.h>

#include <cerrno>

#include "adapters/preload/long_calls.hpp"
#include "adapters/preload/wakers.hpp"

namespace tacho::preload {
namespace {

// The layout of the `__readers` word of glibc's read-write lock.
constexpr unsigned kWriteLocked = 2;
constexpr unsigned kReaderShift = 3;

bool with_holder(const Call& /*call*/, Word /*result*/, tacho_wait& wait) {
  wait.holder = Releases::of(wait.object_id).longest_holder(wait.object_id, wait.begin, wait.holder);
  return true;
}

// A wait that timed out or was interrupted has no waker.
bool with_waker(const Call& /*call*/, Word result, tacho_wait& wait) {
  if (static_cast<int>(result) == 0) wait.waker = Releases::of(wait.object_id).last_since(wait.object_id, wait.begin);
  return true;
}

bool as_given(const Call& /*call*/, Word /*result*/, tacho_wait& /*wait*/) { return true; }

[[gnu::always_inline]] inline Word wait_for(const Call& call, const char* object, std::uint64_t id,
                                            DescribeWait describe, int holder = 0) {
  if (!times_calls()) return call();
  Releases& releases = Releases::of(id);
  tacho_wait wait{};
  wait.begin = tacho_now();
  releases.add_waiter();
  const Word result = call();
  releases.remove_waiter();
  wait.end = tacho_now();
  if (wait.end - wait.begin < kLongCall) return result;
  wait.object = object;
  wait.object_id = id;
  wait.holder = static_cast<std::uint32_t>(holder);
  record_wait(call, result, describe, wait);
  return result;
}

[[gnu::always_inline]] inline Word lock_mutex(const Call& call) {
  const auto& mutex = call.pointer<pthread_mutex_t>(0)->__data;
  if (peek(mutex.__lock) == 0) return call();
  const int owner = peek(mutex.__owner);
  if (static_cast<std::uint32_t>(owner) == tid_of(pthread_self())) return call();
  return wait_for(call, "mutex", call.arguments[0], with_holder, owner);
}

template <bool kForWriting>
[[gnu::always_inline]] inline Word lock_rwlock(const Call& call) {
  const auto& lock = call.pointer<pthread_rwlock_t>(0)->__data;
  // A reader may also have to queue behind a writer that waits for other readers, which sets the same bit.
  const unsigned word = peek(lock.__readers);
  if ((word & kWriteLocked) == 0 && (!kForWriting || word >> kReaderShift == 0)) return call();
  return wait_for(call, "rwlock", call.arguments[0], with_holder, peek(lock.__cur_writer));
}

[[gnu::always_inline]] inline Word wait_for_condition(const Call& call) {
  return wait_for(call, "condition", call.arguments[0], with_waker);
}

[[gnu::always_inline]] inline Word wait_for_semaphore(const Call& call) {
  int value = 0;
  sem_getvalue(call.pointer<sem_t>(0), &value);
  return value > 0 ? call() : wait_for(call, "semaphore", call.arguments[0], with_waker);
}

// The thread that arrives last ends the others' waits, so each arrival counts as a release.
[[gnu::always_inline]] inline Word wait_at_barrier(const Call& call) {
  Releases::of(call.arguments[0]).note(call.arguments[0]);
  return wait_for(call, "barrier", call.arguments[0], [](const Call& waited, Word /*result*/, tacho_wait& wait) {
    with_waker(waited, 0, wait);
    return wait.waker != tid_of(pthread_self());
  });
}

[[gnu::always_inline]] inline Word join_thread(const Call& call) {
  const std::uint32_t tid = call.arguments[0] != 0 ? tid_of(static_cast<pthread_t>(call.arguments[0])) : 0;
  return tid == 0 ? call() : wait_for(call, "join", tid, as_given);
}

[[gnu::always_inline]] inline Word release(const Call& call) {
  Releases::of(call.arguments[0]).note(call.arguments[0]);
  return call();
}

}  // namespace

TACHO_WRAP(pthread_mutex_lock, lock_mutex)
TACHO_WRAP(pthread_mutex_timedlock, lock_mutex)
TACHO_WRAP(pthread_mutex_clocklock, lock_mutex)
TACHO_WRAP(pthread_mutex_unlock, release)

TACHO_WRAP(pthread_rwlock_rdlock, lock_rwlock<false>)
TACHO_WRAP(pthread_rwlock_timedrdlock, lock_rwlock<false>)
TACHO_WRAP(pthread_rwlock_clockrdlock, lock_rwlock<false>)
TACHO_WRAP(pthread_rwlock_wrlock, lock_rwlock<true>)
TACHO_WRAP(pthread_rwlock_timedwrlock, lock_rwlock<true>)
TACHO_WRAP(pthread_rwlock_clockwrlock, lock_rwlock<true>)
TACHO_WRAP(pthread_rwlock_unlock, release)

// exports.map.in gives these their version, so that a program that was linked with the older ones does not come here.
TACHO_WRAP(pthread_cond_wait, wait_for_condition)
TACHO_WRAP(pthread_cond_timedwait, wait_for_condition)
TACHO_WRAP(pthread_cond_signal, release)
TACHO_WRAP(pthread_cond_broadcast, release)

TACHO_WRAP(pthread_cond_clockwait, wait_for_condition)

TACHO_WRAP(sem_wait, wait_for_semaphore)
TACHO_WRAP(sem_timedwait, wait_for_semaphore)
TACHO_WRAP(sem_clockwait, wait_for_semaphore)
TACHO_WRAP(sem_post, release)

TACHO_WRAP(pthread_barrier_wait, wait_at_barrier)

TACHO_WRAP(pthread_join, join_thread)
TACHO_WRAP(pthread_timedjoin_np, join_thread)
TACHO_WRAP(pthread_clockjoin_np, join_thread)

}  // namespace tacho::preload
