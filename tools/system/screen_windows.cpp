#include "platform/windows.hpp"
#include "tools/system/host.hpp"
#include "tools/system/screen.hpp"

namespace tacho {
namespace {

DWORD earlier_input_mode = 0;
DWORD earlier_output_mode = 0;

}  // namespace

// Without processed input, Ctrl+C comes as a key.
Screen::Screen() {
  GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &earlier_input_mode);
  GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &earlier_output_mode);
  SetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), ENABLE_WINDOW_INPUT);
  SetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), earlier_output_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  write_all(kStandardOutput, kEnterScreen);
}

Screen::~Screen() {
  write_all(kStandardOutput, kLeaveScreen);
  SetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), earlier_input_mode);
  SetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), earlier_output_mode);
}

std::size_t Screen::lines() {
  constexpr std::size_t kUsual = 24;
  CONSOLE_SCREEN_BUFFER_INFO info{};
  if (GetConsoleScreenBufferInfo(GetStdHandle(STD_OUTPUT_HANDLE), &info) == 0) return kUsual;
  return static_cast<std::size_t>(info.srWindow.Bottom) - info.srWindow.Top + 1;
}

bool Screen::wait(Nanos duration) {
  constexpr wchar_t kControlC = 3;
  const auto milliseconds = static_cast<DWORD>(duration / kMillisecond + 1);
  HANDLE keys = GetStdHandle(STD_INPUT_HANDLE);
  INPUT_RECORD input{};
  DWORD count = 0;
  if (!is_terminal(kStandardInput)) {
    Sleep(milliseconds);
  } else if (WaitForSingleObject(keys, milliseconds) == WAIT_OBJECT_0) {
    ReadConsoleInputW(keys, &input, 1, &count);
  }
  const wchar_t key = input.EventType == KEY_EVENT ? input.Event.KeyEvent.uChar.UnicodeChar : 0;
  return key != L'q' && key != L'Q' && key != kControlC;
}

}  // namespace tacho
