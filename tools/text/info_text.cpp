#include <algorithm>
#include <array>
#include <utility>

#include "tools/text/crash.hpp"
#include "tools/text/info.hpp"
#include "tools/text/stalls.hpp"
#include "tools/output/table.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

constexpr std::size_t kThreadRows = 40;
constexpr std::size_t kOpenAtEachEnd = 20;  // of a runaway recursion

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kEndings = {{
    {"", "unknown: the end of the file is gone"},
    {"killed", "killed: the process ended with no chance to finish its trace, as by SIGKILL, _exit or exec"},
    {"running", "running: the process is still recording"},
    {"snapshot", "snapshot: the process went on"},
}};

void print_field(Output& out, std::string_view name, std::string_view value) {
  out.print("{:<10}{}\n", name, printable(value));
}

std::string show_ending(const Recording& recording) {
  std::string text = recording.ending;
  for (const auto& [ending, meaning] : kEndings) {
    if (ending == recording.ending) text = meaning;
  }
  if (recording.crash) text += fmt::format(": {} in thread {}", show_fault(*recording.crash), recording.crash->tid);
  return recording.ending_detail.empty() ? text : fmt::format("{} ({})", text, recording.ending_detail);
}

void print_process(Output& out, const Recording& recording, const Summary& summary) {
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
  const auto until = summary.switches_until.find(&recording);
  if (recording.ending != "exit" && until != summary.switches_until.end() && until->second < end_of(recording)) {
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
  if (recording.read_from_buffer && recording.ending != "running") {
    print_field(out, "Note",
                "The newest events are only in " + recording.buffer_path + "; `tacho recover` saves them.");
  }
  for (const std::string& note : recording.notes) print_field(out, "Note", note);
}

void print_counts(Output& out, Input& input, const Summary& summary) {
  const TraceReader& reader = input.reader();
  print_field(out, "File", fmt::format("{}, format {}", show_size(reader.file_size()), reader.format_version()));
  print_field(out, "Events",
              fmt::format("{} on {}", show_count(summary.events), show_count(summary.thread_count, "thread")));
  print_field(out, "Lost", input.knows_losses() ? show_count(input.lost(), "event") : "unknown");
  for (const std::string& damage : reader.damage()) print_field(out, "Damage", damage);

  Table types({"Event type", "Count"});
  for (const auto& [type, count] : summary.events_by_type) types.add({label(type), show_count(count)});
  types.print(out);

  Table threads({"Thread", "Pid", "Tid", "Events", "Open scopes"});
  const std::size_t rows = std::min(summary.threads.size(), kThreadRows);
  for (const ThreadSummary& thread : std::span(summary.threads).first(rows)) {
    threads.add({label(thread.name), reader.recordings().size() > 1 ? std::to_string(thread.recording->pid) : "",
                 std::to_string(thread.tid), show_count(thread.events),
                 thread.open.empty() ? "" : show_count(thread.open.size())});
  }
  threads.print(out);
  if (summary.thread_count > rows) out.print("and {} more\n", show_count(summary.thread_count - rows));
}

std::string show_event(const TraceReader& reader, KeptEvent& event) {
  const std::string arguments = show_arguments(event.arguments.view());
  return label(reader.name(event.name)) + (arguments.empty() ? "" : "  " + arguments);
}

std::string of_process(const TraceReader& reader, const Recording& recording) {
  return reader.recordings().size() > 1 ? " of " + label(process_label(recording)) : "";
}

bool crashed(const ThreadSummary& thread) {
  return !thread.exited && thread.recording->crash && thread.recording->crash->tid == thread.tid;
}

void print_last_moments(Output& out, const TraceReader& reader, ThreadSummary& thread) {
  const Nanos end = end_of(*thread.recording);
  out.print("\nThread {} ({}){}{}\n", thread.tid, label(thread.name), of_process(reader, *thread.recording),
            crashed(thread) ? ", which got the signal" : "");
  out.write(thread.open.empty() ? "  No open scope\n" : "  Open scopes, outermost first:\n");
  for (std::size_t depth = 0; depth < thread.open.size(); ++depth) {
    if (depth == kOpenAtEachEnd && thread.open.size() > 2 * kOpenAtEachEnd) {
      out.print("    {} more\n", show_count(thread.open.size() - 2 * kOpenAtEachEnd));
      depth = thread.open.size() - kOpenAtEachEnd;
    }
    KeptEvent& scope = thread.open[depth];
    out.print("    {:>9}  {}", show_time_before_end(end - scope.time), show_event(reader, scope));
    if (!scope.site->file.empty()) out.print("  {}:{}", printable(scope.site->file), scope.site->line);
    out.write('\n');
  }
  if (!thread.last.empty()) out.write("  Last events:\n");
  std::size_t width = 6;
  for (const KeptEvent& event : thread.last) width = std::max(width, type_name(event.type, *event.site).size());
  for (KeptEvent& event : thread.last) {
    out.print("    {:>9}  {:<{}}  {}\n", show_time_before_end(end - event.time),
              label(type_name(event.type, *event.site)), width, show_event(reader, event));
  }
  out.drain();
}

void print_post_mortem(Output& out, const TraceReader& reader, Summary& summary) {
  for (const Recording& recording : reader.recordings()) {
    if (!recording.crash) continue;
    out.print("\n{} in thread {}{}\n", show_fault(*recording.crash), recording.crash->tid,
              of_process(reader, recording));
    print_stack(out, *recording.crash);
  }
  std::stable_partition(summary.threads.begin(), summary.threads.end(), crashed);
  bool first = true;
  for (ThreadSummary& thread : summary.threads) {
    const bool idle = thread.open.empty() && (thread.last.empty() || thread.recording->ending == "exit");
    if (idle || (thread.exited && thread.recording->ending != "exit")) continue;
    if (std::exchange(first, false)) out.write("\nAt the end, with times counted from it:\n");
    print_last_moments(out, reader, thread);
  }
}

}  // namespace

void print_info(Output& out, Input& input, Summary& summary) {
  for (const Recording& recording : input.reader().recordings()) {
    print_process(out, recording, summary);
    if (input.reader().recordings().size() > 1) out.write('\n');
  }
  print_counts(out, input, summary);
  print_post_mortem(out, input.reader(), summary);
  print_final_stalls(out, input.reader(), summary.stalls);
}

}  // namespace tacho
