#include <algorithm>
#include <array>
#include <utility>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"
#include "tools/output/values.hpp"
#include "tools/text/crash.hpp"
#include "tools/text/info.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

constexpr std::size_t kThreadRows = 40;
constexpr std::size_t kOpenAtEachEnd = 20;  // of a runaway recursion

constexpr std::array<std::pair<EndingKind, std::string_view>, 4> kEndings = {{
    {EndingKind::unknown, "unknown: the end of the file is gone"},
    {EndingKind::killed, "killed: the process ended with no chance to finish its trace, as by SIGKILL, _exit or exec"},
    {EndingKind::running, "running: the process is still recording"},
    {EndingKind::snapshot, "snapshot: the process went on"},
}};

void print_field(Output& out, std::string_view name, std::string_view value) {
  out.print("{:<10}{}\n", name, printable(value));
}

std::string show_ending(const Recording& recording) {
  std::string text(name_of(recording.ending));
  for (const auto& [ending, meaning] : kEndings) {
    if (ending == recording.ending) text = meaning;
  }
  if (recording.crash) text += fmt::format(": {} in thread {}", show_fault(*recording.crash), recording.crash->tid);
  return recording.ending_detail.empty() ? text : fmt::format("{} ({})", text, recording.ending_detail);
}

void print_process(Output& out, const Recording& recording, const Inventory& inventory) {
  if (recording.described) {
    const std::string shown = recording.pid != recording.os_pid ? fmt::format(" (shown as {})", recording.pid) : "";
    print_field(out, "Program",
                fmt::format("{}, pid {}{}, on {}", recording.program, recording.os_pid, shown, recording.host));
    print_field(out, "Started", show_date(recording.start_wall));
    print_field(out, "Clock", fmt::format("{} ({})", recording.clock, recording.counter));
    print_field(out, "Mode", recording.mode);
  }
  print_field(out, "Duration", show_duration(end_of(recording) - start_of(recording)));
  print_field(out, "Ending", show_ending(recording));
  for (const auto& [key, value] : recording.metadata) print_field(out, "Metadata", label(key) + " = " + value);
  for (const Source& source : recording.sources) {
    print_field(out, "Source", source.name + (source.available ? ": recorded" : ": unavailable: " + source.reason));
  }
  const auto until = inventory.switches_until.find(&recording);
  if (recording.ending != EndingKind::exit && until != inventory.switches_until.end() &&
      until->second < end_of(recording)) {
    print_field(out, "Note",
                fmt::format("Context switches are unknown from {} on (ts {}): the last {}.",
                            show_time(until->second - start_of(recording)), until->second,
                            show_duration(end_of(recording) - until->second)));
  }
  if (recording.uncut_start) {
    print_field(out, "Note",
                fmt::format("This was cut out of a longer recording, from {} after its start.",
                            show_duration(recording.start - *recording.uncut_start)));
  }
  for (const std::string& gap : recording.gaps) print_field(out, "Note", gap);
  if (recording.first_sequence > 0) print_field(out, "Note", "Older events made room for these.");
  if (recording.read_from_buffer && recording.ending != EndingKind::running) {
    print_field(out, "Note", "The newest events are only in its buffer file; `tacho recover` saves them.");
  }
  for (const std::string& note : recording.notes) print_field(out, "Note", note);
}

void print_counts(Output& out, Input& input, const Inventory& inventory) {
  const Trace& trace = input.trace();
  print_field(out, "File", fmt::format("{}, format {}", show_size(trace.file_size()), trace.format_version()));
  print_field(out, "Events",
              fmt::format("{} on {}", show_count(inventory.events), show_count(inventory.thread_count, "thread")));
  print_field(out, "Lost", input.knows_losses() ? show_count(input.lost(), "event") : "unknown");
  for (const std::string& damage : trace.damage()) print_field(out, "Damage", damage);

  Table types({"Event type", "Count"});
  for (const auto& [type, count] : inventory.events_by_type) types.add({label(type), show_count(count)});
  types.print(out);

  Table threads({"Thread", "Pid", "Tid", "Events", "Open scopes"});
  const std::size_t rows = std::min(inventory.threads.size(), kThreadRows);
  for (const ThreadInventory& thread : std::span(inventory.threads).first(rows)) {
    threads.add({label(thread.name), trace.recordings().size() > 1 ? std::to_string(thread.recording->pid) : "",
                 std::to_string(thread.tid), show_count(thread.events),
                 thread.open.empty() ? "" : show_count(thread.open.size())});
  }
  threads.print(out);
  if (inventory.thread_count > rows) out.print("and {} more\n", show_count(inventory.thread_count - rows));
}

