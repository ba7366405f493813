#include "collectors/selection/flags.hpp"

#include <array>

#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::string_view kNoFilters = "Linux has no file system filter drivers";
constexpr std::string_view kNoOptical = "optical drives are block devices on Linux, which DISK_IO covers";

constexpr std::array<KernelFlag, kFlagCount> kFlags = {{
    {"PROC_THREAD", "Threads' starts and ends; with privilege, forks, execs, waits and signals too",
     "sched/sched_process_fork sched/sched_process_exec sched/sched_process_exit sched/sched_process_wait "
     "signal/signal_generate signal/signal_deliver",
     kThreadLife},
    {"LOADER", "Each module's path, address and build id", "", kModules},
    {"PROFILE", "Call stacks, 1,000 a second of CPU time", "", kCpuSamples | kModules},
    {"CSWITCH", "Context switches", "", kSwitches},
    {"COMPACT_CSWITCH", "Context switches, which are always compact", "", kSwitches},
    {"DISPATCHER", "Who woke a thread, who took its CPU, and whether it waited for I/O",
     "sched/sched_waking sched/sched_wakeup_new sched/sched_switch"},
    {"DPC", "Soft interrupts and tasklets", "irq/softirq_* irq/tasklet_*"},
    {"INTERRUPT", "Device interrupts", "irq/irq_handler_*"},
    {"SYSCALL", "System calls, with their names, durations and results", "raw_syscalls/*"},
    {"PRIORITY", "Priority changes and inheritance",
     "sched/sched_pi_setprio syscalls/sys_enter_setpriority syscalls/sys_enter_sched_setscheduler "
     "syscalls/sys_enter_sched_setparam syscalls/sys_enter_sched_setattr"},
    {"SPINLOCK", "Contention for the kernel's locks", "lock/contention_*"},
    {"SYNCOBJECTS", "Futex calls", "syscalls/sys_*_futex"},
    {"KQUEUE", "Work put on the kernel's queues", "workqueue/*"},
    {"ALPC", "System V and POSIX messages, semaphores and shared memory",
     "syscalls/sys_*_msg* syscalls/sys_*_sem* syscalls/sys_*_shm* syscalls/sys_*_mq_*"},
    {"PERF_COUNTER", "The process's memory and its cgroup's throttling", "", kProcessMemory},
    {"DISK_IO", "Block requests and their completions", "block/block_rq_issue block/block_rq_complete"},
    {"DISK_IO_INIT", "Block I/O as it is queued", "block/block_bio_queue block/block_rq_insert"},
    {"FILE_IO", "The results of file calls",
     "syscalls/sys_exit_open syscalls/sys_exit_openat* syscalls/sys_exit_close syscalls/sys_exit_read "
     "syscalls/sys_exit_readv syscalls/sys_exit_pread* syscalls/sys_exit_write* syscalls/sys_exit_pwrite* "
     "syscalls/sys_exit_f*sync syscalls/sys_exit_lseek"},
    {"FILE_IO_INIT", "File calls as they start",
     "syscalls/sys_enter_open syscalls/sys_enter_openat* syscalls/sys_enter_close syscalls/sys_enter_read "
     "syscalls/sys_enter_readv syscalls/sys_enter_pread* syscalls/sys_enter_write* syscalls/sys_enter_pwrite* "
     "syscalls/sys_enter_f*sync syscalls/sys_enter_lseek"},
    {"HARD_FAULTS", "Page faults that wait for a disk, with call stacks", "", kMajorFaults | kModules},
    {"FILENAME", "Calls that create, rename and remove names",
     "syscalls/sys_enter_creat syscalls/sys_enter_rename* syscalls/sys_enter_unlink* syscalls/sys_enter_mkdir* "
     "syscalls/sys_enter_rmdir"},
    {"SPLIT_IO", "Block I/O that is split", "block/block_split"},
    {"REGISTRY", "Linux has no registry"},
    {"DRIVERS", "Linux drivers share no call interface to trace; name a driver's own group, as in ftrace:nvme/*"},
    {"POWER", "Clock rates, and suspending",
     "power/cpu_frequency power/suspend_resume power/clock_set_rate clk/clk_set_rate"},
    {"CC", "The page cache and its write-back",
     "filemap/mm_filemap_add_to_page_cache filemap/mm_filemap_delete_from_page_cache writeback/writeback_dirty_page "
     "writeback/writeback_dirty_folio writeback/balance_dirty_pages"},
    {"NETWORKTRACE", "Sockets, and packets sent and received",
     "net/net_dev_xmit net/netif_receive_skb sock/inet_sock_set_state sock/sock_*_length tcp/tcp_retransmit_skb "
     "syscalls/sys_*_socket syscalls/sys_*_connect syscalls/sys_*_accept* syscalls/sys_*_sendto "
     "syscalls/sys_*_sendmsg syscalls/sys_*_recvfrom syscalls/sys_*_recvmsg"},
    {"VIRT_ALLOC", "Calls that reserve and release memory",
     "syscalls/sys_*_mmap syscalls/sys_*_munmap syscalls/sys_*_mremap syscalls/sys_*_brk"},
    {"MEMINFO", "The machine's used, free and buffer memory", "", kMachineMemory},
    {"ALL_FAULTS", "All page faults", "exceptions/page_fault_*"},
    {"MEMINFO_WS", "The process's resident memory", "", kProcessMemory},
    {"VAMAP", "Calls that map and unmap files", "syscalls/sys_*_mmap syscalls/sys_*_munmap"},
    {"FOOTPRINT", "Changes of the resident set, which is never flushed", "kmem/rss_stat"},
    {"MEMORY", "Pages allocated, freed and reclaimed",
     "kmem/mm_page_alloc kmem/mm_page_free vmscan/mm_vmscan_direct_reclaim_*"},
    {"REFSET", "it empties working sets, which would change the program; FOOTPRINT shows them grow"},
    {"CONTMEMGEN", "Compaction of memory", "compaction/mm_compaction_begin compaction/mm_compaction_end"},
    {"POOL", "The kernel's allocations", "kmem/kmalloc kmem/kfree kmem/kmem_cache_alloc kmem/kmem_cache_free"},
    {"CLUSTER_OFF", "it changes how the whole machine pages, and Tacho changes no global setting"},
    {"CPU_CONFIG", "The CPUs and their NUMA nodes", "", kTopology},
    {"SESSION", "the Linux kernel has no logon sessions"},
    {"ANTI_STARVATION", "Linux's scheduler gives no boosts; DISPATCHER shows long waits for a CPU"},
    {"LOAD_BALANCER", "Threads moved between CPUs", "sched/sched_migrate_task"},
    {"IDLE_STATES", "CPU idle states", "power/cpu_idle"},
    {"TIMER", "Timers set and expired",
     "timer/hrtimer_start timer/hrtimer_cancel timer/hrtimer_expire_* timer/timer_start timer/timer_expire_* "
     "timer/itimer_*"},
    {"CLOCKINT", "Clock interrupts", "irq_vectors/local_timer_* timer/tick_stop"},
    {"IPI", "Interrupts between CPUs", "ipi/* irq_vectors/reschedule_* irq_vectors/call_function_*"},
    {"OPTICAL_IO", kNoOptical},
    {"OPTICAL_IO_INIT", kNoOptical},
    {"FLT_IO_INIT", kNoFilters},
    {"FLT_IO", kNoFilters},
    {"FLT_FASTIO", kNoFilters},
    {"FLT_IO_FAILURE", kNoFilters},
}};

