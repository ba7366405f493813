// Polls /proc and /sys for the machine's and the process's counters.
#pragma once

#include <array>
#include <optional>

#include "collectors/common/collector.hpp"
#include "platform/cpu_set.hpp"

namespace tacho {

class SystemStats final : public Collector {
 public:
  enum Counter : std::uint8_t {
    kSoftInterrupts,
    kInterrupts,
    kDiskWritten,
    kDiskRead,
    kReceived,
    kSent,
    kSwitchCount,
    kResident,
    kUsed,
    kFree,
    kBuffers,
    kFrequency,
    kContention,
    kIoWait,
    kIdle,
    kVirtual,
    kAnonymous,
    kThrottled,  // ThrottlingCollector writes this one and those after it
    kThrottledPeriods,
    kCounters
  };

  struct Definition {
    enum class Kind { absolute, delta, share };  // a share is a delta, as a percentage of another
    std::string_view name;
    std::string_view unit;
    Kind kind;
    std::uint32_t builtin;
    std::string_view origin;
    std::string_view meaning;
  };
  static std::span<const Definition, kCounters> definitions();
  static SiteId add_site(EventSink& sink, Counter counter, bool by_cpu);

  static Mapped<SystemStats> start(CollectorContext& context);
  // Takes the first reading, and reports which counters this machine lacks.
  explicit SystemStats(CollectorContext& context);

  Nanos collect(bool force) override;
  void stop() override { close_switch_counters(); }

 private:
  static constexpr int kNoCpu = -1;
  struct SwitchCounter;
  struct Reading {
    bool taken;
    std::uint64_t value;
    std::uint64_t whole;
  };

  void put(Counter counter, std::optional<std::uint64_t> value, int cpu = kNoCpu, std::uint64_t whole = 0);
  std::string_view read(const char* path) {
    return as_text(Bytes(text_).first(File::open(path, File::Access::read).read_at(0, text_)));
  }
  void read_all();
  void read_interrupts(Counter counter, const char* path);
  void read_disks();
  void read_network();
  void read_cpus();
  void read_frequencies();
  void read_contention();
  void read_machine_memory();
  void read_process();
  void open_switch_counters(const CollectorThread& caller);
  void close_switch_counters();
  [[nodiscard]] std::span<SwitchCounter> switch_counters() const;

  EventSink& sink_;
  std::uint32_t wanted_;
  std::uint32_t given_ = 0;
  Nanos interval_;
  Nanos next_reading_;
  Nanos now_ = 0;
  Mapping switch_memory_;
  std::size_t switch_count_ = 0;  // by CPU, where there is the privilege
  std::array<bool, kCounters> seen_{};
  std::array<std::array<SiteId, 2>, kCounters> sites_{};  // without and with a CPU
  std::array<std::array<Reading, kCounters>, CpuSet::kMaxCpus + 1> last_;
  std::array<std::pair<int, std::uint64_t>, CpuSet::kMaxCpus> columns_;
  std::array<std::uint8_t, 8 << 20> text_;
};

}  // namespace tacho
