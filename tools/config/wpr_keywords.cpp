#include "tools/config/wpr_keywords.hpp"

#include <algorithm>
#include <array>

#include "collectors/selection/selection.hpp"

namespace tacho {
namespace {

struct Keyword {
  std::string_view name;
  std::string_view flag;
  std::string_view stacks = {};              // patterns, separated by spaces
  std::array<std::uint32_t, 2> groups = {};  // in the first two masks
};

// The names are those of WPR's schema and of `xperf -providers KF`. Microsoft publishes no table of the pairs, so they
// are matched by their descriptions (model-labelled).
constexpr Keyword kKeywords[] = {
    {"AllFaults", "ALL_FAULTS", "Pagefault*", {0x1000}},
    {"Alpc", "ALPC", "Alpc*", {0x00100000}},
    {"AntiStarvation", "ANTI_STARVATION"},
    {"CacheFlush", "CACHE_FLUSH", "CacheFlush"},
    {"CC", "CC", "Cc*"},
    {"ClockInterrupt", "CLOCKINT"},
    {"ClusterOff", "CLUSTER_OFF"},
    {"CompactCSwitch", "COMPACT_CSWITCH", "", {0x20000100}},
    {"ContiguousMemorygeneration", "CONTMEMGEN", "ContiguousMemoryGeneration", {0x20100000}},
    {"CpuConfig", "CPU_CONFIG"},
    {"CSwitch", "CSWITCH", "CSwitch", {0x10, 0x20000004}},
    {"DiskIO", "DISK_IO", "", {0x100}},
    {"DiskIOInit", "DISK_IO_INIT", "Disk*Init", {0x400}},
    {"DiskIOInitialization", "DISK_IO_INIT"},  // as the manual has it
    {"DPC", "DPC", "DpcExecute", {0x20, 0x20000080}},
    {"DPCQueue", "DPC_QUEUE", "DpcEnqueue", {0x20040000}},
    {"Drivers", "DRIVERS", "", {0x00800000, 0x20000010}},
    {"FileIO", "FILE_IO", "FileOpEnd", {0x02000000}},
    {"FileIOInit", "FILE_IO_INIT", "File*", {0x04000000}},
    {"Filename", "FILENAME", "", {0x200}},
    {"FilterIO", "FLT_IO"},
    {"FilterIOFailure", "FLT_IO_FAILURE"},
    {"FilterIOFastIO", "FLT_FASTIO"},
    {"FilterIOInit", "FLT_IO_INIT", "MiniFilter*"},
    {"FootPrint", "FOOTPRINT", "PageAccess PageRange* PageRelease", {0x20000008}},
    {"HalClock", "KE_CLOCK"},
    {"Handle", "OB_HANDLE", "Handle*"},
    {"HardFaults", "HARD_FAULTS", "HardFault", {0x2000}},
    {"HiberRundown", "HIBERRUNDOWN"},
    {"IdealProcessor", "IDEAL_PROC", "*IdealProcessor"},
    {"IdleStates", "IDLE_STATES"},
    {"InterProcessorInterrupt", "IPI"},
    {"Interrupt", "INTERRUPT", "", {0x40, 0x20004000}},
    {"KeClock", "KE_CLOCK"},
    {"KernelQueue", "KQUEUE", "KernelQueue*", {0x21000000}},
    {"LoadBalancer", "LOAD_BALANCER"},
    {"Loader", "LOADER", "Image*", {0x4}},
    {"Memory", "MEMORY", "Pagefile* HeapRange*", {0x20000001}},
    {"MemoryInfo", "MEMINFO", "", {0x20080000}},
    {"MemoryInfoWS", "MEMINFO_WS", "", {0x20800000}},
    {"NetworkTrace", "NETWORKTRACE", "", {0x00010000}},
    {"Object", "OB_OBJECT", "Object*"},
    {"OpticalIO", "OPTICAL_IO"},
    {"OpticalIOInit", "OPTICAL_IO_INIT"},
    {"PmcProfile", kCounterSamplesFlag, "PmcInterrupt", {0x20000400}},
    {"Pool", "POOL", "Pool*", {0x20000040}},
    {"Power", "POWER", "Power*"},
    {"ProcessCounter", "PERF_COUNTER", "", {0x8}},
    {"ProcessFreeze", "PROCESS_FREEZE", "ProcessFreeze ProcessResume ProcessThaw"},
    {"ProcessThread", "PROC_THREAD", "ProcessCreate ProcessDelete ThreadCreate ThreadDelete ThreadDC*", {0x1, 0x2}},
    {"ReadyThread", "DISPATCHER", "ReadyThread", {0x800, 0x20000200}},
    {"ReferenceSet", "REFSET", "", {0x20000020}},
    {"Registry", "REGISTRY", "Registry*", {0x00020000}},
    {"RegistryHive", "REG_HIVE", "RegHive*"},
    {"SampledProfile", "PROFILE", "SampledProfile*", {0x01000000, 0x20000002}},
    {"Session", "SESSION", "", {0x20400000}},
    {"SpinLock", "SPINLOCK", "", {0x20010000}},
    {"SplitIO", "SPLIT_IO", "SplitIO", {0x00200000}},
    {"SynchronizationObjects", "SYNCOBJECTS", "ExecutiveResource KernelSignal* Kernel*Sync*", {0x20020000}},
    {"SystemCall", "SYSCALL", "SystemCall*", {0x80}},
    {"ThreadPriority", "PRIORITY", "ThreadSet*Priority", {0x20002000}},
    {"Timer", "TIMER", "Timer*"},
    {"VAMap", "VAMAP", "MapFile UnMapFile", {0x8000}},
    {"VirtualAllocation", "VIRT_ALLOC", "Virtual*", {0x4000, 0x20008000}},
    {"WakeCounter", "WAKE_COUNTER", "*WakeCounter*"},
    {"WakeDrop", "WAKE_DROP"},
    {"WakeEvent", "WAKE_EVENT"},
    {"WDFDPC", "WDF_DPC"},
    {"WDFInterrupt", "WDF_INTERRUPT"},
};

template <class Fits>
std::string_view first_flag(const Fits& fits) {
  const Keyword* found = std::ranges::find_if(kKeywords, fits);
  return found == std::end(kKeywords) ? "" : found->flag;
}

}  // namespace

std::string_view flag_of_keyword(std::string_view keyword) {
  return first_flag([&](const Keyword& one) { return equal_ignoring_case(one.name, keyword); });
}

std::string_view flag_of_stack(std::string_view stack) {
  return first_flag([&](const Keyword& one) { return any_matches(one.stacks, stack); });
}

std::string_view flag_of_group(std::uint32_t group) {
  return first_flag([&](const Keyword& one) { return one.groups[0] == group || one.groups[1] == group; });
}

}  // namespace tacho
