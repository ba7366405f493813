// Waiting and exclusion that a signal handler may use. Zeroed memory is a valid Mutex and a valid EventCount.
#pragma once

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace tacho {

constexpr timespec as_timespec(std::int64_t nanos) {
  return {nanos / 1'000'000'000, static_cast<long>(nanos % 1'000'000'000)};
}

void sleep_for(std::int64_t nanos);
std::uint32_t current_tid();

// At exit, Windows ends the other threads wherever they are, and only then runs the DLLs' destructors. From then on,
// nothing here waits for one.
bool other_threads_are_gone();

// A time limit for a wait that is made of short sleeps. Time in which the thread could not run, because the process was
// stopped or the machine is overloaded, does not count: the thread that it waits for could not run either.
class Timeout {
 public:
  static constexpr std::int64_t kShortSleep = 20'000'000;

  explicit Timeout(std::int64_t nanos);
  // `slept` is the longest that the thread can have meant to sleep since the last call.
  [[nodiscard]] bool expired(std::int64_t slept = kShortSleep);

 private:
  std::int64_t left_;
  std::int64_t last_look_;
};

// Makes every wait for a Mutex short. This is for a dying process, in which a crashed thread may hold a lock.
void shorten_lock_timeouts(bool shorten);

class ErrnoKept {
 public:
  ErrnoKept() = default;
  ErrnoKept(const ErrnoKept&) = delete;
  ErrnoKept& operator=(const ErrnoKept&) = delete;
  ~ErrnoKept() { errno = saved_; }

 private:
  int saved_ = errno;
};

// On Linux, the signal by which glibc tells all threads of a setuid(). The sampling timer uses it too.
constexpr int kSetxidSignal = 33;

// Blocks every signal except those of faults, which would kill the process if they were blocked. Windows has no
// asynchronous signals; there, this saves and restores GetLastError() instead.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

  // Whether the signal was blocked already, as it is inside its own handler.
  [[nodiscard]] bool was_blocked(int signal) const;

 private:
#ifdef _WIN32
  unsigned long last_error_;
#else
  sigset_t before_{};
#endif
};

// Hold it only with signals blocked, or a handler that records could wait for its own thread.
class Mutex {
 public:
  // This is long enough for any holder that is still alive.
  static constexpr std::int64_t kDefaultTimeout = 60'000'000'000;

  [[nodiscard]] bool try_lock();
  [[nodiscard]] bool try_lock_for(std::int64_t nanos);
  void unlock();

 private:
  enum : std::uint32_t { kFree, kHeld, kAwaited };
  std::atomic<std::uint32_t> state_ = kFree;  // publishes all that its holder wrote
};

// Locks a Mutex for its lifetime, unless that times out because its holder has crashed. Test it before use.
class TimedLock {
 public:
  explicit TimedLock(Mutex& mutex, std::int64_t timeout = Mutex::kDefaultTimeout)
      : mutex_(mutex.try_lock_for(timeout) ? &mutex : nullptr) {}
  TimedLock(const TimedLock&) = delete;
  TimedLock& operator=(const TimedLock&) = delete;
  ~TimedLock() {
    if (mutex_ != nullptr) mutex_->unlock();
  }

  explicit operator bool() const { return mutex_ != nullptr; }

 private:
  Mutex* mutex_;
};

// A count that threads can sleep on: read it, test the condition, then wait for it to move.
class EventCount {
 public:
  [[nodiscard]] std::uint32_t read() const { return count_.load(); }
  void advance();
  void wait(std::uint32_t seen, std::int64_t timeout);

 private:
  std::atomic<std::uint32_t> count_ = 0;     // publishes what was done before advance()
  std::atomic<std::uint32_t> sleepers_ = 0;  // spares advance() a system call
};

}  // namespace tacho
