#include "collectors/etw/recording/decoder.hpp"

#include "collectors/common/event_sites.hpp"
#include "collectors/etw/layout.hpp"

namespace tacho::etw {
namespace {

// An ETW tick is about 100 ns. Events within one tick are spaced this far apart, which keeps their order in the trace
// and leaves room for the events that must come just before or after each.
constexpr Nanos kStep = 4;

// How long to wait for an event's stack. The thread may sleep in the kernel before ETW can walk its stack.
constexpr std::int64_t kSecondsForStack = 2;

}  // namespace

EtwDecoder::EtwDecoder(EventSink& sink, Api& api, const SessionPlan& plan)
    : sink_(sink),
      plan_(plan),
      machine_(api, plan),
      output_(sink),
      stacks_(machine_, output_),
      switches_(sink, plan.from),
      wake_site_(sink.site(kWakeUpSite)),
      reason_site_(sink.site(kSwitchReasonSite)),
      name_site_(sink.site(kThreadNameSite)),
      switch_stack_site_(output_.stack_site("switch_out")),
      timer_site_(output_.sample_site("cpu-clock", "ns")),
      fault_site_(output_.sample_site("major-faults")),
      timer_period_(kProfileIntervalUnit * plan.timer_interval) {
  for (std::size_t index = 0; index < plan.counter_count; ++index) {
    counter_sites_[index] = output_.sample_site(plan.counters[index].name);
    counter_periods_[index] = plan.counters[index].interval;
  }
  for (std::size_t index = 0; index < sites_.size(); ++index)
    sites_[index] = output_.kernel_sites(kTracepoints[index].name, 8, kTracepoints[index].fields);
}

EtwDecoder::Reader EtwDecoder::reader_of(Role role) {
  static constexpr std::array<std::pair<Role, Reader>, 23> kReaders = {{
      {Role::context_switch, &EtwDecoder::read_switch},
      {Role::ready, &EtwDecoder::read_ready},
      {Role::stack, &EtwDecoder::read_stack},
      {Role::timer_sample, &EtwDecoder::read_timer_sample},
      {Role::counter_sample, &EtwDecoder::read_counter_sample},
      {Role::interval_change, &EtwDecoder::read_interval},
      {Role::dpc, &EtwDecoder::read_dpc},
      {Role::timer_dpc, &EtwDecoder::read_dpc},
      {Role::interrupt, &EtwDecoder::read_interrupt},
      {Role::disk_queue, &EtwDecoder::read_disk_queue},
      {Role::disk_transfer, &EtwDecoder::read_disk_completion},
      {Role::disk_flush, &EtwDecoder::read_disk_completion},
      {Role::hard_fault, &EtwDecoder::read_hard_fault},
      {Role::thread_start, &EtwDecoder::read_thread},
      {Role::thread_end, &EtwDecoder::read_thread},
      {Role::thread_listed, &EtwDecoder::read_thread},
      {Role::thread_named, &EtwDecoder::read_thread_name},
      {Role::process_start, &EtwDecoder::read_process},
      {Role::process_end, &EtwDecoder::read_process},
      {Role::process_listed, &EtwDecoder::read_process},
      {Role::image_load, &EtwDecoder::read_image},
      {Role::image_unload, &EtwDecoder::read_image},
      {Role::image_listed, &EtwDecoder::read_image},
  }};
  for (const auto& [known, reader] : kReaders) {
    if (known == role) return reader;
  }
  return nullptr;
}

void EtwDecoder::decode(const EtwEvent& event, KindId kind) {
  time_ = std::exchange(ticks_, event.header.ticks) == event.header.ticks ? time_ + kStep : plan_.nanos(ticks_);
  time_ = std::max(time_, kStep);
  newest_ = std::max(newest_, time_);
  if (in_gap_ && time_ > gap_until_) {
    in_gap_ = false;
    machine_.note_gap();
  }
  const Role role = role_of(event.header);
  if (kind != 0) return read_described(event, kind, role);
  const Reader reader = reader_of(role);
  if (reader == nullptr || (this->*reader)(event)) return;
  ++malformed_;
  if (class_of(event.header) == Class::thread) note_gap(time_);
}

void EtwDecoder::put(ByteWriter& out, std::string_view text) {
  out.bytes(as_bytes(text.substr(0, 1024)));
  out.fixed('\0');
}

void EtwDecoder::await_stack(const EtwHeader& header, const EventSubject& subject, SiteId site) {
  if (subject.owner != KernelOwner::this_process || !plan_.stacked.has(header)) return;
  if (KnownThread* thread = machine_.own(subject.tid))
    stacks_.await(*thread, {{site, time_ - 1, subject.tid, header.cpu}, header.ticks, std::nullopt});
}

// The kernel often logs an event in the context of another thread, and names the one that caused it in the payload.
void EtwDecoder::add_kind(KindId id, const EtwHeader& header, std::string_view name, std::string_view fields) {
  const KernelSites sites = output_.kernel_sites(name, header.pointer_size(), fields);
  const auto after = [&](std::initializer_list<std::string_view> names) {
    const std::optional<std::size_t> at = offset_of(fields, header.pointer_size(), names);
    return at && class_of(header) != Class::none ? *at + 1 : 0;
  };
  kinds_[id] = {sites.event, sites.stack, after({"TTID", "TThreadId", "ThreadId", "IssuingThreadId"}),
                after({"PID", "ProcessId"})};
}

void EtwDecoder::read_described(const EtwEvent& event, KindId id, Role role) {
  const EtwHeader& header = event.header;
  const Kind& kind = kinds_[id];
  const auto id_after = [&](std::size_t after) {
    PayloadReader in(event);
    in.skip(after - 1);
    return in.u32();
  };
  EventSubject subject{.wanted = true};
  if (role == Role::described_for_machine) {
    // The event belongs to no thread.
  } else if (kind.after_tid_at != 0) {
    subject = machine_.about_thread(id_after(kind.after_tid_at));
  } else if (kind.after_pid_at != 0) {
    subject = machine_.about_process(id_after(kind.after_pid_at), machine_.context_of(header));
  } else if (time_ < plan_.from) {
    // At the start, the kernel lists what the whole machine has open, in the context of the thread that set it up.
    subject.wanted = plan_.system;
  } else if (header.pid == kNoId) {
    subject = machine_.about_thread(machine_.context_of(header));
  } else {
    machine_.confirm_thread(header.tid, header.pid);
    subject = machine_.about_process(header.pid, header.tid);
  }

  std::array<std::uint8_t, EventDescription::kLongestHead> room{};
  ByteWriter head(room);
  EventDescription::write_head(header, head);
  output_.kernel(kind.event_site, time_, header.cpu, subject, head.written(), event.payload);
  await_stack(header, subject, kind.stack_site);
  if (subject.owner == KernelOwner::this_process)
    stacks_.write({kind.stack_site, time_ - 1, subject.tid, header.cpu}, event.stack, event.frame_size);
}

void EtwDecoder::note_gap(Nanos until) {
  gap_until_ = std::max(gap_until_, until);
  in_gap_ = true;
  machine_.note_gap();
}

void EtwDecoder::write(Nanos complete_until) {
  if (malformed_ != 0) sink_.add_lost(time_, std::exchange(malformed_, 0));
  stacks_.give_up_before(std::max<std::int64_t>(ticks_, 0) - kSecondsForStack * plan_.ticks_per_second);
  output_.flush();
  if (!plan_.switches) return switches_.write_until(time_, false);
  switches_.write_until(std::min(gap_until_, complete_until), false);
  switches_.write_until(complete_until, true);
}

void EtwDecoder::write_last(Nanos complete_until) {
  stacks_.give_up_before(kEndOfTime);
  write(complete_until);
  switches_.write_until(time_, false);
}

}  // namespace tacho::etw
