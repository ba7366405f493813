// A lock whose waits and holds are in the trace.
//
//   tacho::TracedLock<std::mutex> world{"world"};
//   std::lock_guard guard(world);
#ifndef TACHO_LOCK_HPP
#define TACHO_LOCK_HPP

#include <mutex>
#include <tacho/tacho.hpp>

namespace tacho {
namespace detail {

template <class Mutex, class = void>
constexpr bool kCanTry = false;
template <class Mutex>
constexpr bool kCanTry<Mutex, decltype(void(std::declval<Mutex&>().try_lock()))> = true;

#ifdef TACHO_DISABLE
class LockEvents {
 public:
  template <class Name>
  constexpr explicit LockEvents(const Name& /*name*/) {}

 protected:
  static constexpr bool on() { return false; }
  static void waits(bool /*shared*/) {}
  static bool ends_wait(bool acquired, bool /*shared*/) { return acquired; }
  static void releases() {}
};
#else
class LockEvents {
 public:
  // The array may be a local that dies before the lock, so it is copied except in constant initialisation.
  template <size_t kSize>
  constexpr explicit LockEvents(const char (&name)[kSize]) : name_(name) {
    while (size_ < kSize && name[size_] != '\0') ++size_;
    if (!__builtin_is_constant_evaluated()) copy_name(name, size_);
  }
  explicit LockEvents(tacho_text name) {
    if (name.data != nullptr) copy_name(name.data, name.size == TACHO_UNTIL_NUL ? strlen(name.data) : name.size);
  }
  LockEvents(const LockEvents&) = delete;
  LockEvents& operator=(const LockEvents&) = delete;

 protected:
  // A global lock may still be used after its destructor has run.
  ~LockEvents() {
    if (copy_ == nullptr) return;
    *static_cast<volatile size_t*>(&size_) = 0;
    *static_cast<const char* volatile*>(&name_) = "";
    delete[] copy_;
  }

  static bool on() { return tacho_detail_on(); }
  void waits(bool shared) const { TACHO_LOCK_WAIT_IN("lock", dynamic(name_, size_), this, "shared", shared); }
  bool ends_wait(bool acquired, bool shared) const {
    if (acquired) {
      TACHO_LOCK_ACQUIRED_IN("lock", dynamic(name_, size_), this, "shared", shared);
    } else {
      TACHO_LOCK_GAVE_UP_IN("lock", dynamic(name_, size_), this);
    }
    return acquired;
  }
  void releases() const { TACHO_LOCK_RELEASED_IN("lock", dynamic(name_, size_), this); }

 private:
  void copy_name(const char* name, size_t size) {
    char* const room = size < sizeof short_copy_ ? short_copy_ : (copy_ = new char[size + 1]());
    memcpy(room, name, size);
    name_ = room;
    size_ = strlen(room);
  }

  const char* name_ = "";
  size_t size_ = 0;
  char* copy_ = nullptr;
  char short_copy_[32] = {};
};
#endif

}  // namespace detail

// Has the same locking functions as `Mutex`. Its name is a literal or tacho::dynamic(text), and is copied.
template <class Mutex>
class TracedLock : detail::LockEvents {
 public:
  using LockEvents::LockEvents;
  constexpr TracedLock() : LockEvents("lock") {}

  void lock() {
    take(
        false, [this] { return try_at_once(); }, [this] { return mutex_.lock(), true; });
  }
  bool try_lock() { return mutex_.try_lock() && ends_wait(true, false); }
  template <class Duration>
  bool try_lock_for(const Duration& limit) {
    return take(
        false, [this] { return mutex_.try_lock(); }, [&] { return mutex_.try_lock_for(limit); });
  }
  template <class Time>
  bool try_lock_until(const Time& limit) {
    return take(
        false, [this] { return mutex_.try_lock(); }, [&] { return mutex_.try_lock_until(limit); });
  }
  void unlock() {
    releases();
    mutex_.unlock();
  }

  void lock_shared() {
    take(
        true, [this] { return mutex_.try_lock_shared(); }, [this] { return mutex_.lock_shared(), true; });
  }
  bool try_lock_shared() { return mutex_.try_lock_shared() && ends_wait(true, true); }
  template <class Duration>
  bool try_lock_shared_for(const Duration& limit) {
    return take(
        true, [this] { return mutex_.try_lock_shared(); }, [&] { return mutex_.try_lock_shared_for(limit); });
  }
  template <class Time>
  bool try_lock_shared_until(const Time& limit) {
    return take(
        true, [this] { return mutex_.try_lock_shared(); }, [&] { return mutex_.try_lock_shared_until(limit); });
  }
  void unlock_shared() {
    releases();
    mutex_.unlock_shared();
  }

  // For std::condition_variable, which takes nothing but a std::unique_lock<std::mutex>. The caller holds the lock, and
  // `wait` gets one for the mutex inside. The time in `wait` counts as neither held nor waited for.
  template <class Wait>
  decltype(auto) while_waiting(Wait&& wait) {
    struct Lent {
      ~Lent() {
        held.release();
        lock.ends_wait(true, false);
      }
      TracedLock& lock;
      std::unique_lock<Mutex> held;
    } lent{*this, {mutex_, std::adopt_lock}};
    releases();
    return wait(lent.held);
  }

 private:
  bool try_at_once() {
    if constexpr (detail::kCanTry<Mutex>) {
      return mutex_.try_lock();
    } else {
      return false;
    }
  }

  // Only a lock that is not free at once counts as waited for.
  template <class Try, class Wait>
  bool take(bool shared, Try at_once, Wait wait) {
    if (!on()) return wait();
    if (at_once()) return ends_wait(true, shared);
    waits(shared);
    return ends_wait(wait(), shared);
  }

  Mutex mutex_{};
};

}  // namespace tacho

#endif
