// Programs that look at their signals' actions or bring their own crash handling, as language runtimes do.
#include <tacho/tacho.hpp>

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/programs/scenario.hpp"

using namespace std::chrono_literals;

extern "C" void write_to_bad_address();

namespace {

void forbid_cores() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
}

void set_handler(int signal, void (*handler)(int), unsigned flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  sigaction(signal, &action, nullptr);
}

template <class Function>
Function* function_of(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// How often the other threads have been given a CPU.
long turns_of_other_threads() {
  long turns = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(getpid())) continue;
    std::array<long, 3> figures{};
    std::ifstream(task.path() / "schedstat") >> figures[0] >> figures[1] >> figures[2];
    turns += figures[2];
  }
  return turns;
}

// It records too, since a crash report calls much of the program.
void watch_other_threads(int signal) {
  std::this_thread::sleep_for(100ms);
  const long before = turns_of_other_threads();
  for (int i = 0; i < 5; ++i) {
    TRACE_SCOPE("report");
    std::this_thread::sleep_for(100ms);
  }
  scenario::say(std::to_string(turns_of_other_threads() - before));
  std::raise(signal);
}

}  // namespace

// Prints what sigaction() and signal() say of each signal while it changes their actions, and then dies of SIGTERM.
SCENARIO(inspects_signal_actions) {
  TRACE_INSTANT("first");
  void (*const handler)(int) = [](int) {};
  const auto describe = [handler](void (*found)(int)) {
    scenario::say(found == SIG_DFL ? "default" : found == SIG_IGN ? "ignored" : found == handler ? "own" : "foreign");
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGINT, SIGTERM, SIGHUP}) {
    for (void (*const next)(int) : {handler, SIG_IGN, handler, SIG_DFL}) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      describe(action.sa_handler);
      scenario::say(std::to_string(action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART)));
      describe(std::signal(signal, next));
    }
  }
  return std::raise(SIGTERM);
}

// LIBPYTHON
SCENARIO(embeds_python) {
  TRACE_SCOPE("main");
  void* const python = dlopen(arguments.at(0).c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (python == nullptr) return 1;
  function_of<void()>(python, "Py_Initialize")();
  function_of<int(const char*)>(python, "PyRun_SimpleString")(
      "import os, time\n"
      "try:\n os.kill(os.getpid(), 2); time.sleep(60)\n"
      "except KeyboardInterrupt:\n print('interrupted')\n");
  return function_of<int()>(python, "Py_FinalizeEx")();
}

// LIBJVM: crashes in native code.
SCENARIO(embeds_java) {
  forbid_cores();
  TRACE_SCOPE("main");
  void* const java = dlopen(arguments.at(0).c_str(), RTLD_NOW);
  struct {
    std::int32_t version = 0x10008;
    std::int32_t option_count = 0;
    void* options = nullptr;
    std::uint8_t ignore_unknown = 0;
  } settings;
  std::array<void*, 2> handles{};
  using Create = int(void**, void**, void*);
  if (java == nullptr || function_of<Create>(java, "JNI_CreateJavaVM")(handles.data(), &handles[1], &settings) != 0)
    return 1;
  write_to_bad_address();
  return 0;
}

// SPARE segv|abort: its signal stack has this many bytes more than the kernel needs, and its handler calls abort().
SCENARIO(small_signal_stack) {
  forbid_cores();
  constexpr unsigned long kSignalFrameSizeTag = 51;
  const auto size = static_cast<std::size_t>(std::max(static_cast<long>(getauxval(kSignalFrameSizeTag)), 3072L) +
                                             std::stol(arguments.at(0)));
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* const memory =
      static_cast<char*>(mmap(nullptr, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0));
  const stack_t stack{.ss_sp = memory + page, .ss_flags = 0, .ss_size = size};
  if (mprotect(memory, page, PROT_NONE) != 0 || sigaltstack(&stack, nullptr) != 0) return 1;
  set_handler(
      SIGSEGV, [](int) { std::abort(); }, SA_ONSTACK);
  TRACE_SCOPE("doomed");
  arguments.at(1) == "abort" ? std::abort() : write_to_bad_address();
  return 0;
}

// before|after: its crash handler, which is set up as Redis's is, prints how often another thread ran meanwhile.
SCENARIO(long_crash_report) {
  forbid_cores();
  if (arguments.at(0) == "after") TRACE_INSTANT("first");
  set_handler(SIGSEGV, watch_other_threads, SA_NODEFER | SA_RESETHAND);
  TRACE_SCOPE("doomed");
  write_to_bad_address();
  return 0;
}

// Fails unless each child dies of a SIGTERM that is sent as soon as it exists.
SCENARIO(terminates_new_children) {
  TRACE_INSTANT("first");
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) sleep(10), _exit(0);
    kill(child, SIGTERM);
    if (int status = 0; waitpid(child, &status, 0) != child || !WIFSIGNALED(status)) return 1;
  }
  return 0;
}

// Fails unless it still finds its own small signal stack after its handler has jumped out.
SCENARIO(jumps_off_small_signal_stack) {
  static sigjmp_buf escape;  // NOLINT(modernize-avoid-c-arrays)
  static std::array<char, 20 << 10> memory;
  const stack_t own{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  set_handler(
      SIGSEGV, [](int) { siglongjmp(escape, 1); }, SA_ONSTACK);
  sigaltstack(&own, nullptr);
  TRACE_INSTANT("first");
  if (sigsetjmp(escape, 1) == 0) write_to_bad_address();
  TRACE_INSTANT("recovered");
  stack_t found{};
  return sigaltstack(&none, &found) == 0 && found.ss_sp == own.ss_sp && found.ss_size == own.ss_size ? 0 : 1;
}

// A child of vfork() uses up the one-shot crash handler. The parent's must still run, and exits with 42.
SCENARIO(crashes_after_child_of_vfork) {
  static const pid_t kParent = getpid();
  forbid_cores();
  set_handler(
      SIGSEGV, [](int) { _exit(getpid() == kParent ? 42 : 0); }, SA_RESETHAND);
  TRACE_INSTANT("first");
  if (vfork() == 0) write_to_bad_address();  // NOLINT(bugprone-*)
  wait(nullptr);
  write_to_bad_address();
  return 0;
}
