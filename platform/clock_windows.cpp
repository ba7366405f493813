#include <intrin.h>

#include "platform/clock.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

constexpr std::int64_t kNanosPerSecond = 1'000'000'000;
constexpr std::int64_t kNanosPerFileTick = 100;

std::int64_t performance_frequency() {
  LARGE_INTEGER frequency;
  QueryPerformanceFrequency(&frequency);
  return frequency.QuadPart;
}

std::int64_t file_ticks(FILETIME time) { return std::int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime; }

bool counter_is_invariant() {
  std::array<int, 4> registers{};
  __cpuid(registers.data(), static_cast<int>(0x80000000));
  if (static_cast<unsigned>(registers[0]) < 0x80000007) return false;
  __cpuid(registers.data(), static_cast<int>(0x80000007));
  return (registers[3] & (1 << 8)) != 0;
}

// Windows falls back on the ACPI timer or the HPET, which have these rates, when the TSC differs between CPUs.
bool system_uses_counter() { return performance_frequency() != 3'579'545 && performance_frequency() != 14'318'180; }

// Nanoseconds per tick, measured once, so that every reading of a thread's cycles has the same scale.
double nanos_per_tick() {
  static constinit std::atomic<double> known = 0;
  if (known == 0) {
    // Reads both clocks, and tries again if an interrupt came between the readings.
    const auto read_both = [] {
      for (int tries = 0;; ++tries) {
        const std::int64_t time = monotonic_now();
        const std::uint64_t ticks = read_counter_in_order();
        if (monotonic_now() - time < 1000 || tries == 20) return std::pair(time, ticks);
      }
    };
    const auto first = read_both();
    auto last = first;
    while (last.first - first.first < 1'000'000) last = read_both();
    double none = 0;
    known.compare_exchange_strong(
        none, static_cast<double>(last.first - first.first) / static_cast<double>(last.second - first.second));
  }
  return known;
}

}  // namespace

std::int64_t monotonic_now() {
  LARGE_INTEGER counter;
  QueryPerformanceCounter(&counter);
  const std::int64_t count = counter.QuadPart;
  const std::int64_t frequency = performance_frequency();
  // The usual rate needs no division.
  if (frequency == kNanosPerSecond / kNanosPerFileTick) return count * kNanosPerFileTick;
  return count / frequency * kNanosPerSecond + count % frequency * kNanosPerSecond / frequency;
}

std::int64_t wall_now() {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return nanos_since_1970(file_ticks(now));
}

std::int64_t thread_cpu_time() {
  // A thread's cycles are counted with the TSC. Its times move only with the timer's tick, of up to 15.6 ms.
  const DWORD error = GetLastError();
  if (ULONG64 cycles = 0; counter_distrust().empty() && QueryThreadCycleTime(GetCurrentThread(), &cycles) != 0) {
    return static_cast<std::int64_t>(static_cast<double>(cycles) * nanos_per_tick());
  }
  std::array<FILETIME, 4> times{};
  auto& [created, ended, kernel, user] = times;
  GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user);
  SetLastError(error);
  return (file_ticks(kernel) + file_ticks(user)) * kNanosPerFileTick;
}

bool counter_readable() { return true; }

std::string_view counter_distrust() {
  // In a virtual machine, CPUID is expensive.
  static constinit std::atomic<const char*> known = nullptr;
  if (known == nullptr) {
    const char* if_invariant = system_uses_counter() ? "" : "Windows does not trust the CPU's counter";
    known = counter_is_invariant() ? if_invariant : "the CPU does not report an invariant TSC";
  }
  return known.load();
}

}  // namespace tacho
