#include "analysis/gates/checking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/gates/name_hints.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

using Result = BudgetMatch::Result;

// "frame:main" is the frame series "main", unless something has that whole name.
std::pair<std::optional<SubjectKind>, std::string_view> without_kind(std::string_view name) {
  std::string_view rest = name;
  const auto kind = std::ranges::find(kSubjectKinds, take_until(rest, ":"));
  if (kind == kSubjectKinds.end() || rest.empty()) return {std::nullopt, name};
  return {static_cast<SubjectKind>(kind - kSubjectKinds.begin()), rest};
}

// A name with a `*` is a pattern, unless something has that very name.
std::vector<SubjectId> find_subjects(const Run& run, std::string_view name, std::optional<SubjectKind> only = {}) {
  const SubjectNames& names = run.names();
  std::vector<SubjectId> found;
  const auto search = [&](const auto& fits) {
    for (SubjectId id = 0; id < names.size(); ++id) {
      if (run.find(id) != nullptr && (!only || only == names.kind(id)) && fits(id)) found.push_back(id);
    }
    std::ranges::sort(found, [&](SubjectId a, SubjectId b) { return names.is_before(a, b); });
  };
  search([&](SubjectId id) { return names.is_named(name, id); });
  if (!found.empty()) return found;
  if (const auto [kind, rest] = without_kind(name); kind && !only) return find_subjects(run, rest, kind);
  if (name.find('*') == std::string_view::npos) return found;
  search(
      [&](SubjectId id) { return (run.find(id)->is_the_programs || !name.starts_with('*')) && names.fits(name, id); });
  return found;
}

// "cycles" also finds the samples of that name.
std::string measure_named(const Run& run, SubjectId id, const std::string& typed) {
  if (typed.empty()) return std::string(main_measure(run.names().kind(id)));
  if (run.measure(id, typed)) return typed;
  const std::string counter = counter_name(typed);
  for (const std::string& name :
       {counter, std::string(kSamplesOf) + typed, std::string(kSamplesOf) + counter, argument_measure(typed)}) {
    if (run.measure(id, name)) return name;
  }
  return typed;
}

std::string why_unmeasured(const Subject& subject, const Checked& checked) {
  const std::string& measure = checked.measure;
  if (subject.count == 0) return subject.open > 0 ? "It never finished." : "It has no value after the warm-up.";
  if (checked.count > 0) return fmt::format("Of {}, there is only a total and a mean.", measure);
  if (is_time_measure(measure)) return fmt::format("Its {} time is not known in this trace.", measure);
  if (measure == kValue) return "It has no value that is a number.";
  if (!checked.budget->names_statistic)
    return fmt::format("'{}' is no counter or numeric argument that it has, nor one of {}.", measure,
                       Statistic::kChoices);
  return fmt::format("It has no counter or numeric argument '{}'; TACHO_COLLECT=count:{} records a counter.", measure,
                     measure);
}

// The value is the figure that `report` shows, which is the top of the percentile's bucket. It is moved only if the
// counts show that the true percentile is on the other side of the limit.
void take_percentile(const MeasuredValues& values, Checked& checked) {
  const Budget& budget = *checked.budget;
  const std::uint64_t rank = nearest_rank(budget.statistic.percent(), values.count());
  const MeasuredValues::Group group = values.at_rank(rank);
  checked.value = group.top;
  if (!checked.limit) return;
  const Number limit = *checked.limit;
  if (budget.holds(group.bottom, limit) == budget.holds(group.top, limit)) return;
  const LimitCounts* counts = values.counts_around(limit);
  checked.is_undecided = counts == nullptr;
  if (counts == nullptr || rank > counts->below + counts->equal) return;
  const Number closer = rank > counts->below ? limit : counts->greatest_below;
  if (budget.holds(closer, limit) != budget.holds(group.top, limit)) checked.value = closer;
}

// A scope that hangs has no duration, but may be over its budget already.
void add_unfinished(const Subject& subject, SubjectKind kind, Checked& checked) {
  const Budget& budget = *checked.budget;
  if (subject.open == 0 && subject.longest_open == 0) return;
  checked.remarks.push_back(
      fmt::format("{} did not finish, the longest after {}.",
                  show_count(std::max<std::uint64_t>(subject.open, 1), kind == SubjectKind::frame ? "frame" : "scope"),
                  show_duration(subject.longest_open)));
  if (checked.measure == kTime && budget.statistic.kind() == Statistic::Kind::max && budget.is_ceiling() &&
      checked.value) {
    checked.value = std::max(*checked.value, static_cast<Number>(subject.longest_open));
  }
}

Checked check_subject(const Run& run, const Budget& budget, const Budget::Reading& reading, SubjectId id) {
  const Subject& subject = *run.find(id);
  Checked checked{{&budget, &reading, id, Result::unmeasured}, measure_named(run, id, reading.measure)};
  const std::optional<Measure> measure = run.measure(id, checked.measure);
  if (budget.statistic.kind() != Statistic::Kind::count)
    checked.unit = is_time_measure(checked.measure) ? kNanoseconds : measure ? measure->unit : "";
  checked.limit = parse_in_unit(budget.limit, checked.unit);
  checked.open = subject.open;
  checked.count = measure ? measure->count : 0;
  if (measure && measure->values != nullptr && budget.statistic.kind() == Statistic::Kind::percentile) {
    take_percentile(*measure->values, checked);
  } else if (const std::optional<Estimate> estimate = measure ? measure->estimate(budget.statistic) : std::nullopt) {
    checked.value = estimate->value;
  }
  if (!checked.value) checked.remarks.push_back(why_unmeasured(subject, checked));
  if (checked.value && checked.count < subject.count) {
    checked.remarks.push_back(
        fmt::format("Only {} of {} were measured.", show_count(checked.count), show_count(subject.count)));
  }
  add_unfinished(subject, run.names().kind(id), checked);
  if (checked.value && checked.limit)
    checked.result = budget.holds(*checked.value, *checked.limit) ? Result::ok : Result::broken;
  return checked;
}

