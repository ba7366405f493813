// tacho list: what TACHO_COLLECT can ask for.
#include <array>

#include "collectors/etw/flags.hpp"
#include "collectors/selection/counter_names.hpp"
#include "collectors/selection/flags.hpp"
#include "collectors/stats/system_stats.hpp"
#include "platform/file.hpp"
#include "tools/command.hpp"
#include "tools/output/answer.hpp"

namespace tacho {
namespace {

struct Item {
  std::string_view name;
  std::string_view meaning;
  std::string_view on_windows = meaning;
};
constexpr std::string_view kLinuxAlone = "Not on Windows";
constexpr std::array<Item, 13> kItems = {{
    {"THREAD_TIMES", "Each scope's running, preempted and blocked time and its page faults (on by default)",
     "Each scope's time on and off the CPU (on by default)"},
    {"STALLS", "For a wait of 20 ms or more: the call, its object, the stack and a mutex's holder (on by default)",
     kLinuxAlone},
    {"STALLS@40ms", "The same from a longer wait on, with fewer wake-ups", kLinuxAlone},
    {"PROFILE@4ms", "PROFILE with a longer period than 1 ms", kLinuxAlone},
    {"ftrace:GROUP/NAME", "Any tracepoint; * stands for any text (needs root)", kLinuxAlone},
    {"etw:NAME:LEVEL:MASK", "Not on Linux: an ETW provider",
     "An ETW provider, by name or GUID, with its level and keywords"},
    {"stack:ITEM", "A call stack with each event of a flag or tracepoint, as in stack:CSWITCH (needs CAP_PERFMON)",
     "A call stack with each event of a flag or provider, as in stack:CSWITCH"},
    {"stats, stats@10ms", "The counters below, every 100 ms or as often as given", kLinuxAlone},
    {"count:COUNTER", "A counter below or a raw one (r10f4, cpu/event=0xf4,umask=0x10,name=x/), totalled by scope",
     "Only cpu-time, totalled by scope"},
    {"sample:COUNTER@N", "A call stack every N events of such a counter"},
    {"pcm:TOOL", "Intel PCM's counters: pcm:memory, pcm:system, pcm:raw or pcm:raw:EVENT (needs root)", kLinuxAlone},
    {"system", "The tracepoints' events of all processes", "The events of all processes"},
    {"none", "Clears the list so far, the defaults too; a leading - takes out one item"},
}};

std::vector<std::string_view> split(std::string_view list, std::string_view separator) {
  std::vector<std::string_view> parts;
  while (!list.empty()) parts.push_back(take_until(list, separator));
  return parts;
}

std::string_view meaning_of(const Item& item) { return kOnWindows ? item.on_windows : item.meaning; }

void print_windows_flags(Output& out) {
  out.write("Flags (all need an administrator)\n");
  for (const etw::WindowsFlag& flag : etw::kWindowsFlags)
    out.print("  {:<18}{}{}\n", flag.name, flag.has_source() ? "" : "Not recorded: ", flag.meaning);
}

void print_linux_flags(Output& out) {
  out.write("Flags (* needs root)\n");
  for (const KernelFlag& flag : kernel_flags()) {
    const bool privileged = flag.builtin == 0 && flag.has_source();
    out.print("  {:<16}{} {}{}\n", flag.name, privileged ? '*' : ' ',
              flag.has_source() ? "" : "Not on Linux: ", flag.meaning);
    if (!flag.tracepoints.empty()) out.print("{:22}{}\n", "", flag.tracepoints);
  }
}

void print_list(Output& out) {
  kOnWindows ? print_windows_flags(out) : print_linux_flags(out);
  out.write("\nGroups\n");
  for (const KernelGroup& group : kernel_groups()) out.print("  {:<18}{}\n", group.name, group.flags);
  out.write("\nOther items\n");
  for (const Item& item : kItems) out.print("  {:<21}{}\n", item.name, meaning_of(item));
  out.write("\nCounters for count: and sample: (* needs a PMU)\n");
  for (const NamedCounter& counter : named_counters()) {
    out.print("  {:<24}{} {}\n", counter.name, counter.needs_pmu() ? '*' : ' ', counter.meaning);
    if (!counter.other_names.empty()) out.print("{:30}also {}\n", "", counter.other_names);
  }
  if (kOnWindows) return;
  out.write("\nCounters of stats\n");
  for (const SystemStats::Definition& counter : SystemStats::definitions()) {
    out.print("  {:<27}{:<4}{}\n", counter.name, counter.unit, counter.meaning);
  }
}

void write_list(JsonWriter& json) {
  const auto write_rows = [&](std::string_view key, const auto& rows, const auto& members) {
    json.array(key, [&] {
      for (const auto& row : rows) {
        json.object([&] {
          json.member("name", row.name);
          members(row);
        });
      }
    });
  };
  write_rows("flags", kernel_flags(), [&](const KernelFlag& flag) {
    json.member("on_linux", flag.has_source());
    const etw::WindowsFlag& there = etw::kWindowsFlags[etw::index_of_flag(flag.name)];
    json.member("on_windows", there.has_source());
    const bool records = kOnWindows ? there.has_source() : flag.has_source();
    json.member(records ? "records" : "reason", kOnWindows ? there.meaning : flag.meaning);
    json.values("tracepoints", split(flag.tracepoints, " "));
  });
  write_rows("groups", kernel_groups(),
             [&](const KernelGroup& group) { json.values("flags", split(group.flags, "+")); });
  write_rows("items", kItems, [&](const Item& item) { json.member("records", meaning_of(item)); });
  write_rows("scope_counters", named_counters(), [&](const NamedCounter& counter) {
    json.member("records", counter.meaning);
    json.values("other_names", split(counter.other_names, " "));
    json.member("needs_pmu", counter.needs_pmu());
    json.member("default_period", counter.period);
  });
  write_rows("counters", SystemStats::definitions(), [&](const SystemStats::Definition& counter) {
    json.member("unit", counter.unit);
    json.member("records", counter.meaning);
    json.member("from", counter.origin);
  });
}

class List : public Command {
 public:
  std::vector<Option> options() override { return {json_option(json_), optional_output_option(output_)}; }

  int run() override {
    answer(Output(output_), json_, write_list, print_list);
    return kExitDone;
  }

 private:
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

const CommandEntry kListCommand = {"list", "Show what can be collected",
                                   "Join items with + or a comma, in TACHO_COLLECT or `tacho record --collect`.\n"
                                   "`tacho doctor` says what this machine allows.\n\n"
                                   "Example:\n  tacho list | grep -i disk",
                                   make_command<List>};

}  // namespace tacho
