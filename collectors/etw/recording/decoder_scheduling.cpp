// The decoder's readers of switches, wake-ups, threads, processes and images.
#include <algorithm>

#include "collectors/etw/recording/decoder.hpp"

namespace tacho::etw {
namespace {

enum KernelThreadState : std::uint8_t { kReady = 1, kRunning = 2, kStandby = 3, kTerminated = 4, kDeferredReady = 7 };

// The state for each KWAIT_REASON. Any other wait is a sleep.
constexpr std::array<std::pair<std::uint8_t, std::string_view>, 9> kWaits = {{
    {0, "io"},          // Executive, which is what synchronous I/O waits for
    {1, "io"},          // FreePage
    {2, "io"},          // PageIn
    {5, "stopped"},     // Suspended
    {8, "io"},          // WrFreePage
    {9, "io"},          // WrPageIn
    {12, "stopped"},    // WrSuspended
    {19, "io"},         // WrPageOut
    {24, "preempted"},  // WrCpuRateControl: runnable, but its job has used its CPU quota
}};

std::string_view state_name(std::uint8_t state, std::uint8_t wait_reason) {
  if (state == kReady || state == kRunning || state == kStandby || state == kDeferredReady) return "preempted";
  for (const auto& [reason, name] : kWaits) {
    if (reason == wait_reason) return name;
  }
  return "sleep";
}

// Returns the subject that involves this process. If both or neither do, returns the first.
EventSubject either(const EventSubject& first, const EventSubject& second) {
  return first.owner != KernelOwner::this_process && second.owner == KernelOwner::this_process ? second : first;
}

}  // namespace

bool EtwDecoder::read_switch(const EtwEvent& event) {
  const std::uint16_t cpu = event.header.cpu;
  PayloadReader in(event);
  const std::uint32_t next = in.u32();
  const std::uint32_t previous = in.u32();
  const auto [next_priority, priority, c_state, spare, reason, mode, state] = in.fixed<std::array<std::uint8_t, 7>>();
  if (!in.ok()) return false;
  if (time_ < last_ending_ && gap_until_ < last_ending_) note_gap(last_ending_);
  machine_.set_running(cpu, next);
  if (!plan_.switches && !plan_.dispatcher) return true;

  if (plan_.dispatcher) {
    add(KernelEventType::task_switch, time_, event.header,
        either(machine_.about_thread(previous), machine_.about_thread(next)), previous, priority, state, reason, next,
        next_priority, machine_.name_of_thread(previous), machine_.name_of_thread(next));
  }
  const bool next_is_own = machine_.own(next) != nullptr;
  if (KnownThread* thread = state != kTerminated ? machine_.own(previous) : nullptr) {
    thread->switched_out = time_;
    const std::string_view why = state_name(state, reason);
    sink_.add_record(
        {reason_site_, time_ - 2, {previous, next_is_own ? next : 0}, {why, machine_.name_of_thread(next)}});
    if (plan_.switches)
      switches_.add(why == "preempted" ? SwitchQueue::Kind::preempted : SwitchQueue::Kind::out, time_, previous, cpu);
  }

  KnownThread* thread = machine_.own(next);
  if (thread != nullptr) thread->early_waker = 0;
  if (thread == nullptr || !plan_.switches) return true;
  switches_.add(SwitchQueue::Kind::in, time_, next, cpu);
  // ETW walks the stack of the thread that gets the CPU, which is still where it was when it left.
  if (const Nanos left = std::exchange(thread->switched_out, 0);
      left != 0 && !in_gap_ && plan_.stacked.has(event.header))
    stacks_.await(*thread, {{switch_stack_site_, left - 1, next, cpu}, event.header.ticks, std::nullopt});
  return true;
}

bool EtwDecoder::read_ready(const EtwEvent& event) {
  constexpr std::uint8_t kFromDpc = 1;
  constexpr std::uint8_t kSwappedOut = 2 | 4;  // another event follows, from the thread that swaps it in
  PayloadReader in(event);
  const std::uint32_t tid = in.u32();
  in.skip(2);
  const auto flags = in.fixed<std::uint8_t>();
  if (!in.ok()) return false;
  if (!plan_.switches && !plan_.dispatcher) return true;

  const std::uint32_t waker = (flags & kFromDpc) != 0 ? 0 : machine_.context_of(event.header);
  KnownThread* thread = machine_.own(tid);
  if (thread != nullptr && thread->early_waker == 0) thread->early_waker = waker != 0 ? waker : kNoId;
  if ((flags & kSwappedOut) != 0) return true;
  if (thread != nullptr) {
    const std::uint32_t first = std::exchange(thread->early_waker, 0);
    sink_.add_record({wake_site_,
                      time_,
                      {tid, event.header.cpu, machine_.own(first) != nullptr ? first : 0},
                      {first == kNoId ? "interrupt" : machine_.name_of_thread(first)}});
  }
  if (plan_.dispatcher) {
    const EventSubject subject = either(machine_.about_thread(waker), machine_.about_thread(tid));
    add(KernelEventType::waking, time_, event.header, subject, tid, machine_.name_of_thread(tid));
    if (subject.tid == waker) await_stack(event.header, subject, sites_of(KernelEventType::waking).stack);
  }
  return true;
}

void EtwDecoder::name_thread(std::uint32_t tid, Bytes utf16) {
  std::array<char, 256> room{};
  if (const std::string_view name = utf8_of(utf16, room); !name.empty() && machine_.own(tid) != nullptr)
    sink_.add_record({.site = name_site_, .time = time_ + 1, .numbers = {tid}, .name = name});
}

bool EtwDecoder::read_thread(const EtwEvent& event) {
  const EtwHeader& header = event.header;
  PayloadReader in(event);
  std::uint32_t pid = in.u32();
  std::uint32_t tid = in.u32();
  if (!in.ok()) return false;
  if (header.version == 0) std::swap(pid, tid);
  if (tid == 0) return true;

  const Role role = role_of(header);
  if (pid == plan_.pid && role == Role::thread_start && time_ < newest_) note_gap(newest_);
  if (pid == plan_.pid && role == Role::thread_end) last_ending_ = std::max(last_ending_, time_);
  // The rundown, which lists the existing threads, may come after the thread's first switches.
  if (role != Role::thread_listed || pid != plan_.pid || machine_.own(tid) == nullptr) machine_.add_thread(tid, pid);
  if (role != Role::thread_listed) {
    const bool starts = role == Role::thread_start;
    if ((plan_.switches || plan_.processes) && machine_.own(tid) != nullptr)
      switches_.add(starts ? SwitchQueue::Kind::start : SwitchQueue::Kind::exit, time_, tid, header.cpu);
    if (const EventSubject thread = machine_.about_thread(tid); plan_.processes && thread.wanted) {
      const KernelEventType what = starts ? KernelEventType::thread_start : KernelEventType::thread_end;
      const EventSubject subject = starts ? either(machine_.about_thread(header.tid), thread) : thread;
      add(what, time_, header, subject, pid, tid);
      await_stack(header, subject, sites_of(what).stack);
    }
  }
  if (role == Role::thread_end) {
    machine_.end_thread(tid);
  } else if (header.version >= 3) {
    in.skip(8, 7);
    name_thread(tid, in.terminated(2));
  }
  return true;
}

bool EtwDecoder::read_thread_name(const EtwEvent& event) {
  PayloadReader in(event);
  in.u32();
  const std::uint32_t tid = in.u32();
  if (in.ok()) name_thread(tid, in.terminated(2));
  return in.ok();
}

bool EtwDecoder::read_process(const EtwEvent& event) {
  const EtwHeader& header = event.header;
  PayloadReader in(event);
  const auto read_id = [&] { return header.version == 0 ? static_cast<std::uint32_t>(in.pointer()) : in.u32(); };
  if (header.version >= 1) in.pointer();
  const std::uint32_t pid = read_id();
  const std::uint32_t parent = read_id();
  if (header.version >= 1) in.u32();  // the logon session
  const std::uint32_t status = header.version >= 1 ? in.u32() : 0;
  in.skip(header.version >= 4 ? 4 : 0, header.version >= 3 ? 1 : 0);  // flags, the page directory
  in.token_sid();
  if (!in.ok()) return false;
  const std::string_view name = as_text(in.terminated(1));
  const Bytes command_line = header.version >= 2 ? in.terminated(2) : Bytes();
  machine_.name_process(pid, name);

  const Role role = role_of(header);
  if (role == Role::process_listed || !plan_.processes) return true;
  const EventSubject subject = either(machine_.about_process(role == Role::process_start ? parent : pid, header.tid),
                                      machine_.about_process(parent, 0));
  if (role == Role::process_start) {
    add(KernelEventType::fork, time_, header, subject, parent, pid, name, command_line);
  } else {
    add(KernelEventType::exit, time_, header, subject, pid, status, name);
  }
  return true;
}

bool EtwDecoder::read_image(const EtwEvent& event) {
  const EtwHeader& header = event.header;
  PayloadReader in(event);
  const std::uint64_t base = in.pointer();
  const std::uint64_t size = header.version == 0 ? in.u32() : in.pointer();
  const std::uint32_t pid = header.version == 0 ? header.pid : in.u32();
  const std::uint32_t checksum = header.version >= 2 ? in.u32() : 0;
  const std::uint32_t timestamp = header.version >= 2 ? in.u32() : 0;
  if (header.version >= 2) in.skip(20, 1);
  if (!in.ok()) return false;
  const Bytes path = in.terminated(2);

  const Role role = role_of(header);
  if (role != Role::image_unload && is_kernel_address(base, header.pointer_size())) {
    std::array<char, 1024> room{};
    const std::string_view text = utf8_of(path, room);
    machine_.add_driver(base, size, text.substr(text.rfind('\\') + 1));
  }
  if (role == Role::image_listed || !plan_.images) return true;
  const KernelEventType what = role == Role::image_load ? KernelEventType::image_load : KernelEventType::image_unload;
  const EventSubject subject = machine_.about_process(pid, header.tid);
  add(what, time_, header, subject, pid, base, size, checksum, timestamp, path);
  await_stack(header, subject, sites_of(what).stack);
  return true;
}

}  // namespace tacho::etw
