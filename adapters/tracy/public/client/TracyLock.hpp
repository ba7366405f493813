// Locks whose waits and holds are recorded.
#ifndef TACHO_TRACY_LOCK_HPP
#define TACHO_TRACY_LOCK_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <atomic>
#include <client/TracyProfiler.hpp>

namespace tracy {

// For a program's own lock, which calls these around its operations.
class LockableCtx {
 public:
  constexpr LockableCtx(const char* name) : lock_{name, {}} {}
  LockableCtx(const SourceLocationData* location)
      : lock_{location->name != nullptr ? location->name : location->function, {}} {}
  LockableCtx(const LockableCtx&) = delete;
  LockableCtx& operator=(const LockableCtx&) = delete;

  bool BeforeLock() { return before(false); }
  void AfterLock() { after(false, true); }
  void AfterTryLock(bool acquired) { after(false, acquired); }
  void AfterUnlock() {
    if (tacho_detail_on()) tacho_tracy_lock_released(&lock_);
  }
  void Mark(const SourceLocationData* /*location*/) {}
  void CustomName(const char* name, size_t size) { tacho_tracy_lock_rename(&lock_, name, size); }

 protected:
  bool before(bool shared) {
    if (tacho_detail_on()) tacho_tracy_lock_wait(&lock_, shared);
    return true;
  }
  void after(bool shared, bool acquired) {
    if (tacho_detail_on()) tacho_tracy_lock_tried(&lock_, shared, acquired);
  }

 private:
  tacho_tracy_lock lock_;
};

class SharedLockableCtx : public LockableCtx {
 public:
  using LockableCtx::LockableCtx;

  bool BeforeLockShared() { return before(true); }
  void AfterLockShared() { after(true, true); }
  void AfterTryLockShared(bool acquired) { after(true, acquired); }
  void AfterUnlockShared() { AfterUnlock(); }
};

// A lock that is free at once does not count as waited for. A release is recorded while the lock is still held, so that
// it comes before the next holder's events.
template <class Mutex>
class Lockable {
 public:
  constexpr Lockable(const char* name) : events_(name), mutex_() {}
  Lockable(const SourceLocationData* location) : events_(location), mutex_() {}

  void lock() {
    if (tacho_detail_on() && try_at_once(mutex_, 0)) return events_.AfterLock();
    events_.BeforeLock();
    mutex_.lock();
    events_.AfterLock();
  }
  bool try_lock() {
    const bool acquired = mutex_.try_lock();
    if (acquired) events_.AfterLock();
    return acquired;
  }
  void unlock() {
    events_.AfterUnlock();
    mutex_.unlock();
  }

  void Mark(const SourceLocationData* /*location*/) {}
  void CustomName(const char* name, size_t size) { events_.CustomName(name, size); }

 protected:
  SharedLockableCtx events_;
  Mutex mutex_;

 private:
  // A mutex need not have try_lock().
  template <class Tried>
  static auto try_at_once(Tried& mutex, int /*preferred*/) -> decltype(bool(mutex.try_lock())) {
    return mutex.try_lock();
  }
  static bool try_at_once(Mutex& /*mutex*/, long /*otherwise*/) { return false; }
};

template <class Mutex>
class SharedLockable : public Lockable<Mutex> {
 public:
  using Lockable<Mutex>::Lockable;

  void lock_shared() {
    if (tacho_detail_on() && try_lock_shared()) return;
    this->events_.BeforeLockShared();
    this->mutex_.lock_shared();
    this->events_.AfterLockShared();
  }
  bool try_lock_shared() {
    const bool acquired = this->mutex_.try_lock_shared();
    if (acquired) this->events_.AfterLockShared();
    return acquired;
  }
  void unlock_shared() {
    this->events_.AfterUnlockShared();
    this->mutex_.unlock_shared();
  }
};

}  // namespace tracy

#endif
