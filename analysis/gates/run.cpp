#include "analysis/gates/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analysis/gates/numbers.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

std::optional<Nanos> end_of_frames(Trace& trace, std::size_t group, std::uint64_t frames) {
  TraceReader pass(trace, {.scope_arguments = false, .group = group});
  std::optional<std::pair<const Recording*, NameId>> series;
  for (std::uint64_t marks = 0; const Event* event = pass.next();) {
    if (event->type == EventType::frame && event->site->form != EventForm::frame_end) {
      if (!series) series = {event->recording, event->name};
      if (series == std::pair(event->recording, event->name) && marks++ == frames) return event->time;
    }
    if (event->thread != nullptr && is_program_event(event->type)) pass.next_run();
  }
  return std::nullopt;
}

// Nothing if the group ends first.
std::optional<Nanos> end_of_warmup(Trace& trace, std::size_t group, const Warmup& warmup) {
  if (warmup.frames > 0) return end_of_frames(trace, group, warmup.frames);
  if (warmup.time == 0) return TimeRange().from;
  const TimeRange span = trace.span(group);
  return warmup.time < span.to - span.from ? std::optional(span.from + warmup.time) : std::nullopt;
}

GroupRanges after_warmup(Trace& trace, const std::string& path, const Warmup& warmup) {
  std::vector<TimeRange> ranges;
  bool has_any = false;
  for (std::size_t group = 0; group < trace.groups().size(); ++group) {
    const std::optional<Nanos> end = end_of_warmup(trace, group, warmup);
    ranges.push_back({.from = end.value_or(trace.span(group).to + 1)});
    has_any |= end.has_value();
  }
  if (has_any) return GroupRanges(std::move(ranges));
  throw std::runtime_error(
      warmup.frames > 0
          ? fmt::format("--warmup: {} has fewer than {}", path, show_count(warmup.frames, "frame"))
          : fmt::format("--warmup: {} lasts only {}", path, show_duration(trace.span().to - trace.span().from)));
}

}  // namespace

SubjectId SubjectNames::add(const NameTable& of_trace, NameId row, const RowGroup* group) {
  const SubjectId id = names_.id_of(of_trace[row], true);
  if (group != nullptr) groups_[id] = {names_.id_of(of_trace[group->name], false), group->values, group->is_folded};
  return id;
}

bool SubjectNames::fits(std::string_view typed, SubjectId id) const {
  return fits_name(typed, names_[id]) || (group(id) != nullptr && fits_name(typed, (*this)[id]));
}

bool SubjectNames::is_named(std::string_view typed, SubjectId id) const {
  const auto spells = [typed](const Name& name) {
    return typed.find(name.text) != std::string_view::npos && is_named_exactly(typed, name);
  };
  return spells(names_[id]) || (group(id) != nullptr && spells((*this)[id]));
}

SubjectKind SubjectNames::kind(SubjectId id) const {
  const NameKind kind = names_.kind(id);
  return kind == NameKind::frame     ? SubjectKind::frame
         : kind == NameKind::counter ? SubjectKind::counter
                                     : SubjectKind::scope;
}

bool fits_name(std::string_view typed, const Name& name) {
  if (typed == "*") return true;
  if (typed.find('*') != std::string_view::npos) return matches_name(typed, name);
  // Each spelling of a name contains its text, and that is much quicker to test.
  return typed.find(name.text) != std::string_view::npos && is_named_exactly(typed, name);
}

Number Measure::distinct_calls() const {
  const bool recurses = values != nullptr && values->repeated() != 0;
  return static_cast<Number>(count) * (recurses ? 1 - values->repeated() / values->sum() : 1);
}

std::optional<Estimate> Measure::estimate(const Statistic& statistic) const {
  const bool is_mean = statistic.kind() == Statistic::Kind::mean;
  const bool is_total = statistic.kind() == Statistic::Kind::total;
  if (values != nullptr) {
    const Estimate plain = statistic.of(*values);
    const auto moved_to = [&plain](Number value) {
      return Estimate{value, value - (plain.value - plain.low), value + (plain.high - plain.value)};
    };
    if (is_mean && weighted_mean) return moved_to(*weighted_mean);
    return is_total && values->repeated() != 0 ? moved_to(plain.value - values->repeated()) : plain;
  }
  if (!is_total && !is_mean) return std::nullopt;
  // The number of samples has a Poisson distribution.
  const Number error = is_of_samples ? kStandardErrors * std::sqrt(total + 1) : 0;
  const Number scopes = is_mean ? static_cast<Number>(count) : 1;
  return Estimate{total / scopes, (total - error) / scopes, (total + error) / scopes};
}

