#include "collectors/common/tasks.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

// GetThreadDescription() would use the heap, which a crashed thread may have locked.
ThreadName description_of(HANDLE thread) {
  static constinit SystemFunction<LONG WINAPI(HANDLE, ULONG, void*, ULONG, ULONG*)> query{L"ntdll.dll",
                                                                                          "NtQueryInformationThread"};
  constexpr ULONG kThreadNameInformation = 38;
  struct {
    USHORT bytes;
    USHORT capacity;
    const wchar_t* text;
    std::array<wchar_t, 512> room;
  } description{};
  if (query.get() == nullptr ||
      query.get()(thread, kThreadNameInformation, &description, sizeof description, nullptr) < 0)
    return {};
  std::array<char, 15> room{};
  return ThreadName::of(to_utf8({description.text, description.bytes / sizeof(wchar_t)}, room));
}

}  // namespace

bool has_ended(std::uint32_t tid) {
  const File thread = own_handle(OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid));
  if (!thread) return GetLastError() == ERROR_INVALID_PARAMETER;
  return GetProcessIdOfThread(handle_of(thread)) != GetCurrentProcessId() ||
         WaitForSingleObject(handle_of(thread), 0) == WAIT_OBJECT_0;
}

ThreadName own_name() { return description_of(GetCurrentThread()); }

ThreadName NameLookup::find(std::uint32_t tid) {
  const File thread = own_handle(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid));
  const bool is_ours = thread && GetProcessIdOfThread(handle_of(thread)) == GetCurrentProcessId();
  return is_ours ? description_of(handle_of(thread)) : ThreadName();
}

}  // namespace tacho
