#include "collectors/scheduler/switch_collector.hpp"

#include <algorithm>

#include "collectors/common/event_sites.hpp"
#include "collectors/perf/perf_records.hpp"
#include "collectors/perf/probe.hpp"
#include "platform/clock.hpp"

namespace tacho {

using Kind = SwitchRecord::Kind;

bool SwitchCollector::start(const CollectorThread& caller, Message& reason) {
  // The kernel accepts events for CPUs that are offline or outside the cpuset, so a CPU that is added later is watched.
  const CpuSet cpus = CpuSet::possible();
  is_by_thread_ = cpus.count() > ProcessEvents::kMostCheapCpus;
  attributes_ = dummy_event();
  attributes_.context_switch = attributes_.task = attributes_.comm = 1;
  if (is_by_thread_) attributes_.sample_type |= PERF_SAMPLE_CPU;
  if (!(is_by_thread_ ? by_thread_.open(attributes_, caller, reason)
                      : by_cpu_.open({&attributes_, 1}, cpus, caller, threads_, reason))) {
    return false;
  }

  // There is room for all that the rings are meant to hold, and half as much again for what is left from the last read.
  constexpr std::size_t kSmallestRecord = 24;
  const std::size_t in_rings =
      is_by_thread_ ? 2 * RingSet::kSharedBytes : cpus.count() * rings().members()[0].ring.size();
  memory_ = Mapping::anonymous(3 * in_rings / kSmallestRecord / 2 * sizeof(SwitchRecord));
  if (!memory_) {
    stop();
    reason.assign("there is no memory");
    return false;
  }
  sites_ = {sink_.site(is_by_thread_ ? kLateSwitchesKnownSite : kSwitchesKnownSite),
            sink_.site(kSwitchOutSite),
            sink_.site(kBareSwitchInSite),
            sink_.site(kThreadStartSite),
            sink_.site(kThreadExitSite),
            sink_.site(kThreadNameSite)};
  known_until_ = monotonic_now();
  write_new_names(known_until_);
  return true;
}

void SwitchCollector::stop() {
  by_cpu_.close();
  by_thread_.close();
}

void SwitchCollector::write_new_names(Nanos time) {
  threads_.for_each([&](ThreadEntry& thread) {
    if (thread.task.proc_id == 0 || std::exchange(thread.is_named, true)) return;
    thread.set_name(name_of(thread.task.proc_id));
    if (thread.name_text().empty() || sink_.open_batch(1) == 0) return;
    sink_.add_named(sites_.name, time, thread.name_text(), {thread.task.tid});
    sink_.close_batch(true);
  });
}

std::span<SwitchRecord> SwitchCollector::room() const {
  return {reinterpret_cast<SwitchRecord*>(memory_.data()), memory_.size() / sizeof(SwitchRecord)};
}

bool SwitchCollector::parse(const perf_event_header& header, Bytes body, SwitchRecord& record) {
  const std::optional<PerfRecord> decoded = decode_perf_record(header, body, attributes_.sample_type);
  if (!decoded) return false;
  record.time = static_cast<Nanos>(decoded->time) + clock_offset_;
  record.tid = decoded->subject_tid;
  record.parent = decoded->parent_tid;
  if (is_by_thread_) record.cpu = static_cast<std::uint16_t>(decoded->cpu);
  lost_records_ += decoded->lost;

  switch (header.type) {
    case PERF_RECORD_SWITCH:
      record.kind = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? Kind::preempted : Kind::out;
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) record.kind = Kind::in;
      record.tid = decoded->tid;
      return decoded->pid == pid_;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      record.kind = header.type == PERF_RECORD_FORK ? Kind::start : Kind::exit;
      break;
    case PERF_RECORD_COMM:
      record.kind = Kind::name;
      record.name = {};
      decoded->text.copy(record.name.data(), record.name.size() - 1);
      break;
    default:
      return false;
  }
  return decoded->subject_pid == pid_;
}

void SwitchCollector::read() {
  constexpr std::size_t kLargestRecord = 128;
  std::array<std::uint8_t, kLargestRecord> joined{};
  for (RingSet::Member& member : rings().members()) {
    if (is_by_thread_ && member.ring.used() >= member.ring.size() / 4) by_thread_.enlarge(member);
    const bool overflowed = member.ring.drain(joined, [&](const perf_event_header& header, Bytes body) {
      if (count_ == room().size()) return false;
      SwitchRecord& record = room()[count_] = {};
      record.cpu = static_cast<std::uint16_t>(member.cpu);
      if (!parse(header, body, record)) return true;
      member.last_time = record.time;
      member.retired |= is_by_thread_ && record.kind == Kind::exit;
      saw_thread_change_ |= record.kind == Kind::start || record.kind == Kind::exit;
      ++count_;
      return true;
    });
    if (overflowed || (count_ == room().size() && member.ring.used() != 0))
      gap_ = Gap{gap_ ? std::min(gap_->from, member.last_time) : member.last_time, 0};
  }
  if (gap_) gap_->to = monotonic_now();
  if (is_by_thread_) by_thread_.rings().remove_retired();
}

