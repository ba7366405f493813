// Perf events on every thread of this process.
//
// There is a ring for each CPU. Each thread that exists already gets an event of each kind for each CPU, which writes
// to that CPU's ring; the threads that they start inherit them.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/perf/perf_ring.hpp"
#include "platform/cpu_set.hpp"

namespace tacho {

// It must live in a Mapped.
class ProcessEvents {
 public:
  struct Cpu {
    int number = 0;
    PerfEvent owner;
    PerfRing ring;
    Nanos last_time = 0;
  };

  struct Origin {
    std::size_t kind;
    std::size_t root;  // the index of the original thread from which the event was inherited
  };

  // For kinds of event that differ between the cores of a hybrid CPU.
  class Variants {
   public:
    virtual void adapt(std::size_t kind, int cpu, perf_event_attr& attributes) const = 0;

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
  bool open(std::span<const perf_event_attr> kinds, const CollectorThread& caller, ThreadTable& threads,
            Message& reason, const Variants* variants = nullptr);
  void close();

  [[nodiscard]] std::span<Cpu> cpus() const { return {reinterpret_cast<Cpu*>(cpu_memory_.data()), cpu_count_}; }
  // Looks up the event with a record's PERF_SAMPLE_ID.
  [[nodiscard]] std::optional<Origin> origin_of(std::uint64_t id) const;

  [[nodiscard]] Totals totals_of(std::size_t kind) const;
  [[nodiscard]] bool filling() const;

  // Descriptors that become readable when a ring is filling.
  [[nodiscard]] std::span<const int> descriptors() const { return std::span(descriptors_).first(cpu_count_); }

 private:
  bool open_rings(const CpuSet& cpus, Message& reason);
  bool watch_threads(const CollectorThread& caller, ThreadTable& threads, Message& reason);
  bool watch(std::uint32_t tid);
  bool add_event(perf_event_attr attributes, std::uint32_t tid, const Cpu& cpu);
  [[nodiscard]] std::span<PerfEvent> events() const {
    return {reinterpret_cast<PerfEvent*>(event_memory_.data()), event_count_};
  }

  std::span<const perf_event_attr> kinds_;
  const Variants* variants_ = nullptr;
  Mapping cpu_memory_;
  Mapping event_memory_;
  std::size_t cpu_count_ = 0;
  std::size_t event_count_ = 0;
  std::size_t event_limit_ = 0;
  int lowest_descriptor_ = 0;
  bool threads_only_ = true;
  std::array<int, CpuSet::kMaxCpus> descriptors_;
};

}  // namespace tacho
