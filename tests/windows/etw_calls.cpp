// Makes those of the collector's calls of Windows that need no ETW, and so work under Wine too. It prints what is
// wrong.
#include <bit>
#include <cstdio>
#include <thread>

#include "collectors/etw/consumer_windows.hpp"

namespace {

int failures = 0;

void expect(bool holds, const char* what) {
  if (!holds) std::printf("not so: %s\n", what);
  failures += holds ? 0 : 1;
}

bool is_impersonating() {
  HANDLE token = nullptr;
  return OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, TRUE, &token) != 0 && CloseHandle(token) != 0;
}

// A process that has ended, and whose pid is not free yet.
tacho::etw::ProcessIdentity dead_child() {
  std::array<wchar_t, 16> line = {L"cmd /c exit"};
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  expect(CreateProcessW(nullptr, line.data(), nullptr, nullptr, FALSE, 0, nullptr, nullptr, &startup, &child) != 0,
         "a child starts");
  WaitForSingleObject(child.hProcess, INFINITE);
  std::array<FILETIME, 4> times{};
  GetProcessTimes(child.hProcess, times.data(), &times[1], &times[2], &times[3]);
  return {child.dwProcessId, std::bit_cast<std::uint64_t>(times[0])};
}

void check_record() {
  std::array<std::uint32_t, 4> stack = {0, 0, 0x11, 0x12};  // after an id of 8 bytes
  std::array<EVENT_HEADER_EXTENDED_DATA_ITEM, 3> items{};
  const auto set = [](EVENT_HEADER_EXTENDED_DATA_ITEM& item, USHORT type, const void* data, USHORT size) {
    item.ExtType = type;
    item.DataPtr = reinterpret_cast<ULONGLONG>(data);
    item.DataSize = size;
  };
  set(items[0], 11, "schema", 6);
  set(items[1], 12, "traits", 6);
  set(items[2], EVENT_HEADER_EXT_TYPE_STACK_TRACE32, stack.data(), sizeof stack);
  EVENT_RECORD record{};
  record.EventHeader.Flags = EVENT_HEADER_FLAG_PROCESSOR_INDEX | EVENT_HEADER_FLAG_32_BIT_HEADER;
  record.BufferContext.ProcessorIndex = 300;
  record.ExtendedData = items.data();
  record.ExtendedDataCount = 3;

  const tacho::etw::EtwEvent event = tacho::etw::event_of(record);
  expect(event.header.cpu == 300 && event.header.pointer_size() == 4, "a record gives its CPU and its pointers' size");
  expect(tacho::as_text(event.schema) == "schema" && tacho::as_text(event.traits) == "traits", "and its metadata");
  expect(event.frame_size == 4 && event.stack.size() == 8 && event.stack[0] == 0x11, "and its stack");
}

}  // namespace

int main() {
  tacho::etw::Api& api = tacho::etw::native_api();
  const tacho::etw::ProcessIdentity self = api.self();
  expect(self.pid == GetCurrentProcessId() && self.born != 0, "it knows itself");
  expect(api.may_be_alive(self), "it is alive");
  expect(!api.may_be_alive({self.pid, self.born - 1}), "an earlier owner of its pid is dead");
  expect(!api.may_be_alive({0x7ffffff0, 1}), "an unused pid is dead");
  expect(!api.may_be_alive(dead_child()), "a child that has ended is dead");

  expect(api.process_of(GetCurrentThreadId()) == self.pid, "its thread is its own");
  DWORD ended = 0;
  std::thread([&] { ended = GetCurrentThreadId(); }).join();
  expect(api.process_of(ended) != self.pid, "a thread that has ended is not");

  const tacho::Nanos before = api.now();
  LARGE_INTEGER count;
  QueryPerformanceCounter(&count);
  const tacho::Nanos time = tacho::etw::nanos_of(count.QuadPart, api.ticks_per_second());
  expect(before <= time && time <= api.now(), "ETW's ticks are on the trace's clock");
  expect(!api.under_loader_lock(), "main() is outside DllMain");

  expect(api.set_groups(0, {}) != tacho::etw::kSuccess, "no session has the handle 0");
  expect(!is_impersonating(), "the thread has no token after a privileged call");
  ImpersonateSelf(SecurityImpersonation);
  api.set_groups(0, {});
  expect(is_impersonating(), "a thread that has one keeps it");

  check_record();
  return failures;
}
