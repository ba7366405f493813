#include "adapters/preload/activation.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <tacho/tacho.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "adapters/preload/interpose.hpp"
#include "adapters/preload/process_role.hpp"
#include "adapters/preload/settings.hpp"

namespace tacho::preload {

constinit std::atomic<State> state = State::off;
constinit std::atomic<std::uint32_t> recording_number = 0;

namespace {

pid_t own_tid() { return static_cast<pid_t>(syscall(SYS_gettid)); }  // glibc has gettid() only from 2.30

constexpr std::int64_t kMillisecond = 1'000'000;
// The starter looks again after an eighth of the process's age, within these limits.
constexpr std::int64_t kShortestPause = 2 * kMillisecond;
constexpr std::int64_t kLongestPause = 100 * kMillisecond;
constexpr std::int64_t kLongestWaitForStarter = 5000 * kMillisecond;

constexpr std::array kActivityNames = {"calls", "loop", "frames"};
constinit std::atomic<ProgramKind> highest_activity = ProgramKind::calls;  // publishes nothing

constinit ProcessRole role;
constinit std::atomic<pid_t> owner = 0;  // differs from getpid() in a child of vfork() or of a raw clone()

constexpr pid_t kNotYetRunning = -1;
constinit std::atomic<pid_t> starter_tid = 0;               // 0 if there is no starter
constinit std::atomic<std::uint32_t> starter_must_end = 0;  // a futex; publishes nothing

void pause_starter(std::int64_t nanos) {
  const timespec pause{.tv_sec = 0, .tv_nsec = nanos};
  syscall(SYS_futex, &starter_must_end, FUTEX_WAIT_PRIVATE, 0, &pause);
}

void dismiss_starter() {
  starter_must_end = 1;
  syscall(SYS_futex, &starter_must_end, FUTEX_WAKE_PRIVATE, 1);
}

template <class Condition>
void wait_while(const Condition& condition) {
  const timespec pause{.tv_sec = 0, .tv_nsec = kMillisecond / 10};
  for (const std::int64_t until = tacho_now() + kLongestWaitForStarter; condition() && tacho_now() < until;)
    syscall(SYS_nanosleep, &pause, nullptr);
}

void start_recording() {
  State expected = State::undecided;
  if (owner != getpid() || !state.compare_exchange_strong(expected, State::starting)) return;
  const int saved_errno = errno;
  dismiss_starter();
  highest_activity = ProgramKind::calls;
  tacho_set_metadata("preload", kActivityNames[0]);
  // A plugin that was built with Tacho shares this copy of it, and may have started the recording.
  tacho_error error;
  const bool records = tacho_start_with(nullptr, &error) || tacho_flush();
  if (!records) dprintf(STDERR_FILENO, "tacho: %s; process %d is not recorded\n", error.message, getpid());
  ++recording_number;
  state = records ? State::recording : State::off;
  errno = saved_errno;
}

void* run_starter(void* /*unused*/) {
  starter_tid = own_tid();
  syscall(SYS_prctl, PR_SET_NAME, "tacho-starter");
  const std::int64_t born = tacho_now();
  while (starter_must_end == 0) {
    pause_starter(std::clamp((tacho_now() - born) / 8, kShortestPause, kLongestPause));
    if (starter_must_end == 0 && role.has_done_enough()) start_recording();
  }
  return nullptr;
}

void create_starter() {
  if (const char* writer = saved_setting("TACHO_WRITER"); writer != nullptr && strcasestr(writer, "none") != nullptr)
    return;
  starter_must_end = 0;
  starter_tid = kNotYetRunning;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, run_starter, nullptr) == 0) {
    pthread_detach(thread);
  } else {
    starter_tid = 0;
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// Returns whether there was a starter thread. It may have started the recording meanwhile.
bool end_starter() {
  dismiss_starter();
  wait_while([] { return starter_tid == kNotYetRunning; });
  const pid_t starter = starter_tid.exchange(0);
  wait_while([starter] {
    return state == State::starting || (starter > 0 && syscall(SYS_tgkill, getpid(), starter, 0) == 0);
  });
  return starter != 0;
}

void reset_in_forked_child() {
  owner = getpid();
  starter_tid = 0;
  ++recording_number;
  if (is_off()) return;
  role.become_forked_child();
  state = State::undecided;
}

// After pthread_exit() in main, the starter must not be what keeps the process alive.
void on_main_thread_exit(void* /*unused*/) {
  if (role.is_program()) start_recording();
  dismiss_starter();
}

// This runs before the constructor of the recording library, which reads the settings.
[[gnu::constructor(100)]] void before_library() { save_settings(); }

[[gnu::constructor]] void on_load() {
  const int saved_errno = errno;
  find_next_definitions();
  if (saved_setting("TACHO_TRACE") != nullptr && starter_must_end == 0 && !is_never_recorded()) {
    role = ProcessRole::of_this_process();
    owner = getpid();
    pthread_atfork(nullptr, nullptr, reset_in_forked_child);
    if (pthread_key_t key{}; pthread_key_create(&key, on_main_thread_exit) == 0) pthread_setspecific(key, &role);
    state = State::undecided;
    create_starter();
  }
  errno = saved_errno;
}

// The library finishes a recording after the destructors, so none may start from here on.
[[gnu::destructor]] void on_unload() {
  if (owner != getpid()) return;
  State expected = State::undecided;
  state.compare_exchange_strong(expected, State::off);
  wait_while([] { return state == State::starting; });
}

}  // namespace

bool record_activity(ProgramKind activity) {
  if (state == State::undecided) start_recording();
  if (state != State::recording) return false;
  if (activity > highest_activity.load(std::memory_order_relaxed)) {
    highest_activity = activity;
    tacho_set_metadata("preload", kActivityNames[static_cast<std::size_t>(activity)]);
  }
  return true;
}

bool record_long_call(bool may_start) {
  // Without a starter, the process has asked to be left without threads, or may be unable to create one.
  if (may_start && state == State::undecided && starter_tid != 0 && starter_must_end == 0 && role.is_program())
    start_recording();
  if (may_start && state == State::starting && starter_tid != own_tid()) {
    wait_while([] { return state == State::starting; });
  }
  return state == State::recording;
}

void flush_recording() {
  if (state == State::recording && owner == getpid()) tacho_flush();
}

void watch_forked_child() {
  if (state == State::undecided && starter_tid == 0) create_starter();
}

bool end_own_threads(bool permanently) {
  if (is_off() || owner != getpid()) return false;
  const int saved_errno = errno;
  const bool had_starter = end_starter();
  const bool was_recording = state.exchange(State::off) == State::recording;
  if (was_recording) tacho_stop();
  ++recording_number;
  if (!permanently) state = State::undecided;
  errno = saved_errno;
  return was_recording || had_starter;
}

void yield_to_program() {
  const int saved_errno = errno;
  dismiss_starter();  // which also stops on_load(), if that is still to come
  if (State expected = State::undecided; state.compare_exchange_strong(expected, State::off)) end_starter();
  errno = saved_errno;
}

}  // namespace tacho::preload
