#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "platform/clock.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

std::int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

#if defined(__x86_64__)
constexpr std::string_view kClockSource = "tsc";
bool counter_is_invariant() {
  std::array<unsigned, 4> registers{};
  auto& [eax, ebx, ecx, edx] = registers;
  return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & (1U << 8)) != 0;
}
#else
constexpr std::string_view kClockSource = "arch_sys_counter";
bool counter_is_invariant() { return true; }
#endif

// The kernel takes a counter off this list when it finds that it drifts or differs between CPUs.
bool kernel_offers_counter() {
  std::array<char, 256> buffer{};
  const long file = syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/clocksource/clocksource0/available_clocksource",
                            O_RDONLY | O_CLOEXEC);
  const long size = file < 0 ? 0 : syscall(SYS_read, file, buffer.data(), buffer.size());
  if (file >= 0) syscall(SYS_close, file);
  if (size <= 0) return true;
  for (std::string_view sources(buffer.data(), static_cast<std::size_t>(size)); !sources.empty();) {
    const std::string_view source = take_until(sources, " \n");
    if (source == kClockSource || source == "tsc-early") return true;
  }
  return false;
}

}  // namespace

std::int64_t monotonic_now() { return read_clock(CLOCK_MONOTONIC); }
std::int64_t wall_now() { return read_clock(CLOCK_REALTIME); }
std::int64_t thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

bool counter_readable() {
  int mode = PR_TSC_ENABLE;
  prctl(PR_GET_TSC, &mode);
  return mode == PR_TSC_ENABLE;
}

std::string_view counter_distrust() {
  if (!counter_readable()) return "this process may not read the TSC";
  if (!counter_is_invariant()) return "the CPU does not report an invariant TSC";
  if (!kernel_offers_counter()) return "the kernel does not trust the CPU's counter";
  return {};
}

}  // namespace tacho
