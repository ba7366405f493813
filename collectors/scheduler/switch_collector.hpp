// Records every context switch of this process's threads, from perf events. It writes them in time order, along with
// `switches_known` events that say for which intervals none is missing.
//
// With few CPUs it uses ProcessEvents, which miss nothing and need little locked memory however many threads there
// are. With more, those would slow down the creation of threads, so it uses ThreadRings.
#pragma once

#include <optional>
#include <span>

#include "collectors/common/findings.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/perf/process_events.hpp"
#include "collectors/perf/thread_rings.hpp"
#include "platform/process.hpp"

namespace tacho {

struct SwitchRecord {
  enum class Kind : std::uint8_t { in, out, preempted, start, exit, name, dropped };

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
  SwitchCollector(EventSink& sink, Findings& findings, ThreadTable& threads)
      : sink_(sink), findings_(findings), threads_(threads), by_thread_(threads) {}

  // On failure, `reason` says why.
  bool start(const CollectorThread& caller, Message& reason);
  void stop();

  // Returns whether there were any switches. `find_threads` is for when may_miss_threads() is true.
  bool collect(bool find_threads);

  [[nodiscard]] bool is_by_thread() const { return is_by_thread_; }
  [[nodiscard]] bool may_miss_threads() const {
    return is_by_thread_ && (saw_thread_change_ || by_thread_.thread_count_has_changed());
  }
  [[nodiscard]] const RingSet& rings() const { return is_by_thread_ ? by_thread_.rings() : by_cpu_.rings(); }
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
  void watch_new_threads();
  void write_new_names(Nanos time);
  void mark_duplicates(Nanos until);
  void write_until(Nanos until, bool complete);
  void write(const SwitchRecord& record);
  [[nodiscard]] std::span<SwitchRecord> room() const;
  [[nodiscard]] std::span<SwitchRecord> records() const { return room().subspan(written_, count_ - written_); }

  EventSink& sink_;
  Findings& findings_;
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
  bool is_by_thread_ = false;
  bool saw_thread_change_ = false;  // a thread has started or ended since the threads were last listed
  bool noted_missed_threads_ = false;
  ProcessEvents by_cpu_;
  ThreadRings by_thread_;
};

}  // namespace tacho
