// The kernel's event groups and stack events behind each of xperf's flags.
#pragma once

#include <algorithm>

#include "collectors/etw/kernel_events.hpp"
#include "collectors/selection/flags.hpp"

namespace tacho::etw {

// The groups that the collector names itself.
constexpr std::uint32_t kProcessGroup = 0x1;
constexpr std::uint32_t kThreadGroup = 0x2;
constexpr std::uint32_t kImageGroup = 0x4;
constexpr std::uint32_t kSwitchGroup = 0x10;
constexpr std::uint32_t kReadyGroup = 0x800;
constexpr std::uint32_t kProfileGroup = 0x01000000;
constexpr std::uint32_t kNoConfigurationGroup = 0x10000000;
constexpr std::uint32_t kCounterProfileGroup = 0x20000400;

struct WindowsFlag {
  struct Stacks {
    Class event_class = Class::none;
    std::uint8_t first_opcode = 0;
    std::uint8_t last_opcode = 0;
  };

  std::string_view name;
  std::string_view meaning;                  // what it records, or why nothing does
  std::array<std::uint32_t, 2> groups = {};  // its own, and those that its events need
  Stacks stacks = {};                        // the events that stack:NAME is for

  [[nodiscard]] constexpr bool has_source() const { return groups[0] != 0; }
};

// Without the wake-ups, a wait for a CPU after a sleep would count as blocked.
constexpr std::array<std::uint32_t, 2> kScheduling = {kSwitchGroup, kReadyGroup};

// Such an event may lack the id of the running thread, which is then taken from the CPU's last context switch.
constexpr std::array<std::uint32_t, 2> on_cpu(std::uint32_t group) { return {group, kSwitchGroup}; }

constexpr std::string_view kEmptiesWorkingSets = "it empties working sets, which would change the program";

// In the order of kernel_flags().
inline constexpr std::array<WindowsFlag, kFlagCount> kWindowsFlags = {{
    {"PROC_THREAD",
     "Starts and ends of threads and child processes",
     {kProcessGroup, kThreadGroup},
     {Class::thread, 1, 1}},
    {"LOADER", "Images loaded and unloaded", {kImageGroup}, {Class::image, 10, 10}},
    {"PROFILE", "Call stacks, at the machine's profile interval", {kProfileGroup}, {Class::perf_info, 46, 46}},
    {"CSWITCH", "Context switches and wake-ups", kScheduling, {Class::thread, 36, 36}},
    {"COMPACT_CSWITCH", "Context switches, which are always compact", kScheduling, {Class::thread, 36, 36}},
    {"DISPATCHER", "Switches and wake-ups with priorities and wait reasons", kScheduling, {Class::thread, 50, 50}},
    {"DPC", "Deferred procedure calls, with their drivers", {0x20, kImageGroup}},
    {"INTERRUPT", "Device interrupts, with their drivers", {0x40, kImageGroup}},
    {"SYSCALL", "System calls' addresses and results", on_cpu(0x80), {Class::perf_info, 51, 51}},
    {"PRIORITY", "Priority changes", on_cpu(0x20002000)},
    {"SPINLOCK", "Contention for the kernel's spin locks", on_cpu(0x20010000)},
    {"SYNCOBJECTS", "The kernel's synchronisation objects", on_cpu(0x20020000)},
    {"KQUEUE", "Work put on and taken from the kernel's queues", on_cpu(0x21000000), {Class::thread, 62, 63}},
    {"ALPC", "Local procedure calls", on_cpu(0x00100000), {Class::alpc, 33, 37}},
    {"PERF_COUNTER", "A process's memory and handles as it ends", {0x8}},
    {"DISK_IO", "Disk requests and their completions", {0x100}},
    {"DISK_IO_INIT", "Disk I/O as it is queued", {0x400}, {Class::disk_io, 12, 15}},
    {"FILE_IO", "The results of file operations", on_cpu(0x02000000)},
    {"FILE_IO_INIT", "File operations as they start", on_cpu(0x04000000), {Class::file_io, 64, 75}},
    {"HARD_FAULTS", "Page faults that wait for a disk, with call stacks", {0x2000}, {Class::page_fault, 32, 32}},
    {"FILENAME", "The names of files that are opened and closed", on_cpu(0x200)},
    {"SPLIT_IO", "Disk I/O that is split", on_cpu(0x00200000), {Class::split_io, 32, 32}},
    {"REGISTRY", "Registry calls", on_cpu(0x00020000), {Class::registry, 10, 21}},
    {"DRIVERS", "Calls of drivers", on_cpu(0x00800000), {Class::disk_io, 34, 34}},
    {"POWER", "Power management", {0x80008000}},
    {"CC", "The cache manager", on_cpu(0x80020000)},
    {"NETWORKTRACE", "TCP and UDP connections, sends and receives", {0x00010000}},
    {"VIRT_ALLOC", "Calls that reserve and release memory", {0x4000}, {Class::page_fault, 98, 99}},
    {"MEMINFO", "The machine's memory lists", {0x20080000}},
    {"ALL_FAULTS", "All page faults", on_cpu(0x1000), {Class::page_fault, 10, 15}},
    {"MEMINFO_WS", "The machine's working sets", {0x20800000}},
    {"VAMAP", "Files mapped and unmapped", on_cpu(0x8000), {Class::file_io, 37, 38}},
    {"FOOTPRINT", kEmptiesWorkingSets},
    {"MEMORY", "Pages that come into and leave working sets", on_cpu(0x20000001)},
    {"REFSET", kEmptiesWorkingSets},
    {"CONTMEMGEN", "The making of contiguous memory", on_cpu(0x20100000)},
    {"POOL", "The kernel's allocations", on_cpu(0x20000040)},
    {"CLUSTER_OFF", "it changes how the whole machine pages"},
    {"CPU_CONFIG", "The number of CPUs", {kThreadGroup}},
    {"SESSION", "Logon sessions", on_cpu(0x20400000)},
    {"ANTI_STARVATION", "Boosts of threads that have waited long", on_cpu(0x40000001)},
    {"LOAD_BALANCER", "Threads moved between CPUs", on_cpu(0x40080000)},
    {"IDLE_STATES", "CPU idle states", {0x40008000}},
    {"TIMER", "Timers set and expired", on_cpu(0x40020000)},
    {"CLOCKINT", "Clock interrupts", {0x40040000}},
    {"IPI", "Interrupts between CPUs", on_cpu(0x40400000)},
    {"OPTICAL_IO", "Optical drives' requests", on_cpu(0x80000001)},
    {"OPTICAL_IO_INIT", "Optical drives' I/O as it is queued", on_cpu(0x80000002)},
    {"FLT_IO_INIT", "File system filters' callbacks as they start", on_cpu(0x80080000)},
    {"FLT_IO", "File system filters' callbacks as they end", on_cpu(0x80100000)},
    {"FLT_FASTIO", "File system filters' fast I/O callbacks", on_cpu(0x80200000)},
    {"FLT_IO_FAILURE", "File system filters' callbacks that fail", on_cpu(0x80400000)},
}};

constexpr std::size_t index_of_flag(std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(kWindowsFlags, name, &WindowsFlag::name) - kWindowsFlags.begin());
}

}  // namespace tacho::etw
