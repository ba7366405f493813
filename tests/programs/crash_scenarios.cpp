// Programs that die, and programs that only seem to.
#include <tacho/tacho.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <latch>
#include <map>
#include <stdexcept>
#include <thread>

#include "tests/programs/scenario.hpp"

extern "C" __attribute__((noinline, no_sanitize("undefined"))) void write_to_bad_address() {
  int* volatile address = reinterpret_cast<int*>(0x10);  // NOLINT(performance-no-int-to-ptr)
  *address = 1;
}

namespace {

__attribute__((noinline)) int recurse(int depth) {  // NOLINT(misc-no-recursion)
  TRACE_SCOPE("recurse");
  std::array<volatile char, 400> frame{};
  return depth < 0 ? 0 : recurse(depth + 1) + frame[static_cast<std::size_t>(depth) % frame.size()];
}

// The allocator finds this while it holds its lock.
void corrupt_the_heap() {
  std::thread([] {}).join();
  void* volatile block = std::malloc(5000);
  std::free(block);
  std::free(block);  // NOLINT(clang-analyzer-unix.Malloc)
}

__attribute__((noinline)) void call_bad_address() {
  void (*volatile function)() = reinterpret_cast<void (*)()>(0x20);  // NOLINT(performance-no-int-to-ptr)
  function();
  TRACE_INSTANT("unreachable");
}

// The signal is blocked before the wait and again after it.
void terminate_in_sigsuspend() {
  sigset_t set;
  sigfillset(&set);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  std::raise(SIGTERM);
  sigemptyset(&set);
  sigsuspend(&set);  // NOLINT(concurrency-mt-unsafe)
}

void crash_twice() {
  std::latch together(2);
  const auto crash = [&] {
    TRACE_SCOPE("racer");
    together.arrive_and_wait();
    write_to_bad_address();
  };
  const std::jthread other(crash);
  crash();
}

void forbid_cores() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

void die(const std::string& how) {
  static const std::map<std::string, void (*)()> ways = {
      {"segv", write_to_bad_address},
      {"abort", std::abort},
      {"throw", [] { throw std::runtime_error("uncaught"); }},
      {"wild", call_bad_address},
      {"overflow", [] { recurse(0); }},
      {"thread overflow", [] { std::thread(recurse, 0).join(); }},
      {"malloc", corrupt_the_heap},
      {"sigsuspend", terminate_in_sigsuspend},
      {"twice", crash_twice},
      {"exit", [] { std::exit(3); }},  // NOLINT(concurrency-mt-unsafe)
      {"_exit", [] { _exit(4); }},
      {"exec", [] { execlp("true", "true", nullptr); }},
      {"hang", [] { scenario::say("hanging"), scenario::hang(); }},
  };
  if (const auto way = ways.find(how); way != ways.end()) return way->second();
  std::raise(std::stoi(how));
}

void work_and_die(const std::string& how) {
  static std::latch recorded(1);
  std::thread([] {
    tacho::set_thread_name("sleeper");
    TRACE_SCOPE("waiting");
    recorded.count_down();
    scenario::hang();
  }).detach();
  recorded.wait();
  TRACE_SCOPE("doomed");
  for (int i = 0; i < 10; ++i) {
    TRACE_SCOPE("child");
  }
  TRACE_INSTANT("last");
  die(how);
}

void say_handled() {
  if (write(STDOUT_FILENO, "handled\n", 8) < 0) _exit(1);
}

struct sigaction replaced;
sigjmp_buf escape;  // NOLINT(modernize-avoid-c-arrays)
void* guard_page = nullptr;

void install(int signal, void (*handler)(int, siginfo_t*, void*), unsigned flags = 0) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = static_cast<int>(SA_SIGINFO | flags);
  sigaction(signal, &action, &replaced);
}

void install_crash_handler(const std::string& style) {
  if (style == "exits") install(SIGSEGV, [](int, siginfo_t*, void*) { say_handled(), _exit(42); });
  if (style == "returns")
    install(
        SIGSEGV, [](int, siginfo_t*, void*) { say_handled(); }, SA_RESETHAND);
  if (style == "raises") {
    install(SIGSEGV,
            [](int signal, siginfo_t*, void*) { say_handled(), std::signal(signal, SIG_DFL), std::raise(signal); });
  }
  if (style == "chains") {
    install(SIGSEGV, [](int signal, siginfo_t* info, void* context) {
      say_handled();
      if (replaced.sa_handler == SIG_DFL) return void(std::signal(signal, SIG_DFL));
      replaced.sa_sigaction(signal, info, context);
    });
  }
}

}  // namespace

// HOW [core]
SCENARIO(dies) {
  if (arguments.size() == 1) forbid_cores();
  work_and_die(arguments.at(0));
  return 0;
}

// before|after STYLE
SCENARIO(has_crash_handler) {
  forbid_cores();
  if (arguments.at(0) == "after") TRACE_INSTANT("first");
  install_crash_handler(arguments.at(1));
  work_and_die("segv");
  return 0;
}

// returns|jumps [HOW]
SCENARIO(guard_pages) {
  guard_page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (arguments.at(0) == "returns") {
    install(SIGSEGV, [](int, siginfo_t*, void*) { mprotect(guard_page, 1, PROT_READ | PROT_WRITE); });
  } else {
    install(SIGSEGV, [](int, siginfo_t*, void*) { siglongjmp(escape, 1); });  // NOLINT(cert-err52-cpp)
  }
  for (static int i = 0; i < 1000; ++i) {
    TRACE_BEGIN("touch");
    if (sigsetjmp(escape, 1) == 0) *static_cast<volatile char*>(guard_page) = 1;  // NOLINT(cert-err52-cpp)
    mprotect(guard_page, 1, PROT_NONE);
    TRACE_END();
  }
  if (arguments.size() > 1) die(arguments[1]);
  return 0;
}

// It shuts down in good order, after calling any handler that was there before its own.
SCENARIO(handles_term) {
  if (arguments.at(0) == "after") TRACE_INSTANT("first");
  install(SIGTERM, [](int signal, siginfo_t* info, void* context) {
    if (replaced.sa_handler != SIG_DFL) replaced.sa_sigaction(signal, info, context);
  });
  TRACE_INSTANT("ready");
  std::raise(SIGTERM);
  TRACE_INSTANT("shut down");
  return 0;
}

// FILE THREADS: each thread keeps, in the shared file, the number of instants that it has recorded.
SCENARIO(counts_in_file) {
  forbid_cores();
  const int file = open(arguments.at(0).c_str(), O_RDWR);
  auto* counts =
      static_cast<std::atomic<std::uint64_t>*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  TRACE_SCOPE("main");
  for (int thread = 0; thread < std::stoi(arguments.at(1)); ++thread) {
    std::thread([counts, thread] {
      TRACE_SCOPE("worker");
      for (std::uint64_t n = 0;; ++n) {
        TRACE_SCOPE("step");
        TRACE_INSTANT("count", "thread", thread, "n", n);
        counts[thread].store(n + 1, std::memory_order_release);
        if (n % 500 == 0) sched_yield();
      }
    }).detach();
  }
  scenario::say("started");
  scenario::hang();
}
