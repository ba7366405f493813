#include "collectors/scheduler/switch_events.hpp"

#include <unistd.h>

#include <algorithm>

#include "collectors/perf/perf_records.hpp"
#include "collectors/perf/probe.hpp"

namespace tacho {
namespace {

constexpr std::size_t kSmallestRecord = 24;
constexpr std::size_t kLargestRecord = 128;

}  // namespace

bool SwitchEvents::open(const CollectorThread& caller, ThreadTable& threads, Message& reason) {
  pid_ = static_cast<std::uint32_t>(getpid());
  clock_offset_ = time_namespace_offset();
  attributes_ = dummy_event();
  attributes_.context_switch = 1;
  attributes_.task = 1;
  attributes_.comm = 1;
  return ProcessEvents::open({&attributes_, 1}, caller, threads, reason);
}

std::size_t SwitchEvents::capacity() const { return cpus().size() * cpus().front().ring.size() / kSmallestRecord; }

bool SwitchEvents::parse(const perf_event_header& header, Bytes body, SwitchRecord& record) {
  using Kind = SwitchRecord::Kind;
  const std::optional<PerfRecord> decoded = decode_perf_record(header, body, attributes_.sample_type);
  if (!decoded) return false;
  record.time = static_cast<Nanos>(decoded->time) + clock_offset_;
  record.tid = decoded->subject_tid;
  record.parent = decoded->parent_tid;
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

SwitchEvents::Read SwitchEvents::read(std::span<SwitchRecord> into) {
  Read result;
  std::array<std::uint8_t, kLargestRecord> joined{};
  for (Cpu& cpu : cpus()) {
    const bool overflowed = cpu.ring.drain(joined, [&](const perf_event_header& header, Bytes body) {
      if (result.records == into.size()) return false;
      SwitchRecord& record = into[result.records];
      record = {};
      record.cpu = static_cast<std::uint16_t>(cpu.number);
      if (parse(header, body, record)) {
        cpu.last_time = record.time;
        ++result.records;
      }
      return true;
    });
    if (overflowed || (result.records == into.size() && cpu.ring.used() != 0)) {
      result.overflow_from = std::min(result.overflow_from.value_or(cpu.last_time), cpu.last_time);
    }
  }
  return result;
}

}  // namespace tacho
