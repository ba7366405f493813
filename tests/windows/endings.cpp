#include <atomic>
#include <csignal>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <tacho/tacho.hpp>
#include <thread>

#include "platform/compiler.hpp"
#include "tests/windows/scenarios.hpp"

// These have external names, which are all that GNU's linker puts in a PDB.
int* volatile nowhere = nullptr;
volatile int zero = 0;

extern "C" TACHO_NEVER_INLINE void write_nowhere() { *nowhere = 1; }

extern "C" TACHO_NEVER_INLINE int recurse(int depth) {  // NOLINT(misc-no-recursion)
  volatile char frame[200];
  frame[0] = static_cast<char>(depth);
  return depth < zero ? 0 : recurse(depth + 1) + frame[0];
}

namespace {

constexpr DWORD kOwnException = 0xe0001234;

std::atomic<HANDLE> taking_thread = nullptr;  // of a handler that lets the program go on

// A console of its own, so that no other process hears its Ctrl-C.
void open_console() {
  HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  FreeConsole();
  // Without a display, Wine's console host soon ends. That does no harm, unless it is before this call returns.
  for (int tries = 0; AllocConsole() == 0; ++tries) {
    if (tries == 50) ExitProcess(77);
  }
  SetStdHandle(STD_OUTPUT_HANDLE, output);
  SetConsoleCtrlHandler(nullptr, FALSE);
}

void press_control_c() {
  GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
  while (taking_thread == nullptr) Sleep(1);
  WaitForSingleObject(taking_thread, INFINITE);
}

void record_without_end() {
  static std::atomic<int> under_way = 0;
  for (int i = 0; i < 3; ++i) {
    std::thread([] {
      for (std::uint64_t count = 0;; ++count) {
        TRACE_SCOPE("endless");
        if (count == 200'000) ++under_way;
      }
    }).detach();
  }
  while (under_way != 3) Sleep(1);
}

// The exit code is that of the thread which ends last, however soon after this one.
void leave_to_another_thread() {
  const auto outlive = [](void* first) -> DWORD { return WaitForSingleObject(first, INFINITE) + 6; };
  CreateThread(nullptr, 0, outlive, OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId()), 0, nullptr);
  ExitThread(4);
}

const std::map<std::string, void (*)()> kWays = {
    {"access", write_nowhere},
    {"divide", [] { zero = 100 / zero; }},
    {"overflow", [] { zero = recurse(0); }},
    {"raise", [] { RaiseException(kOwnException, 0, 0, nullptr); }},
    {"abort", [] { std::abort(); }},
    {"raise_abort", [] { std::raise(SIGABRT); }},
    {"throw", [] { throw std::runtime_error("uncaught"); }},
    {"control_c", press_control_c},
    {"late_console", [] { open_console(), Sleep(500), press_control_c(); }},
    {"terminate", [] { TerminateProcess(GetCurrentProcess(), 9); }},
    {"exit_process", [] { ExitProcess(5); }},
    {"exit_thread", [] { ExitThread(4); }},
    {"last_thread", leave_to_another_thread},
    {"busy_exit_process", [] { record_without_end(), ExitProcess(5); }},
    {"busy_access", [] { record_without_end(), write_nowhere(); }},
};

template <LONG kVerdict>
LONG WINAPI filter(EXCEPTION_POINTERS* /*exception*/) {
  say("handler");
  return kVerdict;
}

template <BOOL kTakes>
BOOL WINAPI on_console(DWORD /*event*/) {
  say("handler");
  if constexpr (kTakes != 0) taking_thread = OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId());
  return kTakes;
}

const std::map<std::string, void (*)()> kHandlers = {
    {"", [] {}},
    {"filter", [] { SetUnhandledExceptionFilter(filter<EXCEPTION_EXECUTE_HANDLER>); }},
    {"resuming_filter", [] { SetUnhandledExceptionFilter(filter<EXCEPTION_CONTINUE_EXECUTION>); }},
    {"terminating_filter",
     [] {
       SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* /*exception*/) -> LONG {
         say("handler");
         return TerminateProcess(GetCurrentProcess(), 9);
       });
     }},
    {"abort_handler", [] { std::signal(SIGABRT, [](int /*signal*/) { say("handler"); }); }},
    {"console_handler", [] { SetConsoleCtrlHandler(on_console<FALSE>, TRUE); }},
    {"taking_console_handler", [] { SetConsoleCtrlHandler(on_console<TRUE>, TRUE); }},
};

// These are set during the recording. The first is like that of Microsoft's runtime, which calls no earlier filter.
const std::map<std::string, void (*)()> kLateHandlers = {
    {"late_filter", [] { SetUnhandledExceptionFilter(filter<EXCEPTION_EXECUTE_HANDLER>); }},
    {"late_chaining_filter",
     [] {
       static const LPTOP_LEVEL_EXCEPTION_FILTER earlier =
           SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* exception) -> LONG {
             say("handler");
             return earlier != nullptr ? earlier(exception) : EXCEPTION_CONTINUE_SEARCH;
           });
     }},
};

}  // namespace

int end_by(const std::string& way, const std::string& handlers) {
  if (way == "control_c") open_console();
  const bool late = kLateHandlers.count(handlers) != 0;
  if (!late) kHandlers.at(handlers)();
  work_on_threads(4, 5000);
  if (late) kLateHandlers.at(handlers)();
  {
    TRACE_SCOPE("doomed");
    kWays.at(way)();
  }
  return 0;
}
