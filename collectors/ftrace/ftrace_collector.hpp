// Sets up a recording's tracefs instances, drains them and takes them down.
#pragma once

#include <array>

#include "collectors/common/collector.hpp"
#include "collectors/ftrace/ftrace_router.hpp"

namespace tacho {

class FtraceCollector final : public Collector {
 public:
  // Enables only the tracepoints that are needed to follow the threads. enable() adds the selected ones.
  static Mapped<FtraceCollector> start(CollectorContext& context);
  FtraceCollector(const CollectorContext& context, FtraceLedger& ledger);
  FtraceCollector(const FtraceCollector&) = delete;
  FtraceCollector& operator=(const FtraceCollector&) = delete;
  ~FtraceCollector() { stop(); }

  // Calls `visit(std::string_view tracepoint)` for each selected tracepoint that fits one of the patterns. `visit`
  // returns why it failed, or an empty message. The result is empty if any call succeeded, and else the last reason.
  template <class Visit>
  Message for_each_tracepoint(std::string_view patterns, const Visit& visit) const {
    if (!refusal_.empty()) return refusal_;
    Message reason = Message::of("this kernel has no tracepoint ", patterns);
    for (std::string_view list = available_; !list.empty();) {
      const std::string_view tracepoint = take_until(list, "\n");
      if (!any_matches(patterns, tracepoint)) continue;
      const Message failure = is_removed(tracepoint, patterns) ? Message::of(kNotSelected) : visit(tracepoint);
      if (!reason.empty()) reason = failure;
    }
    return reason;
  }

  // Enables the tracepoints that fit the patterns. Returns why none could be enabled, or an empty message.
  Message enable(std::string_view patterns);
  [[nodiscard]] bool gives_system_calls() const { return gives_system_calls_; }
  std::uint16_t id_of(std::string_view tracepoint) { return id_in_format(read_format(tracepoint)); }

  Nanos collect(bool force) override;
  void collect_last() override;
  void stop() override;
  [[nodiscard]] bool outlives_process() const override { return refusal_.empty(); }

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
  Nanos next_drain_ = 0;
  FtraceRings rings_;
  FtraceRouter router_{ledger_, sink_, tracefs_};
  std::string_view available_;  // a line each
  std::array<char, 1 << 20> available_buffer_;
  std::array<std::uint8_t, 64 << 10> format_;
};

}  // namespace tacho
