// Records scheduling in as much detail as the machine allows: every context switch, or else each thread's totals.
#pragma once

#include <optional>
#include <string_view>

#include "collectors/common/collector.hpp"
#include "collectors/scheduler/switch_collector.hpp"
#include "collectors/scheduler/totals_collector.hpp"

namespace tacho {

class SchedulerCollector final : public Collector {
 public:
  static Mapped<SchedulerCollector> start(CollectorContext& context);
  explicit SchedulerCollector(CollectorContext& context);

  Nanos collect(bool force) override;
  void stop() override { switches_.stop(); }
  bool thread_ending() override;
  [[nodiscard]] std::optional<int> descriptor() const override;
  bool describe_switches(ByteWriter& out) const override;
  [[nodiscard]] std::uint64_t lost_switch_records() const override { return switches_.lost_records(); }

 private:
  enum class Detail { nothing, totals, switches };

  CollectorContext& context_;
  Detail detail_ = Detail::nothing;
  bool knows_waits_ = own_waiting_time().has_value();  // whether the kernel keeps schedstat
  Nanos next_ = 0;
  Nanos next_thread_search_ = 0;
  LastSamples last_samples_;
  ThreadTable threads_;
  SwitchCollector switches_;
  TotalsCollector totals_;
};

}  // namespace tacho
