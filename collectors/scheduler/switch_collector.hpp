// Turns the kernel's switch records into events, in time order, with word of the times for which they are complete.
#pragma once

#include <optional>
#include <span>

#include "collectors/common/sink.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/scheduler/switch_events.hpp"

namespace tacho {

class SwitchCollector {
 public:
  SwitchCollector(EventSink& sink, ThreadTable& threads) : sink_(sink), threads_(threads) {}

  // On failure, `reason` says why.
  bool start(const CollectorThread& caller, Message& reason);
  void stop() { events_.close(); }

  // Returns whether there were any switches.
  bool collect();

  [[nodiscard]] const SwitchEvents& events() const { return events_; }

 private:
  struct Gap {
    Nanos from;
    Nanos to;
  };

  struct Sites {
    SiteId known, out, in, start, exit, name;
  };

  void read();
  void mark_duplicates(Nanos until);
  void write_until(Nanos until, bool vouch);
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
  std::optional<Gap> gap_;
  SwitchEvents events_;
};

}  // namespace tacho
