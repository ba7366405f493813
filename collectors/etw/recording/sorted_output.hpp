// Writes `kernel`, `sample` and `stack` events. Many are known only some time after they happened, and each step back
// in time takes extra bytes in the trace, so they are sorted first. It must live in a Mapped.
#pragma once

#include <array>
#include <string_view>
#include "collectors/common/sink.hpp"
#include "collectors/etw/recording/machine_state.hpp"
#include "collectors/etw/recording/sorted_records.hpp"

namespace tacho::etw {

// The `kernel` events that the decoder makes. Where Linux has such a tracepoint, they have its name and its main
// fields.
enum class KernelEventType : std::uint8_t {
  task_switch,
  waking,
  fork,
  exit,
  thread_start,
  thread_end,
  image_load,
  image_unload,
  dpc_entry,
  dpc_exit,
  interrupt_entry,
  interrupt_exit,
  disk_queue,
  disk_issue,
  disk_complete,
  hard_fault,
};

struct TracepointLayout {
  std::string_view name;
  std::string_view fields;
};

constexpr std::string_view kThreadLayout = "u32 pid\nu32 tid\n";
constexpr std::string_view kImageLayout = "u32 pid\nx64 base\nu64 size\nx32 checksum\nx32 timestamp\nwstr path\n";
constexpr std::string_view kDiskLayout =
    "u32 dev\nu64 sector\nu32 nr_sector\nu32 bytes\nstr(1) rwbs\nx64 irp\nx64 file\nu64 duration_ns\n";

constexpr std::array<TracepointLayout, 16> kTracepoints = {{
    {"sched/sched_switch",
     "u32 prev_pid\ni8 prev_prio\nu8 prev_state\nu8 wait_reason\nu32 next_pid\ni8 next_prio\nstr prev_comm\nstr "
     "next_comm\n"},
    {"sched/sched_waking", "u32 pid\nstr comm\n"},
    {"sched/sched_process_fork", "u32 parent_pid\nu32 child_pid\nstr child_comm\nwstr command_line\n"},
    {"sched/sched_process_exit", "u32 pid\ni32 status\nstr comm\n"},
    {"Thread/Start", kThreadLayout},
    {"Thread/End", kThreadLayout},
    {"Image/Load", kImageLayout},
    {"Image/Unload", kImageLayout},
    {"irq/softirq_entry", "u32 vec\nx64 routine\nstr name\n"},
    {"irq/softirq_exit", "u32 vec\nu64 duration_ns\n"},
    {"irq/irq_handler_entry", "u32 irq\nx64 routine\nstr name\n"},
    {"irq/irq_handler_exit", "u32 irq\nu32 ret\nu64 duration_ns\n"},
    {"block/block_bio_queue", "str(1) rwbs\nx64 irp\n"},
    {"block/block_rq_issue", kDiskLayout},
    {"block/block_rq_complete", kDiskLayout},
    {"PageFault/HardFault", "x64 address\nu64 offset\nu32 bytes\nx64 file\nu64 duration_ns\n"},
}};

// A `sample` or a `stack`, without its addresses.
struct SampleHeader {
  SiteId site = 0;
  Nanos time = 0;
  std::uint32_t tid = 0;
  std::uint16_t cpu = 0;
  bool in_kernel = false;
  std::uint64_t period = 1;
};

struct KernelSites {
  SiteId event = 0;
  SiteId stack = 0;
};

class SortedOutput {
 public:
  explicit SortedOutput(EventSink& sink) : sink_(sink) {}

  // `fields` has the layout's lines.
  KernelSites kernel_sites(std::string_view name, std::size_t pointer_size, std::string_view fields);
  SiteId stack_site(std::string_view name);
  SiteId sample_site(std::string_view name, std::string_view unit = "");

  // Leaves out an event whose subject is not wanted. The record is `head` and then `rest`.
  void kernel(SiteId site, Nanos time, std::uint16_t cpu, const EventSubject& subject, Bytes head, Bytes rest = {});
  // `frames` are 64-bit addresses.
  void sample(const SampleHeader& sample, Bytes frames);

  void flush();

 private:
  void write(Nanos time, Bytes held);

  EventSink& sink_;
  FixedText<17 << 10> layout_;
  SortedRecords<2 << 20> held_;
};

}  // namespace tacho::etw
