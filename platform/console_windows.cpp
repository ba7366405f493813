#include "platform/clock.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

constinit std::atomic<PHANDLER_ROUTINE> kept_handler = nullptr;
constinit std::atomic<HWND> known_console = nullptr;
constinit std::atomic<std::int64_t> next_console_check = 0;

}  // namespace

void add_console_handler(PHANDLER_ROUTINE handler) {
  if (kept_handler != nullptr) return;
  known_console = GetConsoleWindow();
  kept_handler = handler;
  SetConsoleCtrlHandler(handler, TRUE);
}

void renew_console_handler() {
  constexpr std::int64_t kInterval = 90'000'000;  // asking for the window is a request to another process
  const std::int64_t now = monotonic_now();
  if (kept_handler == nullptr || now < next_console_check) return;
  next_console_check = now + kInterval;
  HWND console = GetConsoleWindow();
  if (known_console.exchange(console) == console || console == nullptr) return;
  SetConsoleCtrlHandler(kept_handler, FALSE);
  SetConsoleCtrlHandler(kept_handler, TRUE);
}

}  // namespace tacho
