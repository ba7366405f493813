// The overview, the headlines, and the text form of `tacho explain`.
#include <algorithm>

#include "analysis/summary/largest.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/values.hpp"
#include "tools/text/explain.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

constexpr std::size_t kCallersOfWait = 3;
constexpr std::size_t kRootsShown = 5;
constexpr std::size_t kWholeTraceRows = 5;
constexpr std::array<std::string_view, 3> kSubjects = {"Frame", "Span", "Scope"};

std::string quoted_name(const Explanations& all, NameId name) {
  return fmt::format("\"{}\"", label(all.trace->label(name)));
}

// Such as `100 frames "main"`.
std::string show_occurrences(const Explanations& all, std::uint64_t count, const Occurrence& one, bool is_one_name) {
  const std::string counted = show_count(count, kOccurrenceKindNames.at(static_cast<std::size_t>(one.kind())));
  return is_one_name ? counted + " " + quoted_name(all, one.name) : counted;
}

std::string show_moment(const Explanations& all, const Occurrence& of, Nanos time) {
  return show_time(time - origin_of(*all.trace, *of.thread.recording));
}

// Nothing unless there are several files.
std::string show_file(const Explanations& all, const Occurrence& of) {
  const Recording& recording = *of.thread.recording;
  if (!all.trace->has_several_files()) return "";
  return fmt::format(" in {} on {}", printable(file_at(*all.trace, recording, of.begin)), label(recording.host));
}

void print_explanation(Output& out, const Explanations& all, const std::string& title, const Explanation& slow) {
  out.print("{}\n", title);
  for (const Cause& cause : slow.causes) {
    std::string margin = (cause.activity.estimated ? "+about " : "+") + show_duration(cause.excess);
    for (const std::string& line : cause_sentences(all, slow, cause))
      out.print("  {:<10} {}\n", std::exchange(margin, ""), line);
  }
  for (const std::string& line : closing_sentences(all, slow)) out.print("  {}\n", line);
}

std::string count_hitches(const Explanations& all) {
  const auto is_of_other_kind = [&](NameId name) {
    return all.trace->names().kind(name) != all.trace->names().kind(all.names.front());
  };
  const std::string among =
      std::ranges::any_of(all.names, is_of_other_kind)
          ? show_count(all.occurrences, "occurrence")
          : show_occurrences(all, all.occurrences, *all.examined.front().subject, all.names.size() == 1);
  if (all.hitches == 0) {
    if (!all.examined.front().typical) return fmt::format("There is too little to compare: {}.", among);
    return all.phases.empty() ? fmt::format("Nothing stands out: none of {} is much slower than its neighbours.", among)
                              : fmt::format("No single hitch stands out among {}.", among);
  }
  const std::string hitches = show_count(all.hitches) + (all.hitches == 1 ? " hitch" : " hitches");
  return fmt::format("{}{} among {}{}", all.has_all_hitches ? "" : "At least ", hitches, among,
                     all.roots.empty() ? "."
                     : std::ranges::any_of(all.roots, &CommonRoot::is_estimated)
                         ? ". Their roots (~ is estimated from a sample):"
                     : all.hitches == 1 ? ". Its root:"
                                        : ". Their roots:");
}

std::string_view why_nothing_is_explained(const Explanations& all) {
  if (all.names.empty()) return "There is no frame, scope or span to explain.";
  if (all.occurrences > 0 || all.options.where.empty()) return "No frame, scope or span fits the choice.";
  return "No frame, scope or span matches --where. `tacho report --by KEY` lists a key's values.";
}

}  // namespace

std::vector<std::string> overview_sentences(const Explanations& all) {
  std::vector<std::string> lines;
  for (const Recording& recording : all.trace->recordings()) {
    if (const std::string_view trigger = trigger_of(recording); !trigger.empty() && all.trace->groups().size() == 1)
      lines.push_back(fmt::format("This snapshot was triggered by: {}.", label(trigger)));
  }
  if (all.examined.empty() || all.options.percentile || all.options.id) return lines;
  lines.push_back(count_hitches(all));
  for (const CommonRoot& root : std::span(all.roots).first(std::min(all.roots.size(), kRootsShown))) {
    const Cause& cause = root.worst->causes.front();
    const std::string mark = root.is_estimated ? "~" : "";
    lines.push_back(fmt::format("  {:>4} x  +{:<9} {}{}", mark + std::to_string(root.count()),
                                mark + show_duration(root.excess), show_root(all, *root.worst, cause),
                                cause.root_is_inferred ? " (inferred)" : ""));
  }
  if (all.roots.size() > kRootsShown)
    lines.push_back(fmt::format("  and {}", show_count(all.roots.size() - kRootsShown, "more root")));
  return lines;
}