constexpr std::array<KernelGroup, 13> kGroups = {{
    {"Base", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+PROFILE+MEMINFO+MEMINFO_WS"},
    {"Diag", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PERF_COUNTER+COMPACT_CSWITCH"},
    {"DiagEasy", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PERF_COUNTER"},
    {"Latency", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+DPC+INTERRUPT+CSWITCH+PROFILE"},
    {"FileIO", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+FILE_IO+FILE_IO_INIT"},
    {"IOTrace", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+CSWITCH"},
    {"ResumeTrace", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+PROFILE+POWER"},
    {"SysProf", "PROC_THREAD+LOADER+PROFILE"},
    {"MemoryAnalysis",
     "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+MEMORY+MEMINFO+ALL_FAULTS+VIRT_ALLOC+PROFILE+FOOTPRINT+VAMAP+SESSION"},
    {"ResidentSet", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+MEMORY+MEMINFO+VAMAP+SESSION+VIRT_ALLOC"},
    {"ReferenceSet",
     "PROC_THREAD+LOADER+HARD_FAULTS+MEMORY+FOOTPRINT+VIRT_ALLOC+MEMINFO+VAMAP+SESSION+REFSET+MEMINFO_WS"},
    {"Network", "PROC_THREAD+LOADER+NETWORKTRACE"},
    {"TraceOn4", "PROC_THREAD+LOADER+DISK_IO+HARD_FAULTS+CSWITCH+MEMORY+REGISTRY+PROFILE"},
}};

}  // namespace

std::span<const KernelFlag, kFlagCount> kernel_flags() { return kFlags; }
std::span<const KernelGroup> kernel_groups() { return kGroups; }

FlagSet flags_named(std::string_view name) {
  FlagSet flags;
  for (std::size_t index = 0; index < kFlagCount; ++index) flags[index] = equal_ignoring_case(kFlags[index].name, name);
  for (const KernelGroup& group : kGroups) {
    if (!equal_ignoring_case(group.name, name)) continue;
    for (std::string_view list = group.flags; !list.empty();) flags |= flags_named(take_until(list, "+"));
  }
  return flags;
}

}  // namespace tacho
