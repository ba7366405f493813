#include "collectors/common/system_calls.hpp"
#include "collectors/flag_sources.hpp"
#include "collectors/ftrace/ftrace_collector.hpp"

namespace tacho {
namespace {

// Returns why none of the tracepoints could be enabled, or an empty message.
Message enable(CollectorContext& context, std::string_view patterns) {
  return context.ftrace != nullptr ? context.ftrace->enable(patterns) : Message::of(kOutOfMemory);
}

void enable_flag(CollectorContext& context, const KernelFlag& flag) {
  Message reason = Message::of(flag.has_source() ? "" : flag.meaning);
  if (!flag.tracepoints.empty()) reason = enable(context, flag.tracepoints);
  if (flag.builtin == kThreadLife) {
    // The records of context switches also report threads' starts and ends.
    if (!reason.empty() && context.refusal(kSwitches).empty()) {
      context.findings.add("note", Message::of(flag.name, " has only the threads' starts and ends: ", reason, "."));
      reason.assign();
    }
  } else if (flag.builtin != 0) {
    // A flag with stacks also lists the modules, but does not depend on that.
    reason = context.refusal(flag.builtin == kModules ? flag.builtin : flag.builtin & ~kModules);
  }
  context.findings.source(flag.name, reason);
}

void enable_derived_counters(CollectorContext& context) {
  for (std::string_view counters = context.derived_counters; !counters.empty();) {
    const auto [name, tracepoint, kind, unit, field, regex, given_reason] = take_derived_counter(counters);
    const Message reason = given_reason.empty() ? enable(context, tracepoint) : Message::of(given_reason);
    context.findings.source(name, reason);
    if (reason.empty()) context.findings.add("derived", name, tracepoint, kind, unit, field, regex);
  }
}

void describe_topology(Findings& findings) {
  std::array<char, 256> buffer{};
  findings.add("note",
               Message::of("CPUs ", trim(read_small_file("/sys/devices/system/cpu/online", buffer)), " are online."));
  Directory nodes("/sys/devices/system/node");
  while (const char* name = nodes.next()) {
    const std::string_view cpus =
        trim(read_small_file(Message::of("/sys/devices/system/node/", name, "/cpulist").c_str(), buffer));
    if (!cpus.empty()) findings.add("note", Message::of("NUMA ", name, " has CPUs ", cpus, "."));
  }
}

}  // namespace

Collector* enable_flags(CollectorContext& context) {
  const Selection& selection = context.selection;
  Findings& findings = context.findings;
  for (std::size_t index = 0; index < kFlagCount; ++index) {
    if (selection.flags[index]) enable_flag(context, kernel_flags()[index]);
  }
  for_each_pattern(selection.tracepoints, [&](std::string_view pattern) {
    findings.source(Message::of("ftrace:", pattern), enable(context, pattern));
  });
  for (const ProviderSelection::Provider& provider : selection.providers.all()) {
    findings.source(Message::of("etw:", selection.providers.name_of(provider)), "ETW is a part of Windows");
  }
  enable_derived_counters(context);
  if (selection.system) {
    const auto accept = [](std::string_view /*tracepoint*/) { return Message(); };
    findings.source("system", context.ftrace != nullptr ? context.ftrace->for_each_tracepoint("*", accept)
                                                        : Message::of("no tracepoint was asked for"));
  }
  if (context.ftrace != nullptr && context.ftrace->gives_system_calls()) {
    for (const NamedSystemCall& call : kSystemCalls) findings.add("syscall", call.number, std::string_view(call.name));
  }
  if (context.wants(kTopology)) describe_topology(findings);
  return nullptr;
}

}  // namespace tacho
