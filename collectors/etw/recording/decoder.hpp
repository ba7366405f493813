// Turns ETW's events, which it should get in time order, into those of docs/format.md. Where one comes too late to be
// understood, there is a gap. It must live in a Mapped.
#pragma once

#include "collectors/etw/recording/inbox.hpp"
#include "collectors/etw/recording/sorted_output.hpp"
#include "collectors/etw/recording/stack_joiner.hpp"
#include "collectors/etw/recording/switch_queue.hpp"

namespace tacho::etw {

class EtwDecoder {
 public:
  EtwDecoder(EventSink& sink, Api& api, const SessionPlan& plan);

  void add_kind(KindId id, const EtwHeader& header, std::string_view name, std::string_view fields);
  // `kind` is 0 for an event that has no description. One that is too short for its type counts as lost.
  void decode(const EtwEvent& event, KindId kind);

  // Some events up to this time are missing, or will turn out to be.
  void note_gap(Nanos until);
  // Writes what is ready. All events up to `complete_until` have been given, but for the gaps.
  void write(Nanos complete_until);
  // Like write(), when no more events will come.
  void write_last(Nanos complete_until);

  void leave_out(std::uint32_t tid) { machine_.leave_out(tid); }

 private:
  // Reads an event that happened at `time_`. Returns false if it is malformed.
  using Reader = bool (EtwDecoder::*)(const EtwEvent&);
  static Reader reader_of(Role role);

  // In decoder_scheduling.cpp.
  bool read_switch(const EtwEvent& event);
  bool read_ready(const EtwEvent& event);
  bool read_thread(const EtwEvent& event);
  bool read_thread_name(const EtwEvent& event);
  bool read_process(const EtwEvent& event);
  bool read_image(const EtwEvent& event);
  void name_thread(std::uint32_t tid, Bytes utf16);

  // In decoder_devices.cpp.
  bool read_timer_sample(const EtwEvent& event);
  bool read_counter_sample(const EtwEvent& event);
  bool read_interval(const EtwEvent& event);
  bool read_dpc(const EtwEvent& event);
  bool read_interrupt(const EtwEvent& event);
  bool read_disk_queue(const EtwEvent& event);
  bool read_disk_completion(const EtwEvent& event);
  bool read_hard_fault(const EtwEvent& event);
  void add_sample(const EtwEvent& event, SampleHeader sample, std::uint64_t address);

  bool read_stack(const EtwEvent& event) { return stacks_.take_walk(event); }
  void read_described(const EtwEvent& event, KindId id, Role role);

  // The values are numbers, text that gets a terminator, and bytes.
  template <class... Values>
  void add(KernelEventType what, Nanos time, const EtwHeader& header, const EventSubject& subject,
           const Values&... values) {
    if (!subject.wanted) return;
    ByteWriter out(record_);
    (put(out, values), ...);
    output_.kernel(sites_of(what).event, time, header.cpu, subject, out.written());
  }
  static void put(ByteWriter& out, std::integral auto number) { out.fixed(number); }
  static void put(ByteWriter& out, std::string_view text);
  static void put(ByteWriter& out, Bytes bytes) { out.bytes(bytes.first(std::min(bytes.size(), out.room().size()))); }

  [[nodiscard]] const KernelSites& sites_of(KernelEventType what) const {
    return sites_[static_cast<std::size_t>(what)];
  }
  // If stacks are enabled for this ETW event, waits for one to go with the `kernel` event that was just made of it.
  void await_stack(const EtwHeader& header, const EventSubject& subject, SiteId site);

  struct Kind {
    SiteId event_site;
    SiteId stack_site;
    // 1 plus the payload's offset of the thread id and of the process id, or 0 if it has none.
    std::size_t after_tid_at;
    std::size_t after_pid_at;
  };

  EventSink& sink_;
  const SessionPlan& plan_;
  MachineState machine_;
  SortedOutput output_;
  StackJoiner stacks_;
  SwitchQueue switches_;

  SiteId wake_site_, reason_site_, name_site_, switch_stack_site_, timer_site_, fault_site_;
  std::array<SiteId, ProfiledCounter::kMost> counter_sites_{};
  std::array<std::uint64_t, ProfiledCounter::kMost> counter_periods_{};
  std::array<KernelSites, kTracepoints.size()> sites_{};
  Nanos timer_period_;

  std::int64_t ticks_ = 0;  // of the event at hand
  Nanos time_ = 0;
  Nanos newest_ = 0;       // of all so far
  Nanos last_ending_ = 0;  // of a thread of the program
  Nanos gap_until_ = 0;
  bool in_gap_ = false;
  std::uint64_t malformed_ = 0;
  std::array<Kind, kMaxKinds + 1> kinds_;
  std::array<std::uint8_t, kMaxText> record_;
};

}  // namespace tacho::etw
