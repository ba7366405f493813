// All that the OS adds to a recording, as the runtime sees it. Each system has its own implementation. One thread at a
// time uses it, but for the const functions and thread_ending().
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/findings.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/selection/selection.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class ActivitySource;
struct FtraceLedger;

// Gives the room for a recording's ledger in its buffer, or null.
class LedgerSource {
 public:
  virtual FtraceLedger* ledger() = 0;

 protected:
  ~LedgerSource() = default;
};

class OsCollectors {
 public:
  struct Setup {
    const Selection& selection;
    std::string_view derived_counters;
    CollectorThread caller;
    std::uint64_t recording;
  };

  OsCollectors();
  OsCollectors(const OsCollectors&) = delete;
  OsCollectors& operator=(const OsCollectors&) = delete;
  ~OsCollectors();

  // The rest may be called only after this has returned true. A source that cannot be had is no failure.
  [[nodiscard]] bool start(EventSink& sink, LedgerSource& ledgers, ActivitySource& activity, const Setup& setup);

  // The writer has a thread now, which is not to be traced. It calls this itself.
  void set_writer(std::uint32_t tid) { writer_ = tid; }

  // Collects what is due, or all up to this instant if `now_or_never`. Returns when to call it again.
  Nanos collect(bool now_or_never);
  void collect_last();
  // On the thread that started them.
  void stop();
  void release_memory();

  // They become readable when collect() should be called sooner.
  [[nodiscard]] std::span<const int> descriptors() const;

  // Writes the about records of CSWITCH and of what goes with it.
  void describe_switches(ByteWriter& out) const;
  // The other sources' records. Null if none was asked for.
  [[nodiscard]] const Findings* findings() const;
  [[nodiscard]] std::uint64_t lost_switch_records() const;
  // Whether they have set up something in the kernel that a killed process would leave behind.
  [[nodiscard]] bool outlive_process() const;

  // For a thread of the program to call as it ends. Returns whether collect() should be called soon.
  bool thread_ending();

 private:
  struct Parts;
  Mapped<Parts> parts_;
  std::uint32_t writer_ = 0;
};

// Frees what the collectors of dead processes have left in the kernel.
void remove_dead_collectors();

}  // namespace tacho
