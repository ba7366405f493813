// The decoder's readers of samples, DPCs, interrupts, disk I/O and hard faults. ETW logs each of the last four once, as
// it ends, with the time of its start.
#include "collectors/etw/recording/decoder.hpp"

namespace tacho::etw {
namespace {

constexpr EventSubject kMachine = {.wanted = true};

// Linux's numbers, by which viewers name the slices.
constexpr std::uint32_t kTimerVector = 1;
constexpr std::uint32_t kTaskletVector = 6;

constexpr std::uint32_t kSectorBytes = 512;

// The letter in Linux's `rwbs` field. Opcodes 10 and 12 are reads, 11 and 13 writes, and 14 and 15 flushes.
char operation_of(const EtwHeader& header) { return header.opcode >= 14 ? 'F' : (header.opcode % 2 == 0 ? 'R' : 'W'); }

}  // namespace

void EtwDecoder::add_sample(const EtwEvent& event, SampleHeader sample, std::uint64_t address) {
  KnownThread* thread = machine_.own(sample.tid);
  if (thread == nullptr) return;
  sample.in_kernel = is_kernel_address(address, event.header.pointer_size());
  if (sample.in_kernel) address = 0;
  if (plan_.stacked.has(event.header)) return stacks_.await(*thread, {sample, event.header.ticks, address});
  output_.sample(sample, address != 0 ? bytes_of(address) : Bytes());
}

bool EtwDecoder::read_timer_sample(const EtwEvent& event) {
  PayloadReader in(event);
  const std::uint64_t address = in.pointer();
  const std::uint32_t tid = in.u32();
  if (in.ok())
    add_sample(event, {timer_site_, time_, tid, event.header.cpu, false, static_cast<Word>(timer_period_)}, address);
  return in.ok();
}

bool EtwDecoder::read_counter_sample(const EtwEvent& event) {
  PayloadReader in(event);
  const std::uint64_t address = in.pointer();
  const std::uint32_t tid = in.u32();
  const auto source = in.fixed<std::uint16_t>();
  for (std::size_t index = 0; in.ok() && index < plan_.counter_count; ++index) {
    if (plan_.counters[index].source == source)
      add_sample(event, {counter_sites_[index], time_, tid, event.header.cpu, false, counter_periods_[index]}, address);
  }
  return in.ok();
}

// Any program may change an interval, which is the whole machine's.
bool EtwDecoder::read_interval(const EtwEvent& event) {
  PayloadReader in(event);
  const std::uint32_t source = in.u32();
  const std::uint32_t interval = in.u32();
  if (!in.ok()) return false;
  if (source == 0) timer_period_ = kProfileIntervalUnit * interval;
  for (std::size_t index = 0; index < plan_.counter_count; ++index) {
    if (plan_.counters[index].source == source) counter_periods_[index] = interval;
  }
  return true;
}

bool EtwDecoder::read_dpc(const EtwEvent& event) {
  PayloadReader in(event);
  const Nanos began = plan_.nanos(in.fixed<std::int64_t>());
  const std::uint64_t routine = in.pointer();
  const Nanos ended = plan_.nanos(ticks_);
  if (!in.ok() || began > ended) return false;
  if (began < plan_.from) return true;
  const std::uint32_t vector = role_of(event.header) == Role::timer_dpc ? kTimerVector : kTaskletVector;
  add(KernelEventType::dpc_entry, began, event.header, kMachine, vector, routine, machine_.driver_at(routine));
  add(KernelEventType::dpc_exit, ended, event.header, kMachine, vector, ended - began);
  return true;
}

bool EtwDecoder::read_interrupt(const EtwEvent& event) {
  PayloadReader in(event);
  const Nanos began = plan_.nanos(in.fixed<std::int64_t>());
  const std::uint64_t routine = in.pointer();
  const std::uint32_t claimed = in.fixed<std::uint8_t>();
  const std::uint32_t vector = in.fixed<std::uint8_t>();
  const Nanos ended = plan_.nanos(ticks_);
  if (!in.ok() || began > ended) return false;
  if (began < plan_.from) return true;
  add(KernelEventType::interrupt_entry, began, event.header, kMachine, vector, routine, machine_.driver_at(routine));
  add(KernelEventType::interrupt_exit, ended, event.header, kMachine, vector, claimed, ended - began);
  return true;
}

bool EtwDecoder::read_disk_queue(const EtwEvent& event) {
  const EtwHeader& header = event.header;
  PayloadReader in(event);
  const std::uint64_t irp = in.pointer();
  const std::uint32_t tid = header.version >= 3 ? in.u32() : header.tid;
  if (!in.ok()) return false;
  const EventSubject subject = machine_.about_thread(tid);
  add(KernelEventType::disk_queue, time_, header, subject, operation_of(header), irp);
  await_stack(header, subject, sites_of(KernelEventType::disk_queue).stack);
  return true;
}

bool EtwDecoder::read_disk_completion(const EtwEvent& event) {
  const EtwHeader& header = event.header;
  PayloadReader in(event);
  const std::uint32_t disk = in.u32();
  in.u32();  // the request's flags
  std::uint32_t bytes = 0;
  std::uint64_t offset = 0;
  std::uint64_t file = 0;
  std::uint64_t irp = 0;
  Nanos took = 0;
  if (role_of(header) == Role::disk_flush) {
    took = plan_.nanos(in.fixed<std::int64_t>());
    irp = in.pointer();
  } else {
    bytes = in.u32();
    in.u32();
    offset = in.fixed<std::uint64_t>();
    file = in.pointer();
    if (header.version >= 2) irp = in.pointer();
    if (header.version >= 1) took = plan_.nanos(in.fixed<std::int64_t>());
  }
  const std::uint32_t tid = header.version >= 3 ? in.u32() : header.tid;
  if (!in.ok()) return false;

  const EventSubject subject = machine_.about_thread(tid);
  const auto add_at = [&](KernelEventType what, Nanos time, const auto& duration) {
    add(what, time, header, subject, disk, offset / kSectorBytes, bytes / kSectorBytes, bytes, operation_of(header),
        irp, file, duration);
  };
  if (header.version == 0) {
    add_at(KernelEventType::disk_complete, time_, Bytes());
    return true;
  }
  if (time_ - took >= plan_.from) add_at(KernelEventType::disk_issue, time_ - took, took);
  add_at(KernelEventType::disk_complete, time_, took);
  return true;
}

bool EtwDecoder::read_hard_fault(const EtwEvent& event) {
  PayloadReader in(event);
  const Nanos began = plan_.nanos(in.fixed<std::int64_t>());
  const auto offset = in.fixed<std::uint64_t>();
  const std::uint64_t address = in.pointer();
  const std::uint64_t file = in.pointer();
  const std::uint32_t tid = in.u32();
  const std::uint32_t bytes = in.u32();
  const Nanos took = plan_.nanos(ticks_) - began;
  if (!in.ok() || took < 0) return false;
  add(KernelEventType::hard_fault, time_, event.header, machine_.about_thread(tid), address, offset, bytes, file, took);
  add_sample(event, {fault_site_, time_, tid, event.header.cpu}, 0);
  return true;
}

}  // namespace tacho::etw