void SwitchCollector::watch_new_threads() {
  saw_thread_change_ = false;
  const int error = by_thread_.watch_new_threads();
  if (error == 0 || std::exchange(noted_missed_threads_, true)) return;
  const Message why = error == ENOBUFS ? Message::of("there are too many") : explain_ring_refusal(error);
  findings_.add("note", Message::of("Some threads have no context switches: ", why, "."));
}

// A thread that is watched twice, by its own and inherited events or by an old and a new ring, has each record twice.
void SwitchCollector::mark_duplicates(Nanos until) {
  using State = ThreadEntry::State;
  for (SwitchRecord& record : records()) {
    if (record.time > until) break;
    // The end of a thread that has no ring may never be seen, so its start and its name are left out too.
    const bool introduces = record.kind == Kind::start || record.kind == Kind::name;
    if (is_by_thread_ && introduces && threads_.find(record.tid) == nullptr) record.kind = Kind::dropped;
    const bool leaves = record.kind == Kind::out || record.kind == Kind::preempted;
    ThreadEntry* thread =
        leaves || record.kind == Kind::in || record.kind == Kind::start ? threads_.find_or_add(record.tid) : nullptr;
    const State next = leaves ? State::off_cpu : record.kind == Kind::in ? State::running : State::born;
    if (thread != nullptr && std::exchange(thread->state, next) == next) record.kind = Kind::dropped;
  }
}

bool SwitchCollector::collect(bool find_threads) {
  if (find_threads) {
    by_thread_.retire_ended_threads();
    watch_new_threads();
  }
  const Nanos until = monotonic_now();
  read();
  std::ranges::sort(records(), {}, &SwitchRecord::time);
  const bool any = count_ != 0;

  // In a gap, a record cannot be compared with the one before it, so duplicates there are not removed.
  if (const std::optional<Gap> gap = std::exchange(gap_, std::nullopt)) {
    mark_duplicates(gap->from);
    write_until(gap->from, true);
    write_until(gap->to, false);
    threads_.for_each([&](ThreadEntry& thread) {
      thread.state = ThreadEntry::State::unknown;
      if (!running_time_of(thread.task.tid)) threads_.remove(thread.task.tid);
    });
  } else {
    mark_duplicates(until);
    write_until(until, true);
  }

  if (find_threads) {
    threads_.for_each([&](const ThreadEntry& thread) {
      if (has_ended(thread.task.tid)) threads_.remove(thread.task.tid);
    });
    write_new_names(known_until_);
  }

  const std::span<SwitchRecord> left = records();
  std::memmove(room().data(), left.data(), left.size_bytes());
  count_ = left.size();
  written_ = 0;
  return any;
}

void SwitchCollector::write_until(Nanos until, bool complete) {
  auto due =
      static_cast<std::size_t>(std::ranges::upper_bound(records(), until, {}, &SwitchRecord::time) - records().begin());
  do {
    // A thread's start needs a second event, for its name, so allow two events for each record.
    const std::size_t granted = sink_.open_batch(1 + 2 * due);
    const std::span<const SwitchRecord> batch = records().first(granted == 0 ? due : (granted - 1) / 2);
    written_ += batch.size();
    due -= batch.size();
    const Nanos from = known_until_;
    known_until_ = std::max(from, due == 0 ? until : records().front().time);
    if (granted == 0) {
      for (const SwitchRecord& record : batch) {
        if (record.kind == Kind::exit) threads_.remove(record.tid);
      }
      return;
    }
    if (complete && known_until_ > from) sink_.add(sites_.known, from, {static_cast<Word>(known_until_)});
    for (const SwitchRecord& record : batch) write(record);
    sink_.close_batch(!batch.empty());
  } while (due != 0);
}

void SwitchCollector::write(const SwitchRecord& record) {
  const Word tid = record.tid;
  const auto rename = [&](std::string_view name) {
    if (ThreadEntry* thread = threads_.find_or_add(record.tid)) thread->set_name(name);
    sink_.add_named(sites_.name, record.time, name, {tid});
  };

  switch (record.kind) {
    case Kind::in:
      return sink_.add(sites_.in, record.time, {tid, record.cpu});
    case Kind::out:
    case Kind::preempted:
      return sink_.add(sites_.out, record.time, {tid, record.cpu, record.kind == Kind::preempted ? 1U : 0U});
    case Kind::start:
      sink_.add(sites_.start, record.time, {tid});
      if (const ThreadEntry* parent = threads_.find(record.parent)) rename(ThreadName::of(parent->name_text()));
      return;
    case Kind::exit:
      threads_.remove(record.tid);
      return sink_.add(sites_.exit, record.time, {tid});
    case Kind::name:
      return rename(record.name.data());
    case Kind::dropped:
      return;
  }
}

}  // namespace tacho
