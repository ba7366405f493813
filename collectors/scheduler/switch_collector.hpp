// Records every context switch of this process's threads, from perf events. It writes them in time order, along with
// `switches_known` events that say for which intervals none is missing.
#pragma once

#include <optional>
#include <span>

#include "collectors/common/sink.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/perf/process_events.hpp"
#include "platform/process.hpp"

namespace tacho {

struct SwitchRecord {
  enum class Kind : std::uint8_t { in, out, preempted, start, exit, name, duplicate };

  Nanos time;
  std::uint32_t tid;
  std::uint16_t cpu;
  Kind kind;
  union {
    std::uint32_t parent;       // for Kind::start
    std::array<char, 16> name;  // for Kind::name
  };
};

class SwitchCollector {
 public:
  SwitchCollector(EventSink& sink, ThreadTable& threads) : sink_(sink), threads_(threads) {}

  // On failure, `reason` says why.
  bool start(const CollectorThread& caller, Message& reason);
  void stop() { events_.close(); }

  // Returns whether there were any switches.
  bool collect();

  [[nodiscard]] const ProcessEvents& events() const { return events_; }
  [[nodiscard]] std::uint64_t lost_records() const { return lost_records_; }

 private:
  struct Gap {
    Nanos from;
    Nanos to;
  };

  struct Sites {
    SiteId known, out, in, start, exit, name;
  };

  bool parse(const perf_event_header& header, Bytes body, SwitchRecord& record);
  void read();
  void mark_duplicates(Nanos until);
  void write_until(Nanos until, bool complete);
  void write(const SwitchRecord& record);
  [[nodiscard]] std::span<SwitchRecord> room() const;
  [[nodiscard]] std::span<SwitchRecord> records() const { return room().subspan(written_, count_ - written_); }

  EventSink& sink_;
  ThreadTable& threads_;
  Sites sites_{};
  Mapping memory_;
  std::size_t count_ = 0;
  std::size_t written_ = 0;
  Nanos known_until_ = 0;
  std::optional<Gap> gap_;  // in which a ring overflowed
  std::uint32_t pid_ = current_pid();
  Nanos clock_offset_ = time_namespace_offset();
  std::uint64_t lost_records_ = 0;
  perf_event_attr attributes_{};
  ProcessEvents events_;
};

}  // namespace tacho
