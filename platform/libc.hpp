// What differs between the C libraries and the headers that Tacho builds with on Linux: glibc from 2.28, and musl.
#pragma once

#include <csignal>
#include <cstdint>

namespace tacho {

#ifdef __GLIBC__
constexpr bool kHasGlibc = true;
#else
constexpr bool kHasGlibc = false;
#endif

// Linux's numbers that some of those headers lack. A kernel without the feature refuses the call.
constexpr long kCloseRangeCall = 436;  // from Linux 5.9
constexpr unsigned kCloseRangeUnshare = 2;
constexpr int kPopulateRead = 22;  // advice for madvise(), from Linux 5.14
constexpr int kPopulateWrite = 23;
constexpr unsigned kRenameNoReplace = 1;

// For a timer whose signal goes to one thread.
inline sigevent signal_for_thread(int signal, std::uint32_t tid) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
#ifdef sigev_notify_thread_id
  event.sigev_notify_thread_id = static_cast<pid_t>(tid);
#else
  event._sigev_un._tid = static_cast<pid_t>(tid);
#endif
  return event;
}

}  // namespace tacho
