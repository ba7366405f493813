// Decides which thread each ftrace record belongs to, and writes the events for those that are wanted. It must live in
// a Mapped.
#pragma once

#include <optional>

#include "collectors/common/sink.hpp"
#include "collectors/ftrace/ftrace_ledger.hpp"
#include "collectors/ftrace/ftrace_rings.hpp"

namespace tacho {

class FtraceRouter {
 public:
  // Written to trace_marker before a probe, and followed by the tid that is probed.
  static constexpr std::string_view kProbeMark = "tacho-probe ";

  FtraceRouter(FtraceLedger& ledger, RecordSink& sink, const Tracefs& tracefs)
      : ledger_(ledger), sink_(sink), tracefs_(tracefs) {}

  // Registers the sites that are not a tracepoint's.
  static void add_sites(FtraceLedger& ledger, EventSink& sink);
  static SiteId add_site(EventSink& sink, std::string_view tracepoint, std::string_view format);

  enum class Drain {
    usual,
    last,
    after_death,  // ends with the process's last thread
  };
  struct Drained {
    bool any = false;
    bool overran = false;
  };
  Drained drain(FtraceRings& rings, Drain how);

 private:
  struct View;

  bool follow_birth(const View& record, std::span<const FtraceRecord> later);
  void follow_probe(const View& record);
  void route(const View& record);
  void route_scheduling(const View& record);
  std::uint32_t owner_of_request(const View& record, std::uint32_t own_context);
  void write(const View& record, std::uint32_t tid);
  std::string_view name_of(std::uint32_t kernel_id);

  FtraceLedger& ledger_;
  RecordSink& sink_;
  const Tracefs& tracefs_;
  std::uint32_t prober_ = 0;
  std::uint32_t probed_ = 0;
  std::optional<std::string_view> names_;  // read at most once a drain
  std::array<std::uint8_t, 64 << 10> names_buffer_;
};

}  // namespace tacho
