// The collectors of one recording, as the runtime sees them. Each function passes its call on to all that are running;
// collectors/common/collector.hpp says what it does and which threads may call it.
#pragma once

#include "collectors/collector_table.hpp"

namespace tacho {

class OsCollectors {
 public:
  OsCollectors();
  ~OsCollectors();

  // Returns false only for lack of memory. A source that is unavailable is listed in findings() with the reason.
  [[nodiscard]] bool start(EventSink& sink, LedgerSource& ledgers, ActivitySource& activity,
                           const CollectorSetup& setup);
  void set_writer(std::uint32_t tid);
  void release_memory();

  // These may be called only after start() has returned true.
  Nanos collect(bool force);
  void collect_last();
  void stop();
  bool thread_ending();
  bool report_wait(const TimedWait& wait);
  [[nodiscard]] std::span<const int> descriptors();
  [[nodiscard]] bool outlive_process() const;
  void describe_switches(ByteWriter& out) const;
  [[nodiscard]] std::uint64_t lost_switch_records() const;
  [[nodiscard]] const Findings* findings() const;

 private:
  struct State;

  Mapped<State> state_;
  std::uint32_t writer_tid_ = 0;
};

}  // namespace tacho
