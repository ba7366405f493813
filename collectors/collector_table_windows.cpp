#include "collectors/collector_table.hpp"
#include "collectors/etw/leftovers.hpp"
#include "collectors/etw/recording/collector.hpp"
#include "collectors/flag_sources.hpp"
#include "collectors/ftrace/ftrace_salvage.hpp"

namespace tacho {
namespace {

Mapped<etw::EtwCollector> start_etw(CollectorContext& context) {
  const Selection& selection = context.selection;
  if (!etw::EtwSession::is_wanted(selection)) return {};
  std::string_view refusal = "ETW is read by a thread, and TACHO_WRITER=none allows none";
  if (context.caller.may_start_threads) {
    auto collector = Mapped<etw::EtwCollector>::make(context.sink, context.findings, etw::native_api(), selection,
                                                     context.recording);
    if (collector) return collector;
    refusal = kOutOfMemory;
  }
  if (selection.switches) context.refusal(kSwitches).assign(refusal);
  if (const auto session = Mapped<etw::EtwSession>::make(etw::native_api(), context.findings, selection))
    session->refuse(refusal);
  return {};
}

}  // namespace

std::span<const CollectorType> collector_table() {
  static constexpr std::array kTable = {CollectorType{enable_flags}, CollectorType::of<etw::EtwCollector, start_etw>()};
  return kTable;
}

void remove_dead_collectors() {
  if (!etw::native_api().under_loader_lock()) etw::dead_sessions(etw::native_api(), true);
}

// The events in a dead process's session cannot be read, because its table of threads died with it.
void salvage_kernel_events(const Buffer& /*buffer*/) { remove_dead_collectors(); }

}  // namespace tacho
