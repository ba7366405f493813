// A process can observe three ways of dying: an unhandled exception, abort(), and a console control event. Each gets a
// crash note and is passed on to the program's own handler. It counts as fatal only if that does not recover.
#include <csignal>
#include <cstdlib>

#include "formats/signals.hpp"
#include "platform/windows.hpp"
#include "sdk/process/abort_caller.hpp"
#include "sdk/process/forks.hpp"
#include "sdk/process/signals.hpp"

namespace tacho {
namespace {

using AbortHandler = void (*)(int);

constexpr std::size_t kStackNeeded = 128 << 10;
constexpr DWORD kHelperTimeout = 4000;

// A filter of ours passes each exception on to the one that it replaced.
struct ExceptionFilter {
  std::atomic<bool> installed = false;
  std::atomic<LPTOP_LEVEL_EXCEPTION_FILTER> earlier = nullptr;
};

constinit std::array<ExceptionFilter, 2> filters;
constinit void* first_chance_handler = nullptr;
constinit bool has_abort_handler = false;
constinit std::atomic<AbortHandler> earlier_abort_handler = nullptr;

void note(const Fault& fault, Finality finality) {
  // A fault inside the library may happen while it holds any of its locks.
  const EntryGuard guard;
  Session* session = guard.nested() && finality != Finality::fatal ? nullptr : retain_session_in_handler();
  if (session == nullptr) return;
  if (finality == Finality::fatal) {
    announce_death(fault.tid);
    session->crash.write(fault, finality);
    return finish_before_death(*session);
  }
  visit_and_release(session, [&](Session& visited) { visited.crash.write(fault, finality); });
}

// After an overflow the stack has a page or two left, so another thread does the work.
void note_on_enough_stack(const Fault& fault, Finality finality) {
  struct Job {
    Fault fault;
    Finality finality;
    std::atomic<bool> taken;
  };
  void* room = stack_left() < kStackNeeded ? VirtualAlloc(nullptr, sizeof(Job), MEM_COMMIT, PAGE_READWRITE) : nullptr;
  if (room == nullptr) return note(fault, finality);
  Job* job = new (room) Job{fault, finality, false};
  const auto help = [](void* erased) -> DWORD {
    Job& own = *static_cast<Job*>(erased);
    if (!own.taken.exchange(true)) note(own.fault, own.finality);
    return 0;
  };
  const File thread = own_handle(CreateThread(nullptr, 4 * kStackNeeded, help, job, 0, nullptr));
  if (!thread || WaitForSingleObject(handle_of(thread), kHelperTimeout) == WAIT_OBJECT_0) {
    VirtualFree(room, 0, MEM_RELEASE);
  } else {
    // The helper thread may be waiting for the loader's lock. Cancel the job, but do not free it under that thread.
    job->taken = true;
  }
}

void withdraw_note() {
  const EntryGuard guard;
  if (!guard.nested()) visit_and_release(retain_session_in_handler(), [](Session& session) { session.crash.clear(); });
}

// If the handler jumps out, the thread's next event takes the slow path, and withdraws the note.
void note_for_handler(const Fault& fault) {
  note_on_enough_stack(fault, Finality::undecided);
  if (current_lane->thread != nullptr) current_lane->window = 0;
}

Fault fault_of(const EXCEPTION_POINTERS& exception) {
  const EXCEPTION_RECORD& record = *exception.ExceptionRecord;
  Fault fault{kSigAbrt, static_cast<int>(record.ExceptionCode), {}, current_tid(), exception.ContextRecord};
  for (const ExceptionKind& kind : kExceptionKinds) {
    if (kind.code == record.ExceptionCode) fault.signal = kind.signal;
  }
  if ((record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION || record.ExceptionCode == EXCEPTION_IN_PAGE_ERROR) &&
      record.NumberParameters >= 2) {
    fault.address = record.ExceptionInformation[1];
  }
  return fault;
}

LONG on_exception(LPTOP_LEVEL_EXCEPTION_FILTER earlier, EXCEPTION_POINTERS* exception) {
  const Fault fault = fault_of(*exception);
  LONG verdict = EXCEPTION_CONTINUE_SEARCH;
  if (earlier != nullptr) {
    const InHandler handler;
    note_for_handler(fault);
    verdict = earlier(exception);
  }
  if (verdict == EXCEPTION_CONTINUE_EXECUTION) {
    withdraw_note();
  } else {
    note_on_enough_stack(fault, Finality::fatal);
  }
  return verdict;
}

LONG WINAPI first_filter(EXCEPTION_POINTERS* exception) { return on_exception(filters[0].earlier, exception); }

// A crash reporter that puts its own filter back on top takes this one for its predecessor, and so calls it again.
LONG WINAPI second_filter(EXCEPTION_POINTERS* exception) {
  static constinit std::atomic<const EXCEPTION_RECORD*> in_progress = nullptr;
  if (in_progress.exchange(exception->ExceptionRecord) == exception->ExceptionRecord) return first_filter(exception);
  auto* const earlier = filters[1].earlier.load();
  const LONG verdict = earlier == first_filter ? first_filter(exception) : on_exception(earlier, exception);
  in_progress = nullptr;
  return verdict;
}

constexpr std::array<LPTOP_LEVEL_EXCEPTION_FILTER, 2> kFilterFunctions = {first_filter, second_filter};

// A filter that is set later need not call the one that it replaced. Microsoft's runtime does not, and it sets its own
// after the constructors of the DLLs that a program links. So at the first fault, a second filter goes on top. A C++
// exception is no fault: if nothing catches it, that runtime calls abort().
LONG WINAPI on_first_chance(EXCEPTION_POINTERS* exception) {
  if (fault_of(*exception).signal != kSigAbrt && !filters[1].installed.exchange(true))
    filters[1].earlier = SetUnhandledExceptionFilter(second_filter);
  return EXCEPTION_CONTINUE_SEARCH;
}

// The C runtime has restored the default action. After the handler, abort() ends the process with no further callback,
// and with an exit code of its own.
void on_abort(int number) {
  CONTEXT context;
  RtlCaptureContext(&context);
  const Fault fault{kSigAbrt, 0, {}, current_tid(), &context};
  const AbortHandler earlier = earlier_abort_handler;
  if (earlier != SIG_DFL) {
    const InHandler handler;
    note_for_handler(fault);
    earlier(number);
  }
  if (is_inside_abort()) return note_on_enough_stack(fault, Finality::fatal);
  if (earlier == SIG_DFL) {
    note_on_enough_stack(fault, Finality::fatal);
    std::raise(SIGABRT);
  }
  withdraw_note();
  if (const AbortHandler next = std::signal(SIGABRT, on_abort); next != on_abort) earlier_abort_handler = next;
}

// Windows runs this on a new thread, followed by the program's earlier handlers. If none handles the event, that thread
// ends the process, which makes the note final. Otherwise the thread ends, which withdraws the note.
BOOL WINAPI on_console_event(DWORD event) {
  constexpr std::array<SignalNumber, 3> kSignals = {kSigInt, kSigQuit, kSigHup};
  static_assert(CTRL_C_EVENT == 0 && CTRL_BREAK_EVENT == 1 && CTRL_CLOSE_EVENT == 2);
  // The other events are logoff and shutdown, which only services get and which need not end the process.
  if (event < kSignals.size()) note({kSignals[event], 0, {}, current_tid(), nullptr}, Finality::undecided);
  tacho_flush();
  return FALSE;
}

}  // namespace

void install_signal_handlers() {
  if (!filters[0].installed.exchange(true)) filters[0].earlier = SetUnhandledExceptionFilter(kFilterFunctions[0]);
  if (first_chance_handler == nullptr) first_chance_handler = AddVectoredExceptionHandler(0, on_first_chance);
  if (!has_abort_handler) {
    const AbortHandler earlier = std::signal(SIGABRT, on_abort);
    has_abort_handler = earlier != SIG_IGN && earlier != SIG_ERR;
    if (has_abort_handler) earlier_abort_handler = earlier;
    if (earlier == SIG_IGN) std::signal(SIGABRT, SIG_IGN);
  }
  add_console_handler(on_console_event);
}

// A handler can be read only by replacing it.
void remove_signal_handlers() {
  if (other_threads_are_gone()) return;
  if (first_chance_handler != nullptr) RemoveVectoredExceptionHandler(std::exchange(first_chance_handler, nullptr));
  for (std::size_t index = filters.size(); index-- > 0;) {
    if (!filters[index].installed) continue;
    auto* const current = SetUnhandledExceptionFilter(filters[index].earlier);
    filters[index].installed = current != kFilterFunctions[index];
    if (filters[index].installed) SetUnhandledExceptionFilter(current);
  }
  if (has_abort_handler) {
    const AbortHandler current = std::signal(SIGABRT, earlier_abort_handler);
    has_abort_handler = current != on_abort && current != SIG_DFL;
    if (current != on_abort) std::signal(SIGABRT, current);
  }
}

}  // namespace tacho
