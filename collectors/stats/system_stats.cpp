#include "collectors/stats/system_stats.hpp"

namespace tacho {
namespace {

using Definition = SystemStats::Definition;
using enum Definition::Kind;

// The names that begin with Linux_ are those of Arm's gator.
constexpr std::array<Definition, SystemStats::kCounters> kDefinitions = {{
    {"Linux_irq_softirq", "", delta, kOtherStats, "/proc/softirqs", "Soft interrupts, by CPU"},
    {"Linux_irq_irq", "", delta, kOtherStats, "/proc/interrupts", "Interrupts, by CPU"},
    {"Linux_block_rq_wr", "B", delta, kOtherStats, "/sys/block/*/stat", "Written to disks"},
    {"Linux_block_rq_rd", "B", delta, kOtherStats, "/sys/block/*/stat", "Read from disks"},
    {"Linux_net_rx", "B", delta, kOtherStats, "/proc/net/dev", "Received on all interfaces"},
    {"Linux_net_tx", "B", delta, kOtherStats, "/proc/net/dev", "Sent on all interfaces"},
    {"Linux_sched_switch", "", delta, kOtherStats, "/proc/stat", "Context switches; with privilege, by CPU"},
    {"Linux_meminfo_memused", "B", absolute, kProcessMemory, "/proc/self/status", "The process's resident memory"},
    {"Linux_meminfo_memused2", "B", absolute, kMachineMemory, "/proc/meminfo", "Memory that is not free"},
    {"Linux_meminfo_memfree", "B", absolute, kMachineMemory, "/proc/meminfo", "Free memory"},
    {"Linux_meminfo_bufferram", "B", absolute, kMachineMemory, "/proc/meminfo", "Memory in disk buffers"},
    {"Linux_power_cpu_freq", "Hz", absolute, kOtherStats, "/sys/devices/system/cpu/cpu*/cpufreq", "Clock rate, by CPU"},
    {"Linux_cpu_wait_contention", "%", share, kOtherStats, "/proc/pressure/cpu",
     "Time in which a task waited for a CPU"},
    {"Linux_cpu_wait_io", "%", share, kOtherStats, "/proc/stat", "CPU time spent idle while a task waited for I/O"},
    {"Linux_power_cpu", "%", share, kOtherStats, "/proc/stat", "Idle time, by CPU"},
    {"process_memory_virtual", "B", absolute, kProcessMemory, "/proc/self/status", "The process's address space"},
    {"process_memory_anonymous", "B", absolute, kProcessMemory, "/proc/self/status",
     "Its resident memory without files"},
    {"cgroup_throttled", "ns", delta, kProcessMemory, "a cgroup's cpu.stat", "Time for which the CPU quota stopped it"},
    {"cgroup_throttled_periods", "", delta, kProcessMemory, "a cgroup's cpu.stat",
     "Periods in which the quota ran out"},
}};

}  // namespace

std::span<const Definition, SystemStats::kCounters> SystemStats::definitions() { return kDefinitions; }

}  // namespace tacho