[[noreturn]] void refuse_limit(const Budget& budget, std::string_view unit) {
  const std::string wanted = unit == kNanoseconds ? "a time such as 16.6ms"
                             : unit.empty()       ? "a plain number"
                                                  : "a number of " + std::string(unit);
  throw std::runtime_error(fmt::format("the budget '{}': '{}' is not {}", budget.text, budget.limit, wanted));
}

}  // namespace

BudgetCheck::BudgetCheck(Trace& trace, const std::string& path, std::span<const Budget> budgets, RunOptions options)
    : has_filter_(!options.selection.where.empty()) {
  std::vector<std::string_view> patterns;
  for (const Budget& budget : budgets) {
    for (const Budget::Reading& reading : budget.readings) {
      // A summary always has the durations, so gather the time as a measure only for `last`, which needs their order.
      const bool is_time = reading.measure.empty() || reading.measure == kTime;
      if (!is_time || budget.statistic.kind() == Statistic::Kind::last)
        options.measures.emplace_back(is_time ? kTime : reading.measure);
      patterns.insert(patterns.end(), {reading.name, without_kind(reading.name).second});
    }
  }
  options.wants = [&patterns](const Name& name) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) { return fits_name(pattern, name); });
  };
  const auto read_and_match = [&] {
    matches_.clear();
    hints_.clear();
    run_.emplace(trace, path, options, names_);
    for (const Budget& budget : budgets) match(budget);
  };
  read_and_match();
  if (!recount_.limits.empty()) {
    options.limits = std::move(recount_.limits);
    options.measures.insert(options.measures.end(), recount_.measures.begin(), recount_.measures.end());
    read_and_match();
  }
  std::stable_partition(matches_.begin(), matches_.end(), std::not_fn(&BudgetMatch::passed));
}

void BudgetCheck::match(const Budget& budget) {
  for (const Budget::Reading& reading : budget.readings) {
    const std::vector<SubjectId> found = find_subjects(*run_, reading.name);
    if (found.empty()) continue;
    const std::size_t first = matches_.size();
    add_matches(budget, reading, found);
    if (std::string hint = hint_of_qualified_names(*run_, reading.name); !hint.empty())
      hints_.emplace(std::pair(&budget, *matches_[first].subject), "This budget is for that name alone. " + hint);
    return;
  }
  matches_.push_back({&budget, &budget.readings.front(), std::nullopt, Result::missing});
}

// If a frame series, a scope and a counter have one name, the budget is for the first of them that it suits. If several
// categories have the name, each is checked.
void BudgetCheck::add_matches(const Budget& budget, const Budget::Reading& reading, std::span<const SubjectId> found) {
  const std::size_t first = matches_.size();
  std::map<std::string_view, SubjectId> of_earlier_kinds;
  for (const SubjectId id : found) {
    const SubjectKind kind = names_.kind(id);
    const Checked checked = check_subject(*run_, budget, reading, id);
    const bool suits_limit = checked.limit || (checked.count == 0 && checked.unit.empty());
    const bool suits_measure = kind == SubjectKind::scope || reading.measure.empty() ||
                               (kind == SubjectKind::frame && (is_time_measure(reading.measure) || checked.count > 0));
    if (!suits_limit || (!suits_measure && found.size() > 1)) continue;
    const auto earlier = of_earlier_kinds.find(names_[id].text);
    if (earlier != of_earlier_kinds.end() && names_.kind(earlier->second) != kind) {
      hints_.emplace(std::pair(&budget, earlier->second),
                     fmt::format("The {0} of that name is not checked: write {0}:{1} for it.", name_of(kind),
                                 label(names_[id].text)));
      continue;
    }
    if (kind != names_.kind(found.back())) of_earlier_kinds.emplace(names_[id].text, id);
    matches_.push_back({&budget, &reading, id, checked.result});
    if (!checked.is_undecided) continue;
    recount_.limits.emplace(run_->find(id)->row, *checked.limit);
    if (checked.measure == kTime) recount_.measures = {checked.measure};
  }
  if (matches_.size() == first) refuse_limit(budget, check_subject(*run_, budget, reading, found.front()).unit);
}

Checked BudgetCheck::details_of(const BudgetMatch& match) const {
  if (!match.subject) {
    Checked missing{match, match.reading->measure};
    missing.remarks.push_back(
        fmt::format("No frame series, scope or counter has this name{}.", has_filter_ ? " and matches --where" : ""));
    if (std::string hint = hint_for(*run_, match.reading->name); !hint.empty())
      missing.remarks.push_back(std::move(hint));
    return missing;
  }
  Checked checked = check_subject(*run_, *match.budget, *match.reading, *match.subject);
  for (auto [hint, end] = hints_.equal_range({match.budget, *match.subject}); hint != end; ++hint)
    checked.remarks.push_back(hint->second);
  return checked;
}

}  // namespace tacho
