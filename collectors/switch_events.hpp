// Opens the perf events that report the switches of every thread of this process, and reads their records.
//
// There is a ring for each CPU. Each thread that exists already gets an event for each CPU, which writes to that CPU's
// ring; the threads that they start inherit them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collectors/perf_ring.hpp"
#include "collectors/thread_table.hpp"
#include "platform/cpu_set.hpp"

namespace tacho {

struct SwitchRecord {
  enum class Kind : std::uint8_t { in, out, preempted, start, exit, name, duplicate };

  Nanos time;
  std::uint32_t tid;
  std::uint16_t cpu;
  Kind kind;
  bool estimated;  // WakeEstimator has seen it
  union {
    Nanos waited;               // in
    std::uint32_t parent;       // start
    std::array<char, 16> name;  // name
  };
};

// How the calling thread stands to the program.
struct CollectorThread {
  bool is_ours = false;          // it is Tacho's, and is not to be traced
  bool own_descriptors = false;  // the program cannot see its descriptors
  std::uint32_t starter = 0;     // the program's thread that is starting the recording
  bool starter_alone = false;    // the program has no other
};

// It is large: make it part of a Mapped.
class SwitchEvents {
 public:
  SwitchEvents() = default;
  SwitchEvents(const SwitchEvents&) = delete;
  SwitchEvents& operator=(const SwitchEvents&) = delete;
  ~SwitchEvents() { close(); }

  // Adds the threads that it finds to the table. On failure nothing is left open, and `reason` says why.
  bool open(const CollectorThread& caller, ThreadTable& threads, Message& reason);
  void close();

  // The time from which records may be missing, if any ring overflowed.
  struct Read {
    std::size_t records = 0;
    std::optional<Nanos> overflow_from;
  };
  Read read(std::span<SwitchRecord> into);

  // The most that one read() can find.
  [[nodiscard]] std::size_t capacity() const;
  [[nodiscard]] bool filling() const;
  [[nodiscard]] std::uint64_t lost_records() const { return lost_records_; }

  // They become readable when a ring is filling.
  [[nodiscard]] std::span<const int> descriptors() const { return std::span(descriptors_).first(cpu_count_); }

 private:
  struct Cpu {
    int number = 0;
    PerfEvent owner;
    PerfRing ring;
    Nanos last_time = 0;
  };

  bool open_rings(const CpuSet& cpus, Message& reason);
  bool watch_threads(const CollectorThread& caller, ThreadTable& threads, Message& reason);
  bool watch(std::uint32_t tid);
  bool parse(const perf_event_header& header, Bytes body, SwitchRecord& record);
  [[nodiscard]] std::span<Cpu> cpus() const { return {reinterpret_cast<Cpu*>(cpu_memory_.data()), cpu_count_}; }
  [[nodiscard]] std::span<PerfEvent> events() const {
    return {reinterpret_cast<PerfEvent*>(event_memory_.data()), event_count_};
  }

  Mapping cpu_memory_;
  Mapping event_memory_;
  std::size_t cpu_count_ = 0;
  std::size_t event_count_ = 0;
  std::size_t event_limit_ = 0;
  int lowest_descriptor_ = 0;
  bool threads_only_ = true;
  std::uint32_t pid_ = 0;
  Nanos clock_offset_ = 0;
  std::uint64_t lost_records_ = 0;
  std::array<int, CpuSet::kMaxCpus> descriptors_;
};

}  // namespace tacho
