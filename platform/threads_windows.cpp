// Tacho's threads are recognised by their descriptions, so that copies of the library in one process know each other's.
#include "platform/windows.hpp"

// Must come after <windows.h>.
#include <winternl.h>
#include "platform/file.hpp"

namespace tacho {
namespace {

constinit SystemFunction<HRESULT WINAPI(HANDLE, const wchar_t*)> set_description{L"kernelbase.dll",
                                                                                 "SetThreadDescription"};
constinit SystemFunction<LONG NTAPI(HANDLE, ULONG, void*, ULONG, ULONG*)> query{L"ntdll.dll",
                                                                                "NtQueryInformationThread"};
constinit SystemFunction<LONG NTAPI(HANDLE, HANDLE, ACCESS_MASK, ULONG, ULONG, HANDLE*)> next_thread{L"ntdll.dll",
                                                                                                     "NtGetNextThread"};

constinit std::atomic<HANDLE> last_to_end = nullptr;  // one of the program's threads; closed by the next

constexpr LONG kNoMoreEntries = static_cast<LONG>(0x8000001a);

// Indexed by OwnThread.
constexpr std::array<std::wstring_view, 2> kDescriptions = {L"tacho-writer", L"tacho-etw"};

// GetThreadDescription() would use the heap.
bool belongs_to_tacho(HANDLE thread) {
  constexpr ULONG kThreadNameInformation = 38;
  struct {
    UNICODE_STRING name;
    std::array<wchar_t, 16> room;
  } answer{};
  if (query.get()(thread, kThreadNameInformation, &answer, sizeof answer, nullptr) != 0) return false;
  const std::wstring_view name(answer.name.Buffer, answer.name.Length / sizeof(wchar_t));
  return std::ranges::find(kDescriptions, name) != kDescriptions.end();
}

bool has_ended(const File& thread) { return WaitForSingleObject(handle_of(thread), 0) == WAIT_OBJECT_0; }

}  // namespace

bool is_in_dll_main() {
  static constinit SystemFunction<BOOLEAN NTAPI()> in_callout{L"ntdll.dll", "RtlIsThreadWithinLoaderCallout"};
  return !is_under_wine() && in_callout.get() != nullptr && in_callout.get()() != 0;
}

// The program's own default for a stack may be small.
HANDLE start_own_thread(LPTHREAD_START_ROUTINE run, void* argument) {
  return CreateThread(nullptr, 1 << 20, run, argument, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
}

void become(OwnThread role) {
  // Look these up now. Later, a thread that holds the loader's lock may be waiting for this one.
  query.get();
  next_thread.get();
  if (set_description.get() != nullptr)
    set_description.get()(GetCurrentThread(), kDescriptions[static_cast<std::size_t>(role)].data());
}

void note_ending_thread() {
  HANDLE self = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, GetCurrentThreadId());
  if (self == nullptr) return;
  const File unwanted =
      own_handle(query.get() == nullptr || belongs_to_tacho(self) ? self : last_to_end.exchange(self));
}

std::optional<DWORD> status_of_finished_program(File& watched) {
  if (next_thread.get() == nullptr || query.get() == nullptr) return std::nullopt;
  if (watched && !has_ended(watched) && !belongs_to_tacho(handle_of(watched))) return std::nullopt;
  // A new thread comes last in this list, so one that starts another and ends meanwhile does not hide it.
  for (File thread;;) {
    HANDLE next = nullptr;
    const LONG result = next_thread.get()(GetCurrentProcess(), thread ? handle_of(thread) : nullptr,
                                          SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, 0, 0, &next);
    if (result == kNoMoreEntries) break;
    if (result != 0) return std::nullopt;
    thread = own_handle(next);
    if (GetThreadId(next) == GetCurrentThreadId() || has_ended(thread) || belongs_to_tacho(next)) continue;
    watched = std::move(thread);
    return std::nullopt;
  }
  DWORD status = 0;
  if (HANDLE last = last_to_end) GetExitCodeThread(last, &status);
  return status;
}

}  // namespace tacho
