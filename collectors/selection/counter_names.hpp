// The counters that count: and sample: know by name, and their codes on each model of CPU.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tacho {

// A total that the OS keeps for every thread, and that needs no permission to read.
enum class ThreadTotal : std::uint8_t { none, cpu_time, faults, minor_faults, major_faults, switches };

struct NamedCounter {
  // For `by_model`, `code` is a ModelEvent. Otherwise it is the config of that type of perf event.
  enum class Kind : std::uint8_t { hardware, cache, software, by_model };

  std::string_view name;
  std::string_view other_names;  // perf's and WPR's, with a space between
  Kind kind;
  std::uint32_t code;
  std::uint32_t period;  // of sample:NAME
  std::string_view meaning;
  ThreadTotal total = ThreadTotal::none;

  [[nodiscard]] constexpr bool needs_pmu() const { return kind != Kind::software; }
  [[nodiscard]] constexpr bool is_time() const { return total == ThreadTotal::cpu_time; }  // in nanoseconds
};

std::span<const NamedCounter> named_counters();

// By any of its names, whatever their letter case, hyphens and underscores. Returns null if there is none.
const NamedCounter* find_counter(std::string_view name);

struct CpuModel {
  enum class Vendor : std::uint8_t { other, intel, amd };

  Vendor vendor = Vendor::other;
  std::uint32_t family = 0;
  std::uint32_t model = 0;

  // From CPUID: the vendor's text in leaf 0, and EAX of leaf 1.
  static CpuModel from_cpuid(std::string_view vendor, std::uint32_t signature);
};

// The kinds of core in a hybrid CPU. All cores of any other CPU are `main`.
enum class CoreKind : std::uint8_t { main, efficient, low_power };

enum class ModelEvent : std::uint8_t { split_lock, split_load, lock_load };

// The unit mask times 256 plus the event select. Returns nothing unless the vendor lists the event for this very model.
std::optional<std::uint16_t> code_on(const CpuModel& cpu, CoreKind core, ModelEvent event);

}  // namespace tacho