std::string show_event(const Trace& trace, KeptEvent& event) {
  const std::string arguments = show_arguments(event.arguments.view());
  return label(trace.name(event.name)) + (arguments.empty() ? "" : "  " + arguments);
}

std::string of_process(const Trace& trace, const Recording& recording) {
  return trace.recordings().size() > 1 ? " of " + label(process_label(recording)) : "";
}

bool crashed(const ThreadInventory& thread) {
  return !thread.exited && thread.recording->crash && thread.recording->crash->tid == thread.tid;
}

void print_last_moments(Output& out, const Trace& trace, ThreadInventory& thread) {
  const Nanos end = end_of(*thread.recording);
  out.print("\nThread {} ({}){}{}\n", thread.tid, label(thread.name), of_process(trace, *thread.recording),
            crashed(thread) ? ", which got the signal" : "");
  out.write(thread.open.empty() ? "  No open scope\n" : "  Open scopes, outermost first:\n");
  for (std::size_t depth = 0; depth < thread.open.size(); ++depth) {
    if (depth == kOpenAtEachEnd && thread.open.size() > 2 * kOpenAtEachEnd) {
      out.print("    {} more\n", show_count(thread.open.size() - 2 * kOpenAtEachEnd));
      depth = thread.open.size() - kOpenAtEachEnd;
    }
    KeptEvent& scope = thread.open[depth];
    out.print("    {:>9}  {}", show_time_before_end(end - scope.time), show_event(trace, scope));
    if (!scope.site->file.empty()) out.print("  {}:{}", printable(scope.site->file), scope.site->line);
    out.write('\n');
  }
  if (!thread.last.empty()) out.write("  Last events:\n");
  std::size_t width = 6;
  for (const KeptEvent& event : thread.last) width = std::max(width, type_name(event.type, *event.site).size());
  for (KeptEvent& event : thread.last) {
    out.print("    {:>9}  {:<{}}  {}\n", show_time_before_end(end - event.time),
              label(type_name(event.type, *event.site)), width, show_event(trace, event));
  }
  out.drain();
}

void print_post_mortem(Output& out, const Trace& trace, Inventory& inventory) {
  for (const Recording& recording : trace.recordings()) {
    if (!recording.crash) continue;
    out.print("\n{} in thread {}{}\n", show_fault(*recording.crash), recording.crash->tid,
              of_process(trace, recording));
    print_stack(out, *recording.crash);
  }
  std::stable_partition(inventory.threads.begin(), inventory.threads.end(), crashed);
  bool first = true;
  for (ThreadInventory& thread : inventory.threads) {
    const bool idle = thread.open.empty() && (thread.last.empty() || thread.recording->ending == EndingKind::exit);
    if (idle || (thread.exited && thread.recording->ending != EndingKind::exit)) continue;
    if (std::exchange(first, false)) out.write("\nAt the end, with times counted from it:\n");
    print_last_moments(out, trace, thread);
  }
}

}  // namespace

void print_info(Output& out, Input& input, Inventory& inventory) {
  for (const Recording& recording : input.trace().recordings()) {
    print_process(out, recording, inventory);
    if (input.trace().recordings().size() > 1) out.write('\n');
  }
  print_counts(out, input, inventory);
  print_post_mortem(out, input.trace(), inventory);
  print_final_stalls(out, input.trace(), inventory.stalls);
}

}  // namespace tacho
