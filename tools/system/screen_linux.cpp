#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "tools/system/host.hpp"
#include "tools/system/screen.hpp"

namespace tacho {
namespace {

std::optional<termios> earlier_mode;
volatile std::sig_atomic_t must_stop = 0;

void note_signal(int number) {
  if (number != SIGWINCH) must_stop = 1;
}

}  // namespace

Screen::Screen() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH}) std::signal(number, note_signal);
  if (termios mode{}; tcgetattr(kStandardInput, &mode) == 0) {
    earlier_mode = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VSUSP] = _POSIX_VDISABLE;  // the shell would get the terminal in this state
    tcsetattr(kStandardInput, TCSANOW, &mode);
  }
  write_all(kStandardOutput, kEnterScreen);
}

Screen::~Screen() {
  write_all(kStandardOutput, kLeaveScreen);
  if (earlier_mode) tcsetattr(kStandardInput, TCSANOW, &*earlier_mode);
}

std::size_t Screen::lines() {
  constexpr std::size_t kUsual = 24;
  winsize size{};
  return ioctl(kStandardOutput, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : kUsual;
}

bool Screen::wait(Nanos duration) {
  pollfd keys{earlier_mode ? kStandardInput : -1, POLLIN, 0};
  const timespec timeout{duration / kSecond, duration % kSecond};
  char key = 0;
  if (must_stop == 0 && ppoll(&keys, 1, &timeout, nullptr) > 0 && read(kStandardInput, &key, 1) != 1) return false;
  return must_stop == 0 && key != 'q' && key != 'Q';
}

}  // namespace tacho
