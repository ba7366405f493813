// workload CASE [ARGUMENT]: programs to sample. One that notices the sampling says so, and exits with 1.
#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <tacho/tacho.hpp>
#include <thread>

// Their names are what the tests look for.
extern "C" {

[[gnu::noinline]] int compare_slowly(const void* /*left*/, const void* /*right*/) {
  for (int i = 0; i < 20'000; ++i) asm volatile("");
  return 0;
}

[[gnu::noinline]] void sort_in_libc() {
  std::array<int, 8> numbers{};
  std::qsort(numbers.data(), numbers.size(), sizeof(int), compare_slowly);
  asm volatile("");
}

[[gnu::noinline]] void spin_on_small_stack() {
  for (int i = 0; i < 200'000; ++i) asm volatile("");
}

[[gnu::always_inline]] inline void inlined_loop() {
  for (int i = 0; i < 200'000; ++i) asm volatile("");
}

[[gnu::noinline]] void use_inlined_loop() { inlined_loop(); }

}  // extern "C"

namespace {

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s (%s)\n", what, std::strerror(errno));
  std::_Exit(1);
}

long cpu_milliseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
}

// Reading the CPU clock lets the scheduler end a time slice between two ticks. On a busy CPU, a thread that kept
// reading it could be off the CPU at every tick, which is when a timer takes its samples. So this reads it seldom.
template <class Work>
void for_cpu_time(long milliseconds, const Work& work) {
  using Clock = std::chrono::steady_clock;
  const long end = cpu_milliseconds() + milliseconds;
  for (long left = milliseconds; left > 0; left = end - cpu_milliseconds()) {
    for (const auto until = Clock::now() + std::chrono::milliseconds(left); Clock::now() < until;) work();
  }
}

void sort_for(long milliseconds) { for_cpu_time(milliseconds, sort_in_libc); }

// The argument is the trace's path, so that one thread can be older than the recording.
void threads(const char* trace) {
  std::atomic<bool> started = false;
  std::thread older([&] {
    started.wait(false);
    sort_for(150);
  });
  expect(tacho::start(trace), "the recording starts");
  started = true;
  started.notify_one();
  sort_for(150);
  std::thread newer([] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    sort_for(150);
  });
  older.join();
  newer.join();
}

// One slow frame is spent in inlined code, and another in the plugin whose path is the argument.
void hot_frames(const char* plugin) {
  void* module = dlopen(plugin, RTLD_NOW);
  expect(module != nullptr, "the plugin loads");
  auto* work = reinterpret_cast<void (*)()>(dlsym(module, "work_in_plugin"));
  for (int frame = 0; frame < 40; ++frame) {
    TRACE_FRAME("main");
    TRACE_SCOPE("update");
    if (frame == 10) for_cpu_time(150, use_inlined_loop);
    if (frame == 30) for_cpu_time(150, work);
    TRACE_SCOPE("sort");
    sort_for(frame == 10 ? 50 : 1);
  }
}

volatile std::sig_atomic_t profiling_signals = 0;

void signals(const char* /*unused*/) {
  TRACE_SCOPE();
  for (int number = 1; number <= SIGRTMAX; ++number) {
    std::signal(number, [](int /*number*/) { expect(false, "no signal comes that the program did not ask for"); });
  }
  for_cpu_time(200, [] {
    const timespec instant{0, 1000};
    expect(nanosleep(&instant, nullptr) == 0, "nanosleep is not interrupted");
    expect(ppoll(nullptr, 0, &instant, nullptr) == 0, "ppoll is not interrupted");
    compare_slowly(nullptr, nullptr);
  });

  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  sort_for(50);
  const timespec none{};
  expect(sigtimedwait(&all, nullptr, &none) == -1 && errno == EAGAIN, "no signal is pending");
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  std::signal(SIGPROF, [](int /*number*/) { profiling_signals = profiling_signals + 1; });
  const itimerval once{.it_interval = {}, .it_value = {0, 10'000}};
  setitimer(ITIMER_PROF, &once, nullptr);
  sort_for(100);
  expect(profiling_signals == 1, "the program's own SIGPROF comes once");
}

// It has room for the loop and for no signal frame, and nothing is mapped above it.
void run_small_fiber() {
  constexpr std::size_t kUsed = 512;
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* pages = static_cast<char*>(mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, page, PROT_READ | PROT_WRITE);
  munmap(pages + 2 * page, page);
  for_cpu_time(100, [&] {
    ucontext_t thread{};
    ucontext_t fiber{};
    getcontext(&fiber);
    fiber.uc_stack = {.ss_sp = pages + page, .ss_flags = 0, .ss_size = kUsed};
    fiber.uc_link = &thread;
    makecontext(&fiber, spin_on_small_stack, 0);
    swapcontext(&thread, &fiber);
  });
}

void small_stacks(const char* /*unused*/) {
  TRACE_SCOPE();
  run_small_fiber();
  // A thread that records nothing has no signal stack until its first sample.
  std::thread([] {
    stack_t stack{};
    for (const long end = cpu_milliseconds() + 5000; stack.ss_size == 0 && cpu_milliseconds() < end;) {
      sigaltstack(nullptr, &stack);
    }
    run_small_fiber();
  }).join();
}

void expect_success_of(pid_t child) {
  int status = -1;
  expect(waitpid(child, &status, 0) == child && status == 0, "a child ends well");
}

void process_life(const char* trace) {
  std::atomic<bool> done = false;
  std::thread busy([&] {
    while (!done) sort_in_libc();
  });
  for (int round = 0; round < 5; ++round) {
    expect(tacho::start(trace), "the recording starts");
    sort_for(15);
    const pid_t child = fork();
    if (child == 0) {
      sort_for(15);
      _exit(0);
    }
    expect_success_of(child);
    // glibc tells the other threads with the signal that the timer uses.
    expect(setuid(getuid()) == 0, "setuid works");
    tacho::stop();
    expect(setuid(getuid()) == 0, "setuid works afterwards");
    sort_for(5);
  }
  expect(tacho::start(trace), "the last recording starts");
  sort_for(30);
  execl("/bin/sh", "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done", nullptr);
  expect(false, "exec works");
}

void unloading(const char* path) {
  TRACE_SCOPE();
  const auto use_plugin = [&](long milliseconds) {
    void* plugin = dlopen(path, RTLD_NOW);
    expect(plugin != nullptr, "the plugin loads");
    const auto spin = reinterpret_cast<void (*)()>(dlsym(plugin, "spin_in_plugin"));
    spin();
    for_cpu_time(milliseconds, spin);
    if (milliseconds > 0) tacho::flush();
    dlclose(plugin);
  };
  use_plugin(100);
  for_cpu_time(200, [&] { use_plugin(0); });
}

// The argument says what is at the perf map's path.
void jit(const char* kind) {
  TRACE_SCOPE();
#if defined(__x86_64__)
  constexpr std::array<std::uint8_t, 6> kLoop = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};  // dec rdi; jnz; ret
#else
  constexpr std::array<std::uint32_t, 3> kLoop = {0xf1000400, 0x54ffffe1, 0xd65f03c0};  // subs x0; b.ne; ret
#endif
  auto* code =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(code, kLoop.data(), sizeof kLoop);
  __builtin___clear_cache(code, code + sizeof kLoop);

  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const std::string written = std::string_view(kind) == "file" ? path : path + ".target";
  if (std::string_view(kind) == "link") expect(symlink(written.c_str(), path.c_str()) == 0, "the link is made");
  if (std::string_view(kind) == "fifo") expect(mkfifo(path.c_str(), 0600) == 0, "the FIFO is made");
  for (const char* name : {"first /script.js:1", "second"}) {
    std::FILE* map = std::fopen(written.c_str(), "a");
    expect(map != nullptr, "the map opens");
    std::fprintf(map, "no numbers\n1000 10 unused\n%p %zx %s\n", static_cast<void*>(code), sizeof kLoop, name);
    std::fclose(map);
    for_cpu_time(120, [&] { reinterpret_cast<void (*)(long)>(code)(1'000'000); });
    tacho::flush();
  }
  tacho::stop();
  unlink(path.c_str());
  unlink(written.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)(const char*)> cases = {
      {"threads", threads},     {"signals", signals}, {"small_stacks", small_stacks}, {"process_life", process_life},
      {"unloading", unloading}, {"jit", jit},         {"hot_frames", hot_frames}};
  expect(argc > 1 && cases.contains(argv[1]), "the case is known");
  cases.at(argv[1])(argv[2]);
}
