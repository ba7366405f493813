#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "collectors/common/tasks.hpp"
#include "platform/libc.hpp"
#include "sdk/process/forks.hpp"
#include "sdk/process/libc_wrappers.hpp"
#include "sdk/process/lifecycle.hpp"
#include "sdk/process/memory_lock.hpp"
#include "sdk/process/memory_owner.hpp"
#include "sdk/session/runtime.hpp"
#include "sdk/settings/metadata.hpp"
#include "sdk/write/own_threads.hpp"

extern "C" int __cxa_atexit(void (*function)(void*), void* argument, void* module) noexcept;

namespace tacho {
namespace {

constexpr std::string_view kKeeperName = "tacho-keeper";

constinit pthread_once_t once = PTHREAD_ONCE_INIT;
constinit pthread_key_t exit_key{};
constinit pthread_key_t name_key{};
constinit std::atomic<bool> has_keys = false;  // publishes them
constinit std::atomic<bool> pinned = false;
constinit std::atomic<bool> exiting = false;
constinit std::atomic<bool> main_is_watched = false;
constinit std::atomic<bool> main_has_ended = false;
constinit std::atomic<bool> has_keeper = false;

// With two copies of the library in a process, only the keeper thread with the lower tid gets true.
bool only_our_threads_are_left() {
  bool saw_self = false;
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    const ThreadName name = name_of(task->proc_id);
    saw_self |= task->tid == current_tid();
    if (name.view() == kKeeperName ? task->tid < current_tid()
                                   : name.view() != kWriterThreadName && !is_zombie(task->proc_id)) {
      return false;
    }
  }
  return saw_self;
}

// The *keeper* thread. After pthread_exit() in main, libc calls exit() when the last thread ends, but the writer never
// ends. Nor can the writer call exit(), since it lacks the descriptors that stdio must flush to. So the keeper does.
void* keep(void* /*unused*/) {
  prctl(PR_SET_NAME, kKeeperName.data());
  const auto needed = [] {
    const EntryGuard guard;
    return has_writer_thread() || (has_keeper = false, has_writer_thread() && !has_keeper.exchange(true));
  };
  while (needed()) {
    if (only_our_threads_are_left()) {
      sigset_t none;
      sigemptyset(&none);
      pthread_sigmask(SIG_SETMASK, &none, nullptr);
      std::exit(0);  // NOLINT(concurrency-mt-unsafe): no other thread of the program is left
    }
    sleep_for(main_has_ended ? 10 * kMillisecond : 200 * kMillisecond);
  }
  return nullptr;
}

void start_keeper() {
  if (has_keeper.exchange(true)) return;
  const std::optional<ThreadHandle> keeper = create_thread(keep, nullptr);
  has_keeper = keeper && pthread_detach(*keeper) == 0;
}

void on_thread_exit(void* /*unused*/) {
  end_thread();
  if (current_tid() != static_cast<std::uint32_t>(getpid())) return;
  main_has_ended = true;
  const EntryGuard guard;
  if (!has_writer_thread()) return;
  if (TaskList().next()) {
    start_keeper();
  } else {
    stop_recording("main ended", guard.blocked());  // without /proc, we cannot tell when the other threads end
  }
}

void in_forked_child() {
  main_has_ended = has_keeper = false;
  main_is_watched = true;
  after_fork_in_child();
  call_at_thread_exit();
}

void finish_at_exit(void* /*unused*/) {
  const EntryGuard guard;
  // If another thread has crashed, wait: without Tacho, the crash would have ended the process before this exit.
  await_death();
  if (!has_recorded_here()) recover_buffers_of_children();
  stop_recording("", guard.blocked());
  await_death();
}

// glibc calls an exit function that is registered while destructors run after them all. No module owns this one. musl
// has run all exit functions by then, C++'s destructors among them, and would hang on another.
bool finish_after_destructors() { return kHasGlibc && __cxa_atexit(finish_at_exit, nullptr, nullptr) == 0; }

// The path of the shared library that holds this code. Null for the executable, which is never unloaded.
const char* own_module() {
  Dl_info own{};
  Dl_info executable{};
  const bool found = dladdr(&once, &own) != 0 && dladdr(reinterpret_cast<void*>(getauxval(AT_PHDR)), &executable) != 0;
  return found && own.dli_fbase != executable.dli_fbase ? own.dli_fname : nullptr;
}

// Before ordinary constructors, and after ordinary destructors.
__attribute__((constructor(101))) void on_load() {
  const EntryGuard guard;
  watch_forks();
  main_is_watched = current_tid() == static_cast<std::uint32_t>(getpid());
  if (main_is_watched) call_at_thread_exit();
  if (!Settings::wanted_by_environment()) return;
  note_working_directory();
  // Pin the library now: if the first event came in a plugin's destructor, it would be too late to stop the unload.
  prepare_process();
}

__attribute__((destructor(101))) void on_unload() {
  exiting = true;
  if (pinned && !finish_after_destructors()) finish_at_exit(nullptr);
  if (pinned || own_module() == nullptr || !has_keys.exchange(false)) return;
  std::free(pthread_getspecific(name_key));
  pthread_key_delete(exit_key);
  pthread_key_delete(name_key);
  process_metadata.from_program.clear();
}

}  // namespace

void watch_forks() {
  pthread_once(&once, [] {
    pthread_atfork(before_fork, after_fork_in_parent, in_forked_child);
    has_keys = pthread_key_create(&exit_key, on_thread_exit) == 0 && pthread_key_create(&name_key, std::free) == 0;
  });
}

void prepare_process() {
  watch_forks();
  WaitingTimeReader::prepare_descriptor_table();
  if (pinned) return;
  // dlopen() is looked up by name, because a direct call would make the linker warn in every static program.
  if (const char* module = own_module()) {
    const auto open = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_DEFAULT, "dlopen"));
    if (open != nullptr) open(module, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  prepare_thread_creation();
  track_memory_owner();
  pinned = true;
}

void recording_started(bool with_thread) {
  lock_all_hook = lock_program_memory;
  if (exiting) finish_after_destructors();
  // If the main thread did not load the library, no destructor tells when it ends.
  if (with_thread && (main_has_ended || !main_is_watched)) start_keeper();
}

void call_at_thread_exit() {
  if (has_keys) pthread_setspecific(exit_key, &exit_key);
}

// A name is stored as its size and then its bytes.
std::string_view own_given_name() {
  const auto* stored = has_keys ? static_cast<const std::size_t*>(pthread_getspecific(name_key)) : nullptr;
  return stored == nullptr ? "" : std::string_view(reinterpret_cast<const char*>(stored + 1), *stored);
}

void set_own_given_name(std::string_view name) {
  watch_forks();
  auto* stored = has_keys ? static_cast<std::size_t*>(std::malloc(sizeof(std::size_t) + name.size())) : nullptr;
  if (stored == nullptr) return;
  *stored = name.copy(reinterpret_cast<char*>(stored + 1), name.size());
  void* old = pthread_getspecific(name_key);
  std::free(pthread_setspecific(name_key, stored) == 0 ? old : stored);
}

}  // namespace tacho