Run::Run(Trace& trace, std::string trace_path, const RunOptions& options, SubjectNames& names)
    : path(std::move(trace_path)),
      names_(&names),
      has_selection_(!options.selection.empty()),
      has_several_files_(trace.has_several_files()),
      skipped_values_(options.warmup.values) {
  SummaryOptions wanted;
  wanted.range = after_warmup(trace, path, options.warmup);
  wanted.skipped_values = options.warmup.values;
  wanted.measures = {.names = options.measures, .for_gates = true, .limits = options.limits};
  wanted.selection = options.selection;
  // The rows of `--by` have longer names than the user typed, so all of them are measured.
  if (options.wants && options.selection.by.empty())
    wanted.measures.wants = [&](NameId row) { return options.wants(trace.names()[row]); };
  Summary summary = summarise(trace, wanted);

  measures_ = std::move(summary.measures);
  kernel_ = std::move(summary.kernel);
  groups_ = std::move(summary.groups);
  names.keys = options.selection.by;
  if (has_selection_)
    notes =
        selection_notes(options.selection, groups_, !summary.scopes.names().empty() || !summary.frames.names().empty());
  add_rows(trace, summary.frames);
  add_rows(trace, summary.scopes);
  for (const CounterRow& counter : summary.counters) {
    Subject& subject = add_subject(trace, counter.row);
    subject.count = counter.stats.count;
    subject.is_the_programs = counter.stats.is_the_programs;
    subject.has_only_integers = counter.stats.has_only_integers();
    if (const std::optional<Argument> mean = counter.stats.mean()) weighted_means_[counter.row] = mean->as_number();
  }
  // Add the names that occur only in the warm-up too, so that they are not reported as missing.
  for (NameId row = 0; options.warmup.any() && !has_selection_ && row < trace.names().size(); ++row) {
    if (trace.names().has_row(row) && trace.names().kind(row) <= NameKind::counter) add_subject(trace, row);
  }

  if (summary.known.splits()) sleeps_ = 0;
  for (const ThreadRow& thread : summary.threads) {
    threads_ += std::max<std::uint64_t>(thread.folded, 1);
    if (sleeps_) *sleeps_ += thread.time.sleeps;
  }
  if (has_estimated_counts_) notes.emplace_back("Some counts are estimates: their counters took turns on the PMU.");
  damage = trace.damage();
  for (const Recording& recording : trace.recordings())
    note_recording(recording, options.warmup.time > 0 ? wanted.range[recording.group].from : 0);
}

Subject& Run::add_subject(const Trace& trace, NameId row) {
  const Name name = trace.names()[row];
  const SubjectId id = names_->add(trace.names(), row, find_group(groups_, row));
  if (id >= subjects_.size()) subjects_.resize(id + std::size_t{1});
  if (!subjects_[id].exists) {
    const bool is_the_programs = !name.text.starts_with("tacho:");
    subjects_[id] = {.row = row, .exists = true, .is_the_programs = is_the_programs};
  }
  return subjects_[id];
}

void Run::add_rows(const Trace& trace, ScopeTable& table) {
  MeasureColumn& times = measures_.columns[std::string(kTime)];
  times.is_duration = true;
  table.consume([&](NameId row, ScopeStats& stats) {
    const ScopeDetails& details = stats.details();
    // The last frame of a series is always open, but is unfinished only if the trace was cut short in it.
    const std::uint64_t open = trace.names().kind(row) != NameKind::frame ? details.open
                               : details.longest_open > 0                 ? 1
                                                                          : 0;
    if (stats.count() + open + details.work == 0 && details.longest_open == 0) return;
    Subject& subject = add_subject(trace, row);
    subject.count = stats.count();
    subject.open = open;
    subject.longest_open = details.longest_open;
    subject.knows_cpu_waits = details.off.unknown == 0 && details.off.blocked == 0;
    has_estimated_counts_ |= std::ranges::any_of(details.counters, &CounterTotal::estimated);
    if (times.find(row) == nullptr) {
      const auto repeated = static_cast<Number>(stats.repeated);
      times[row] = MeasuredValues(std::move(stats.durations), static_cast<Number>(stats.total) + repeated, repeated);
    }
    if (const MeasuredValues* preempted = measures_.with_preemption.find(row))
      unpreempted_[row] = times[row].replacing(*preempted, measures_.without_preemption[row]);
  });
}

