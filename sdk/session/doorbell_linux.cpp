// The doorbell is a signal sent to the writer alone, which blocks it and reads it. No handler is involved, and the
// number is one that libc keeps for itself, so the program cannot be waiting for it. A futex cannot be waited for
// together with descriptors, and an eventfd would have to be in the program's table.
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "collectors/collector_table.hpp"
#include "platform/sync.hpp"
#include "sdk/session/doorbell.hpp"

namespace tacho {
namespace {

constexpr int kWakeSignal = 32;
constexpr std::uint64_t kWakeSignalSet = 1ULL << (kWakeSignal - 1);

void wait_for_signal(Nanos timeout) {
  const timespec limit = as_timespec(timeout);
  syscall(SYS_rt_sigtimedwait, &kWakeSignalSet, nullptr, &limit, sizeof kWakeSignalSet);
}

}  // namespace

void Doorbell::install(bool own_descriptors) {
  if (syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kWakeSignalSet, nullptr, sizeof kWakeSignalSet) != 0) return;
  if (own_descriptors)
    file_ = File(static_cast<int>(syscall(SYS_signalfd4, -1, &kWakeSignalSet, sizeof kWakeSignalSet, SFD_CLOEXEC)));
  pid_ = getpid();
  tid_ = current_tid();
}

void Doorbell::uninstall() {
  rung_ = true;
  tid_ = 0;
  file_ = {};
}

void Doorbell::wait(Nanos timeout, std::span<const int> descriptors) {
  if (!file_) {
    wait_for_signal(rung_ ? 0 : std::min(timeout, descriptors.empty() ? timeout : 10 * kMillisecond));
  } else {
    std::array<pollfd, kMaxCollectors + 1> polled{};
    polled[0] = {file_.descriptor(), POLLIN, 0};
    std::ranges::transform(descriptors, polled.begin() + 1, [](int descriptor) {
      return pollfd{descriptor, POLLIN, 0};
    });
    timespec limit = as_timespec(rung_ ? 0 : timeout);
    if (syscall(SYS_ppoll, polled.data(), descriptors.size() + 1, &limit, nullptr, 0) < 0 && errno != EINTR) {
      wait_for_signal(std::min(timeout, 10 * kMillisecond));
    }
    if (polled[0].revents != 0) wait_for_signal(0);
  }
  rung_ = false;
}

void Doorbell::ring() {
  if (rung_ || rung_.exchange(true)) return;
  if (const std::uint32_t tid = tid_; tid != 0) syscall(SYS_tgkill, pid_, tid, kWakeSignal);
}

}  // namespace tacho
