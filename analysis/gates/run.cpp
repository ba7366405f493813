#include "analysis/gates/run.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <stdexcept>

#include "analysis/gates/collector.hpp"
#include "analysis/model/thread_clock.hpp"
#include "analysis/wording/units.hpp"
#include "platform/quantity.hpp"
#include "platform/text.hpp"
#include "tools/input.hpp"

namespace tacho {
namespace {

Nanos end_of_frames(Trace& trace, const std::string& path, std::uint64_t frames) {
  TraceReader pass(trace);
  std::optional<std::pair<const Recording*, NameId>> series;
  for (std::uint64_t marks = 0; const Event* event = pass.next();) {
    if (event->type != EventType::frame || event->site->form == EventForm::frame_end) continue;
    if (!series) series = {event->recording, event->name};
    if (series == std::pair(event->recording, event->name) && marks++ == frames) return event->time;
  }
  throw std::runtime_error(fmt::format("--warmup: {} has fewer than {}", path, show_count(frames, "frame")));
}

// What a ring or TACHO_MAX_SIZE has taken out of the file, unless it is all within the warm-up.
void note_absent_parts(const Recording& recording, Nanos warm, Run& run) {
  if (recording.first_sequence > 0 && kept_from(recording) > warm) {
    run.absent_parts.push_back(
        fmt::format("its first {}, which a ring or TACHO_MAX_SIZE has replaced with newer events",
                    show_duration(kept_from(recording) - start_of(recording))));
  }
  if (recording.ending == EndingKind::snapshot && recording.ending_detail == "rotated")
    run.absent_parts.emplace_back("its later events, which TACHO_MAX_SIZE has put in other files");
  if (recording.ending == EndingKind::running)
    run.absent_parts.emplace_back("its end, since the program is still running");
}

}  // namespace

SubjectKey::SubjectKey(const Name& full)
    : kind(full.kind == NameKind::frame     ? SubjectKind::frame
           : full.kind == NameKind::counter ? SubjectKind::counter
                                            : SubjectKind::scope),
      name(full.text),
      category(full.category),
      name_kind(full.kind),
      variant(full.variant) {}

bool fits_name(std::string_view typed, const Name& name) {
  return typed.find('*') == std::string_view::npos ? is_named_exactly(typed, name) : matches_name(typed, name);
}

std::optional<Estimate> Measure::estimate(const Statistic& statistic) const {
  if (!total) {
    if (values.count() == 0) return std::nullopt;
    const Estimate plain = statistic.of(values);
    const auto moved_to = [&plain](Number value) {
      return Estimate{value, value - (plain.value - plain.low), value + (plain.high - plain.value)};
    };
    if (statistic.kind() == Statistic::Kind::mean && weighted_mean) return moved_to(*weighted_mean);
    return statistic.kind() == Statistic::Kind::total && repeated != 0 ? moved_to(plain.value - repeated) : plain;
  }
  if (statistic.kind() != Statistic::Kind::total && statistic.kind() != Statistic::Kind::mean) return std::nullopt;
  // Samples fall by chance, as in a Poisson process.
  const Number error = is_of_samples ? kStandardErrors * std::sqrt(*total + 1) : 0;
  const Number scopes = statistic.kind() == Statistic::Kind::mean ? static_cast<Number>(total_of) : 1;
  return Estimate{*total / scopes, (*total - error) / scopes, (*total + error) / scopes};
}

const Measure* Subject::find(std::string_view measure) const {
  const auto found = measures.find(measure);
  return found != measures.end() && found->second.count() > 0 ? &found->second : nullptr;
}

const Subject* Run::find(const SubjectKey& key) const {
  const auto found = subjects.find(key);
  return found != subjects.end() ? &found->second : nullptr;
}

Warmup Warmup::parse(const std::string& text) {
  if (const std::optional<Nanos> time = parse_duration(text)) return {.time = *time};
  const std::string_view typed = trim(text);
  const std::string_view digits = typed.substr(0, typed.find_first_not_of("0123456789"));
  const std::string_view unit = trim(typed.substr(digits.size()));
  if (std::uint64_t number = 0; parse_number(digits, number)) {
    if (unit.empty()) return {.values = number};
    if (equal_ignoring_case(unit, "frames") || equal_ignoring_case(unit, "frame")) return {.frames = number};
  }
  throw std::runtime_error("--warmup: '" + text + "' is not a time such as 2s, frames such as 100frames, or a count");
}

std::string Warmup::shown() const {
  if (values > 0) return "the first " + show_count(values) + " of each name";
  return "the first " + (frames > 0 ? show_count(frames, "frame") : show_duration(time));
}

Run read_run(const std::string& path, const RunOptions& options) {
  Input input(path);
  Trace& trace = input.trace();
  Nanos warm = options.warmup.frames > 0 ? end_of_frames(trace, path, options.warmup.frames) : 0;
  if (options.warmup.time > 0) warm = OffCpu::add_capped(trace.span().from, options.warmup.time);
  if (options.warmup.time > 0 && warm >= trace.span().to) {
    throw std::runtime_error(
        fmt::format("--warmup: {} lasts only {}", path, show_duration(trace.span().to - trace.span().from)));
  }

  Run run;
  collect_values(trace, options, warm, run);
  run.path = path;
  run.lost = input.lost();
  run.knows_losses = input.knows_losses();
  run.damage = trace.damage();
  std::ranges::copy(input.caveats(), std::back_inserter(run.notes));
  for (const Recording& recording : trace.recordings()) {
    run.has_os_clock |= recording.clock != "tsc";
    note_absent_parts(recording, options.warmup.time > 0 ? warm : 0, run);
    if (recording.ending != EndingKind::signal && recording.ending != EndingKind::killed) continue;
    run.notes.push_back(
        fmt::format("The program did not exit normally: its trace ends as `{}`.", name_of(recording.ending)));
  }
  return run;
}

}  // namespace tacho
