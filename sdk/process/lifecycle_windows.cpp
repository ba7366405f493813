// The library has no DllMain, since it may be linked into a program or into someone else's DLL. The loader calls a TLS
// callback in either, and the C runtime an early initialiser.
#include <cstdlib>

#include "collectors/common/tasks.hpp"
#include "collectors/unwind/pe_modules.hpp"
#include "formats/signals.hpp"
#include "platform/large_stack.hpp"
#include "platform/process.hpp"
#include "platform/windows.hpp"
#include "sdk/process/forks.hpp"
#include "sdk/process/lifecycle.hpp"
#include "sdk/process/signals.hpp"
#include "sdk/session/runtime.hpp"
#include "sdk/settings/metadata.hpp"

extern "C" IMAGE_DOS_HEADER __ImageBase;  // NOLINT(readability-identifier-naming): the linker's name for this module

namespace tacho {
namespace {

constinit std::atomic<bool> pinned = false;
constinit std::atomic<DWORD> name_slot = TLS_OUT_OF_INDEXES;
constinit std::atomic<DWORD> exit_slot = FLS_OUT_OF_INDEXES;

bool is_in_dll() { return static_cast<void*>(GetModuleHandleW(nullptr)) != &__ImageBase; }

// Stores the calling thread's name, and returns the memory that the caller must free, or null.
void* exchange_name(void* stored) {
  if (name_slot == TLS_OUT_OF_INDEXES) return stored;
  void* old = TlsGetValue(name_slot);
  return old == stored ? nullptr : (TlsSetValue(name_slot, stored) != 0 ? old : stored);
}

void free_name(void* stored) {
  if (stored != nullptr) HeapFree(GetProcessHeap(), 0, stored);
}

void finish_at_exit() {
  const EntryGuard guard;
  // A console control event ends the process without unwinding anything.
  if (Session* session = other_threads_are_gone() ? retain_session_in_handler() : nullptr) {
    if (session->crash.is_of_this_thread()) finish_before_death(*session);
    session->release();
  }
  // If another thread has crashed, wait: without Tacho, the crash would have ended the process before this exit.
  await_death();
  stop_recording("", guard.blocked());
  await_death();
}

// This is the first function that the module gives to atexit(), so it runs after all the module's destructors.
void on_unload() {
  if (pinned) return finish_at_exit();
  if (!is_in_dll() || other_threads_are_gone()) return;
  const SignalsBlocked blocked;
  free_name(exchange_name(nullptr));
  if (const DWORD slot = name_slot.exchange(TLS_OUT_OF_INDEXES); slot != TLS_OUT_OF_INDEXES) TlsFree(slot);
  process_metadata.from_program.clear();
}

// Wine calls no TLS callback of a program at ExitProcess(), but it does free the calling fiber's local storage.
void watch_for_exit() {
  if (exit_slot != FLS_OUT_OF_INDEXES) FlsSetValue(exit_slot, &exit_slot);
}

void WINAPI on_fiber_end(void* /*value*/) {
  if (pinned && other_threads_are_gone()) finish_at_exit();
}

void on_load() {
  prepare_waiting();
  const EntryGuard guard;
  if (is_under_wine() && !is_in_dll()) exit_slot = FlsAlloc(on_fiber_end);
  watch_for_exit();
  program_name();
  std::atexit(on_unload);
  if (!Settings::wanted_by_environment()) return;
  on_large_stack([] {
    note_working_directory();
    // Pin the library now: if the first event came in a plugin's destructor, it would be too late to stop the unload.
    prepare_process();
  });
}

void on_thread_exit() {
  end_thread();
  const EntryGuard guard;
  free_name(exchange_name(nullptr));
  if (!pinned) return;
  note_ending_thread();
  if (guard.nested()) return;
  // The program's handler has dealt with a console event on this thread. Closing the console is fatal regardless.
  visit_and_release(retain_session_in_handler(), [](Session& session) {
    if (session.crash.signal() != kSigHup) session.crash.clear();
  });
}

void NTAPI on_loader_event(void* /*module*/, DWORD event, void* /*reserved*/) {
  if (event == DLL_THREAD_ATTACH) watch_for_exit();
  if (event == DLL_THREAD_DETACH) on_thread_exit();
  // ExitProcess() runs a DLL's destructors, which come after this, but not a program's.
  if (event == DLL_PROCESS_DETACH && pinned && !is_in_dll()) finish_at_exit();
}

// A DLL is notified of the exit only after the writer has been killed, too late to collect the kernel's last events. So
// this registers a flush with the program's exit(), if the program uses one of the system's C runtimes.
void flush_before_exit() {
  const auto flush = [] {
    if (!other_threads_are_gone()) tacho_flush();
  };
  for (const auto& [runtime, function] :
       {std::pair(L"ucrtbase.dll", "_crt_atexit"), std::pair(L"msvcrt.dll", "atexit")}) {
    SystemFunction<int(void (*)())> at_exit{runtime, function};
    if (at_exit.get() != nullptr) at_exit.get()(flush);
  }
}

}  // namespace

void watch_forks() {}

void prepare_process() {
  // These calls look functions up by name, which must not happen later under one of Tacho's locks. They come before the
  // test of `pinned`, since a thread that loses that race may be the first to need them.
  own_name();
  path_outside_emulator(".");
  is_in_dll_main();
  if (pinned.exchange(true)) return;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&__ImageBase), &module);
  watch_modules();
  if (is_in_dll()) flush_before_exit();
}

void recording_started(bool /*with_thread*/) {}

// The loader calls on_loader_event() for every thread.
void call_at_thread_exit() {}

// A name is stored as its size and then its bytes.
std::string_view own_given_name() {
  const auto* stored = name_slot == TLS_OUT_OF_INDEXES ? nullptr : static_cast<std::size_t*>(TlsGetValue(name_slot));
  return stored == nullptr ? "" : std::string_view(reinterpret_cast<const char*>(stored + 1), *stored);
}

void set_own_given_name(std::string_view name) {
  if (DWORD none = TLS_OUT_OF_INDEXES; name_slot == none) {
    if (const DWORD slot = TlsAlloc(); !name_slot.compare_exchange_strong(none, slot)) TlsFree(slot);
  }
  auto* stored = static_cast<std::size_t*>(HeapAlloc(GetProcessHeap(), 0, sizeof(std::size_t) + name.size()));
  if (stored == nullptr) return;
  *stored = name.copy(reinterpret_cast<char*>(stored + 1), name.size());
  free_name(exchange_name(stored));
}

}  // namespace tacho

// The linker sorts these sections by name: the initialiser comes before any constructor, and the callback after those
// that destroy thread-local variables.
#ifdef _MSC_VER
#pragma section(".CRT$XCB", read)
#pragma section(".CRT$XLY", read)
#pragma comment(linker, "/include:_tls_used")
#pragma comment(linker, "/include:tacho_on_load")
#pragma comment(linker, "/include:tacho_on_loader_event")
#pragma comment(lib, "advapi32")
#define TACHO_IN_SECTION(name) __declspec(allocate(name))
#else
#define TACHO_IN_SECTION(name) __attribute__((section(name), used))
#endif

extern "C" {
TACHO_IN_SECTION(".CRT$XCB") extern void (*const tacho_on_load)() = tacho::on_load;
TACHO_IN_SECTION(".CRT$XLY") extern const PIMAGE_TLS_CALLBACK tacho_on_loader_event = tacho::on_loader_event;
}