void Run::note_recording(const Recording& recording, Nanos warm) {
  const std::string& file = recording.files.back()->path;
  const std::string where = has_several_files_ ? " (" + file + ")" : "";
  const auto lacks = [&](const std::string& part) { absent_parts.push_back(part + where); };
  has_os_clock |= recording.clock != "tsc";
  if (recording.first_sequence > 0 && kept_from(recording) > warm) {
    lacks(fmt::format("its first {}, which a ring or TACHO_MAX_SIZE has replaced with newer events",
                      show_duration(kept_from(recording) - start_of(recording))));
  }
  if (recording.ending == EndingKind::snapshot && recording.ending_detail == "rotated")
    lacks("its later events, which TACHO_MAX_SIZE has put in other files");
  if (recording.ending == EndingKind::running) lacks("its end, since the program is still running");
  if (recording.ending == EndingKind::signal || recording.ending == EndingKind::killed)
    notes.push_back(
        fmt::format("The program did not exit normally: its trace{} ends as `{}`.", where, name_of(recording.ending)));
}

std::optional<Measure> Run::measure(SubjectId id, std::string_view name) const {
  const Subject* subject = find(id);
  if (subject == nullptr) return std::nullopt;
  const auto column = measures_.columns.find(name);
  if (column == measures_.columns.end() && name == kUnpreempted) {
    std::optional<Measure> time = measure(id, kTime);
    const auto own = unpreempted_.find(subject->row);
    if (time && own != unpreempted_.end()) time->values = &own->second;
    return time;
  }
  const MeasuredValues* values = column != measures_.columns.end() ? column->second.find(subject->row) : nullptr;
  const SubjectKind kind = names_->kind(id);
  if (values == nullptr) return kind == SubjectKind::scope ? kernel_total(*subject, name) : std::nullopt;
  Measure found{.unit = column->second.is_duration ? kNanoseconds : "", .values = values, .count = values->count()};
  if (kind == SubjectKind::counter) {
    found.unit = names()[id].variant;
    found.weighted_mean = weighted_means_.at(subject->row);
  }
  return found;
}

std::optional<Measure> Run::kernel_total(const Subject& subject, std::string_view name) const {
  const bool is_of_samples = name.starts_with(kSamplesOf);
  if (is_of_samples) name.remove_prefix(kSamplesOf.size());
  const bool is_recorded = is_of_samples ? kernel_.whole.samples.contains(name) : kernel_.whole.derived.contains(name);
  if (!is_recorded || subject.count == 0 || has_selection_) return std::nullopt;
  const KernelFigures& figures = kernel_.of_scope(subject.row);
  const auto derived = figures.derived.find(name);
  const Number total = is_of_samples                      ? static_cast<Number>(figures.samples_of(name))
                       : derived != figures.derived.end() ? derived->second
                                                          : 0;
  return Measure{.unit = "", .total = total, .count = subject.count + skipped_values_, .is_of_samples = is_of_samples};
}

std::vector<std::string> Run::measure_names() const {
  std::vector<std::string> all;
  for (const auto& [name, column] : measures_.columns) {
    if (!column.rows.empty()) all.push_back(name);
  }
  for (const auto& [event, count] : kernel_.whole.samples) all.push_back(std::string(kSamplesOf) + event);
  for (const auto& [counter, total] : kernel_.whole.derived) all.push_back(counter);
  return all;
}

bool Run::often_follows_sleep(SubjectId id) const {
  return names_->kind(id) != SubjectKind::counter && (sleeps_ ? 2 * *sleeps_ >= subjects_[id].count : threads_ > 1);
}

}  // namespace tacho
