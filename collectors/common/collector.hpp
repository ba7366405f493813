// The interface of every collector. A collector turns one kind of data from the OS into trace events.
//
// To add one, derive a class from Collector, give it `static Mapped<T> start(CollectorContext&)`, and add a row to
// collectors/collector_table_linux.cpp or its Windows twin. start() returns an empty Mapped if there is nothing to
// collect. A fork needs no hook: the child inherits none of a collector's memory, and starts collectors of its own.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <span>

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/findings.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/selection/selection.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class ActivitySource;
class FtraceCollector;
struct FtraceLedger;
class Unwinder;

// Reserves room in the recording's buffer for the state of ftrace. It returns null if there is none.
class LedgerSource {
 public:
  virtual FtraceLedger* ledger() = 0;

 protected:
  ~LedgerSource() = default;
};

struct CollectorSetup {
  const Selection& selection;
  std::string_view derived_counters;  // see take_derived_counter()
  CollectorThread caller;
  std::uint64_t recording;  // the recording's id
};

// What the runtime gives the collectors, and what they share with each other. It outlives them.
struct CollectorContext : CollectorSetup {
  EventSink& sink;
  Findings& findings;
  LedgerSource& ledgers;  // valid only while the collectors start
  ActivitySource& activity;

  // Each is null until its row of the table has started it.
  FtraceCollector* ftrace = nullptr;
  Unwinder* unwinder = nullptr;
  // Set while the stall collector wakes the writer every few milliseconds. Others then need no wake-ups of their own.
  bool writer_wakes_often = false;
  std::array<Message, std::bit_width(+kAllStats)> refusals{};

  [[nodiscard]] bool wants(std::uint32_t builtins) const { return (selection.builtins() & builtins) != 0; }
  // Why one Builtin is not recorded. It is empty unless that source's collector has said so.
  Message& refusal(std::uint32_t builtin) { return refusals[static_cast<std::size_t>(std::countr_zero(builtin))]; }
};

// A call that a thread of the program has timed itself. include/tacho/wait.h explains the fields.
struct TimedWait {
  Nanos begin;
  Nanos end;
  std::string_view call;
  std::string_view object;
  std::string_view object_name;
  std::uint64_t object_id;
  std::optional<int> descriptor;
  std::uint32_t holder;
  std::uint32_t waker;
  std::uint64_t caller;
};

// One thread at a time calls a collector, except that any thread may call the const functions, thread_ending() and
// report_wait().
class Collector {
 public:
  static constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

  // Writes the events that are due, or with `force` all up to now. Returns when to call it again.
  virtual Nanos collect(bool force) = 0;
  // Writes the last events, at the end of the recording.
  virtual void collect_last() { collect(true); }
  // Releases the collector's kernel resources. It runs on the thread that started the collector.
  virtual void stop() {}

  // Names the writer thread, which may start later than the recording, and which is not traced.
  virtual void set_writer(std::uint32_t /*tid*/) {}
  // A thread of the program calls this as it ends. Returns whether collect() should be called soon.
  virtual bool thread_ending() { return false; }
  // The thread that has waited calls this, perhaps in a signal handler. Returns whether to call collect() soon.
  virtual bool report_wait(const TimedWait& /*wait*/) { return false; }
  // A descriptor that becomes readable when collect() should be called early. It is negative if the collector needs
  // such calls and has no descriptor, so that it must be polled.
  [[nodiscard]] virtual std::optional<int> descriptor() const { return std::nullopt; }
  // Whether a killed process would leave something behind in the kernel.
  [[nodiscard]] virtual bool outlives_process() const { return false; }

  // For the one collector of context switches: writes the CSWITCH source record and returns true.
  virtual bool describe_switches(ByteWriter& /*out*/) const { return false; }
  [[nodiscard]] virtual std::uint64_t lost_switch_records() const { return 0; }

 protected:
  ~Collector() = default;  // a collector is destroyed as its own type, by its row of the table
};

// How often the kernel's rings are read while few events come. Collectors that all use next_multiple() of it wake the
// writer at the same instants.
constexpr Nanos kRingInterval = 25 * kMillisecond;
constexpr Nanos next_multiple(Nanos interval, Nanos now) { return (now / interval + 1) * interval; }

}  // namespace tacho
