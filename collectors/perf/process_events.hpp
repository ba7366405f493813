// Perf events on every thread of this process, from the thread's first instruction.
//
// There is a ring for each CPU. Each thread that exists already gets an event of each kind for each CPU, which writes
// to that CPU's ring; the threads that they start inherit them. That makes a thread's creation take about 2 µs longer
// for each CPU.
#pragma once

#include <cstdint>
#include <span>

#include "collectors/common/descriptor_space.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/perf/ring_set.hpp"
#include "platform/cpu_set.hpp"

namespace tacho {

class ProcessEvents {
 public:
  // With more CPUs, anything that is on by default finds another way.
  static constexpr std::size_t kMostCheapCpus = 8;

  struct Origin {
    std::size_t kind;
    std::size_t root;  // the index of the original thread from which the event was inherited
  };

  // For kinds of event that differ between the cores of a hybrid CPU, or with the size of the ring.
  class Variants {
   public:
    virtual void adapt(std::size_t kind, const RingSet::Member& cpu, perf_event_attr& attributes) const = 0;

   protected:
    ~Variants() = default;
  };

  // The sums of a kind's events, which must have this read_format, with or without kFormatLost.
  static constexpr std::uint64_t kFormatTimes = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  static constexpr std::uint64_t kFormatLost = 1 << 4;  // from Linux 6.0
  struct Totals {
    std::uint64_t enabled = 0;
    std::uint64_t running = 0;
    std::uint64_t lost = 0;
  };

  ProcessEvents() = default;
  ProcessEvents(const ProcessEvents&) = delete;
  ProcessEvents& operator=(const ProcessEvents&) = delete;
  ~ProcessEvents() { close(); }

  // Adds the threads that it finds to the table. On failure nothing is left open, and `reason` says why. `kinds` must
  // outlive it.
  bool open(std::span<const perf_event_attr> kinds, const CpuSet& cpus, const CollectorThread& caller,
            ThreadTable& threads, Message& reason, const Variants* variants = nullptr);
  void close();

  [[nodiscard]] const RingSet& rings() const { return rings_; }
  // Looks up the event with a record's PERF_SAMPLE_ID.
  [[nodiscard]] std::optional<Origin> origin_of(std::uint64_t id) const;
  [[nodiscard]] Totals totals_of(std::size_t kind) const;

 private:
  int open_rings(const CpuSet& cpus, const CollectorThread& caller, DescriptorSpace& space);
  bool watch_threads(const CollectorThread& caller, DescriptorSpace& space, ThreadTable& threads, Message& reason);
  bool watch(std::uint32_t tid, DescriptorSpace& space);
  bool add_event(perf_event_attr attributes, std::uint32_t tid, const RingSet::Member& cpu, DescriptorSpace& space);
  [[nodiscard]] std::size_t cpu_count() const { return rings_.members().size(); }
  [[nodiscard]] std::span<PerfEvent> events() const {
    return {reinterpret_cast<PerfEvent*>(event_memory_.data()), event_count_};
  }

  std::span<const perf_event_attr> kinds_;
  const Variants* variants_ = nullptr;
  RingSet rings_;
  Mapping event_memory_;
  std::size_t event_count_ = 0;
  bool threads_only_ = true;
};

}  // namespace tacho
