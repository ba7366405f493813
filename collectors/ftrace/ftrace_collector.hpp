// Sets up a recording's tracefs instances, drains them and takes them down. It is large: make it with Mapped.
#pragma once

#include <array>

#include "collectors/ftrace/ftrace_router.hpp"
#include "collectors/perf/process_events.hpp"
#include "collectors/selection/selection.hpp"

namespace tacho {

class FtraceCollector {
 public:
  FtraceCollector(EventSink& sink, FtraceLedger& ledger, const Selection& selection, std::uint64_t recording,
                  const CollectorThread& caller);
  FtraceCollector(const FtraceCollector&) = delete;
  FtraceCollector& operator=(const FtraceCollector&) = delete;
  ~FtraceCollector() { stop(); }

  // Calls `visit(std::string_view tracepoint)`, which returns why it failed, for each that fits one of the patterns and
  // has not been taken out of the selection. Returns why it succeeded for none, or nothing.
  template <class Visit>
  Message for_each_tracepoint(std::string_view patterns, const Visit& visit) const {
    if (!refusal_.empty()) return refusal_;
    Message reason = Message::of("this kernel has no tracepoint ", patterns);
    for (std::string_view list = available_; !list.empty();) {
      const std::string_view tracepoint = take_until(list, "\n");
      if (!any_matches(patterns, tracepoint)) continue;
      const Message failure =
          is_removed(tracepoint, patterns) ? Message::of("TACHO_COLLECT leaves it out") : visit(tracepoint);
      if (!reason.empty()) reason = failure;
    }
    return reason;
  }

  // Returns why nothing was enabled, or nothing.
  Message enable(std::string_view patterns);
  [[nodiscard]] bool gives_system_calls() const { return gives_system_calls_; }
  std::uint16_t id_of(std::string_view tracepoint) { return id_in_format(read_format(tracepoint)); }

  // Returns whether there were any records.
  bool collect();
  void collect_last();
  void stop();

  [[nodiscard]] bool is_running() const { return refusal_.empty(); }

 private:
  struct Instance {
    Message path;     // empty until it is made
    File all_events;  // it stays usable if the process gives up its privilege
  };

  [[nodiscard]] bool is_removed(std::string_view tracepoint, std::string_view asked) const;
  std::string_view read_format(std::string_view tracepoint);
  bool make(Tracefs::Side side);
  bool follow_threads();
  void list_threads();
  bool probe_threads();
  bool turn_on(std::string_view tracepoint, bool wanted);

  EventSink& sink_;
  FtraceLedger& ledger_;
  const Selection& selection_;
  const std::uint64_t recording_;
  const CollectorThread caller_;
  const Tracefs tracefs_;
  Message refusal_ = tracefs_.refusal();
  std::array<Instance, 2> instances_;
  bool gives_system_calls_ = false;
  FtraceRings rings_;
  FtraceRouter router_{ledger_, sink_, tracefs_};
  std::string_view available_;  // a line each
  std::array<char, 1 << 20> available_buffer_;
  std::array<std::uint8_t, 64 << 10> format_;
};

}  // namespace tacho
