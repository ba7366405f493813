// xperf's kernel flags and groups, each with its nearest source on Linux.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string_view>

namespace tacho {

// The sources that need no tracepoint, as bits.
enum Builtin : std::uint32_t {
  kSwitches = 1,
  kThreadLife = 2,
  kModules = 4,
  kCpuSamples = 8,
  kMajorFaults = 16,
  kTopology = 32,
  kMachineMemory = 64,
  kProcessMemory = 128,
  kOtherStats = 256,
  kAllStats = kMachineMemory | kProcessMemory | kOtherStats,
};

struct KernelFlag {
  std::string_view name;
  std::string_view meaning;           // what it records here, or why nothing does
  std::string_view tracepoints = {};  // patterns, with a space between
  std::uint32_t builtin = 0;

  [[nodiscard]] constexpr bool has_source() const { return builtin != 0 || !tracepoints.empty(); }
};

struct KernelGroup {
  std::string_view name;
  std::string_view flags;  // joined by +
};

constexpr std::size_t kFlagCount = 52;
using FlagSet = std::bitset<kFlagCount>;  // by the index in kernel_flags()

std::span<const KernelFlag, kFlagCount> kernel_flags();
std::span<const KernelGroup> kernel_groups();

// The flag or the group's flags; none if the name is neither. Letter case does not matter.
FlagSet flags_named(std::string_view name);

}  // namespace tacho
