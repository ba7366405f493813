// What the files for Windows share. None of it uses the heap.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "platform/text.hpp"

namespace tacho {

class File;

// Sets errno from GetLastError(), and returns false.
bool fail_with_last_error();

// Cut after the last whole character that fits.
std::string_view to_utf8(std::wstring_view text, std::span<char> into);

// A UTF-8 path as the system takes it: absolute, and free of the limit of 260 characters.
class WidePath {
 public:
  // A path that is too long, or is not UTF-8, becomes empty, so that opening it fails.
  explicit WidePath(const char* path);

  [[nodiscard]] const wchar_t* c_str() const { return chars_.data() + start_; }
  // Whether the path is a device, such as a named pipe or NUL.
  [[nodiscard]] bool is_device() const { return std::wstring_view(c_str()).starts_with(L"\\\\.\\"); }
  // The absolute path in UTF-8, in the form that people write.
  [[nodiscard]] Path shown() const;

 private:
  std::array<wchar_t, sizeof(Path)> chars_;
  std::size_t start_;
};

// Converts a FILETIME, which counts steps of 100 ns from 1601.
constexpr std::int64_t nanos_since_1970(std::int64_t file_time) {
  return std::clamp<std::int64_t>(file_time - 116'444'736'000'000'000, 0, INT64_MAX / 100) * 100;
}

// Rounded up, so that a short wait does not become 0.
constexpr DWORD as_milliseconds(std::int64_t nanos) {
  return static_cast<DWORD>(std::clamp<std::int64_t>((nanos + 999'999) / 1'000'000, 0, INFINITE - 1));
}

// How much of the calling thread's stack is unused; 0 on one that the system does not know of.
std::size_t stack_left();

// A function of a system DLL, looked up by name because some systems lack it, or so that programs need no further
// import library. The first get() may wait for the loader's lock.
template <class Signature>
class SystemFunction {
 public:
  constexpr SystemFunction(const wchar_t* module, const char* name) : module_(module), name_(name) {}

  // Null if there is none.
  Signature* get() {
    if (!looked_up_) {
      const HMODULE module = GetModuleHandleW(module_);  // NOLINT(misc-misplaced-const)
      if (module != nullptr) address_ = reinterpret_cast<void*>(GetProcAddress(module, name_));
      looked_up_ = true;
    }
    return reinterpret_cast<Signature*>(address_.load());
  }

 private:
  const wchar_t* module_;
  const char* name_;
  std::atomic<void*> address_ = nullptr;
  std::atomic<bool> looked_up_ = false;  // publishes `address_`
};

// While it lives, SignalsBlocked::was_blocked() holds for what the thread calls.
class InHandler {
 public:
  InHandler();
  InHandler(const InHandler&) = delete;
  InHandler& operator=(const InHandler&) = delete;
  ~InHandler();
};

// Adds the process's one handler of console events. It is never removed: Windows locks the list while a handler runs,
// and one may be waiting for the recording to stop.
void add_console_handler(PHANDLER_ROUTINE handler);
// AllocConsole() and AttachConsole() empty that list. The writer calls this often, to add the handler again.
void renew_console_handler();

bool is_under_wine();

// Always false under Wine, which cannot tell. The first call may wait for the loader.
bool is_in_dll_main();

// Null if the process may have no more threads. It runs only once the loader's lock is free.
HANDLE start_own_thread(LPTHREAD_START_ROUTINE run, void* argument);

// Each of Tacho's threads calls this first. It may wait for the loader.
enum class OwnThread : std::uint8_t { writer, etw };
void become(OwnThread role);

// Each thread calls this as it ends, under the loader's lock.
void note_ending_thread();

// Returns nothing while any of the program's threads is alive, and then the exit code of the last to end. `watched`
// caches a live thread between calls.
std::optional<DWORD> status_of_finished_program(File& watched);

// Finds the functions that locks need, while no lock is held.
void prepare_waiting();

}  // namespace tacho
