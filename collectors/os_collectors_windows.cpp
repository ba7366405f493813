#include "collectors/etw/collector.hpp"
#include "collectors/etw/leftovers.hpp"
#include "collectors/ftrace/ftrace_salvage.hpp"
#include "collectors/os_collectors.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

constexpr std::string_view kNoTracepoints = "tracepoints are a part of Linux";

void refuse_linux_sources(const OsCollectors::Setup& setup, Findings& findings) {
  const Selection& selection = setup.selection;
  for (std::string_view patterns = selection.tracepoints; !patterns.empty();)
    findings.source(Message::of("ftrace:", take_until(patterns, " ")), kNoTracepoints);
  findings.source("STALLS",
                  selection.stalls ? "a thread's call is read from Linux's /proc" : "TACHO_COLLECT leaves it out");
  if (selection.stats) findings.source("stats", "its counters are read from Linux's /proc");
  for (const PcmTool tool : kPcmTools) {
    if (selection.pcm.interval(tool) != 0)
      findings.source(Message::of("pcm:", tacho::name_of(tool)), "Tacho runs PCM on Linux only");
  }
  for (std::string_view counters = setup.derived_counters; !counters.empty();) {
    std::string_view counter = take_until(counters, kEndOfCounter);
    std::array<std::string_view, 7> parts;
    for (std::string_view& part : parts) part = take_until(counter, kEndOfString);
    findings.source(parts.front(), parts.back().empty() ? kNoTracepoints : parts.back());
  }
}

}  // namespace

struct OsCollectors::Parts {
  std::string_view why_no_switches = "TACHO_COLLECT leaves it out";  // unless there is a collector to ask
  Findings findings;
  Mapped<etw::Collector> etw;
};

OsCollectors::OsCollectors() = default;
OsCollectors::~OsCollectors() = default;

bool OsCollectors::start(EventSink& sink, LedgerSource& /*ledgers*/, ActivitySource& /*activity*/, const Setup& setup) {
  parts_ = Mapped<Parts>::make();
  if (!parts_) return false;
  refuse_linux_sources(setup, parts_->findings);
  if (!etw::Session::is_wanted(setup.selection)) return true;

  std::string_view refusal = "ETW is read by a thread, and TACHO_WRITER=none allows none";
  if (setup.caller.may_start_threads) {
    parts_->etw =
        Mapped<etw::Collector>::make(sink, parts_->findings, etw::native_api(), setup.selection, setup.recording);
    if (parts_->etw) return true;
    refusal = "there is no memory";
  }
  if (setup.selection.switches) parts_->why_no_switches = refusal;
  const auto session = Mapped<etw::Session>::make(etw::native_api(), parts_->findings, setup.selection);
  if (session) session->refuse(refusal);
  return true;
}

Nanos OsCollectors::collect(bool now_or_never) {
  if (!parts_->etw) return monotonic_now() + kSecond;
  parts_->etw->leave_out(writer_);
  return parts_->etw->collect(now_or_never);
}

void OsCollectors::collect_last() {
  if (!parts_->etw) return;
  parts_->etw->leave_out(writer_);
  parts_->etw->collect_last();
}

void OsCollectors::stop() {
  if (parts_->etw) parts_->etw->stop();
}

void OsCollectors::release_memory() { parts_ = {}; }

std::span<const int> OsCollectors::descriptors() const { return {}; }

void OsCollectors::describe_switches(ByteWriter& out) const {
  const std::string_view why = parts_->etw ? parts_->etw->why_no_switches() : parts_->why_no_switches;
  write_record(out, "source", "CSWITCH", why.empty() ? 1 : 0, why);
}

const Findings* OsCollectors::findings() const { return &parts_->findings; }

// ETW's are among the lost events.
std::uint64_t OsCollectors::lost_switch_records() const { return 0; }

// A session does outlive it, but the collector itself removes those of the dead before it starts one.
bool OsCollectors::outlive_process() const { return false; }

bool OsCollectors::thread_ending() { return false; }

void remove_dead_collectors() {
  if (!etw::native_api().under_loader_lock()) etw::dead_sessions(etw::native_api(), true);
}

// What a dead process's session still holds has no thread table to be read with.
void salvage_kernel_events(const Buffer& /*buffer*/) { remove_dead_collectors(); }

}  // namespace tacho