std::string headline(const Explanations& all, const Explanation& slow) {
  const Occurrence& subject = *slow.subject;
  std::string text =
      fmt::format("{} {}", kSubjects.at(static_cast<std::size_t>(subject.kind())), quoted_name(all, subject.name));
  if (subject.kind() == OccurrenceKind::frame && !subject.thread.recording->lacks_start() &&
      subject.number != Occurrence::kNoNumber)
    text += fmt::format(" #{}", subject.number);
  if (subject.is_async()) text += " " + hex(subject.id);
  if (const std::string arguments = show_arguments(slow.details->arguments.view()); !arguments.empty())
    text += fmt::format(" ({})", arguments);
  text += fmt::format(
      "{} at {} ({}) {} {}", show_file(all, subject), show_moment(all, subject, subject.begin),
      show_date(wall_time_of(*all.trace, *subject.thread.recording, subject.begin), DatePrecision::nanoseconds),
      subject.open ? "had not ended after" : "took", show_duration(subject.duration));
  if (subject.idle > subject.duration / 100) text += fmt::format(", of which {} was idle", show_duration(subject.idle));
  if (all.options.ignores_preemption)
    text += fmt::format(", or {} without its waits for a CPU", show_duration(subject.duration - subject.ignored));
  return text + (slow.typical ? fmt::format("; a typical one takes {}.", show_duration(slow.typical))
                              : "; there is no other to compare it with.");
}

std::string headline(const Explanations& all, const ExplainedPhase& phase) {
  const Occurrence& typical = *phase.phase.typical;
  return fmt::format(
      "A slow phase{} from {} to {}: {}{} took {} each, where others take {}. What changed:", show_file(all, typical),
      show_moment(all, typical, phase.phase.range.from), show_moment(all, typical, phase.phase.range.to),
      all.has_all_hitches ? "" : "about ", show_occurrences(all, phase.phase.count, typical, true),
      show_duration(typical.duration - typical.ignored), show_duration(phase.change.typical));
}

std::string headline(const Explanations& all, const Tail& tail) {
  const Occurrence& subject = *tail.mean.subject;
  const std::string group =
      tail.group ? fmt::format(" with {}={}", label(all.options.by.value_or("")), label(*tail.group)) : "";
  return fmt::format("The p{:g} of {}{} is {}{}, and the median {}{}. On average, in {} near the p{:g}:",
                     all.options.percentile.value_or(0), quoted_name(all, subject.name), group,
                     all.has_all_hitches ? "" : "about ", show_duration(subject.busy()),
                     show_duration(tail.mean.typical), tail.has_idle_time ? ", without idle time" : "",
                     show_occurrences(all, tail.count, subject, false), all.options.percentile.value_or(0));
}

std::vector<std::string> whole_trace_sentences(const Trace& trace, const Summary& summary) {
  std::vector<std::string> lines;
  std::uint64_t samples = 0;
  for (const auto& [name, counts] : summary.kernel.whole.functions) samples += counts.self;
  if (samples > 0) lines.push_back(fmt::format("The hottest functions, of {}:", show_count(samples, "sample")));
  for (const auto* row :
       largest(summary.kernel.whole.functions, kWholeTraceRows, [](const FunctionSamples& any) { return any.self; })) {
    if (row->second.self > 0)
      lines.push_back(fmt::format("  {:>3}%  {}", 100 * row->second.self / samples, label(row->first)));
  }
  if (!summary.stalls.rows().empty()) lines.emplace_back("The longest waits:");
  StallStacks stacks(trace);
  for (const auto* row :
       largest(summary.stalls.rows(), kWholeTraceRows, [](const StallRow& any) { return any.total; })) {
    const NamedStall stall = stacks.name(row->second.longest);
    const std::string callers = show_callers(stall, kCallersOfWait);
    lines.push_back(fmt::format("  {}{} in {}: {}{}", row->second.exact ? "" : "about ",
                                show_duration(row->second.total), show_count(row->second.count, "wait"),
                                show_wait(stall), callers.empty() ? "" : ", called from " + callers));
    if (!stall.holds.empty()) lines.back() += fmt::format("; held by thread {}", stall.holds.back().tid);
    if (stall.waker) lines.back() += fmt::format("; ended by thread {}", stall.waker->tid);
  }
  return lines;
}

void print_explanations(Output& out, const Explanations& all, const Summary& summary) {
  const std::vector<std::string> overview = overview_sentences(all);
  for (const std::string& line : overview) out.print("{}\n", line);
  auto print_paragraph = [&, is_first = overview.empty()](const auto& subject, const Explanation& slow) mutable {
    if (!std::exchange(is_first, false)) out.write('\n');
    print_explanation(out, all, headline(all, subject), slow);
  };
  if (all.examined.empty()) {
    out.print("{}\n", why_nothing_is_explained(all));
    for (const std::string& line :
         all.names.empty() ? whole_trace_sentences(*all.trace, summary) : std::vector<std::string>())
      out.print("{}\n", line);
  }
  for (const Tail& tail : all.tails) print_paragraph(tail, tail.mean);
  for (const ExplainedPhase& phase : all.phases) print_paragraph(phase, phase.change);
  for (std::size_t index = 0; index < all.shown; ++index) {
    const Explanation& slow = all.examined[index];
    if (slow.is_hitch || all.options.id || (index == 0 && all.phases.empty())) print_paragraph(slow, slow);
  }
  if (!all.unknowns.empty()) out.write('\n');
  for (const std::string& unknown : all.unknowns) out.print("{}\n", printable(unknown));
}

}  // namespace tacho
