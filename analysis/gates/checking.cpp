#include "analysis/gates/checking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/gates/collector.hpp"
#include "analysis/gates/name_hints.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

using Found = std::vector<const std::pair<const SubjectKey, Subject>*>;

// "frame:main" is the frame series "main", unless something has that whole name.
std::pair<std::optional<SubjectKind>, std::string_view> without_kind(std::string_view name) {
  std::string_view rest = name;
  const auto kind = std::ranges::find(kSubjectKinds, take_until(rest, ":"));
  if (kind == kSubjectKinds.end() || rest.empty()) return {std::nullopt, name};
  return {static_cast<SubjectKind>(kind - kSubjectKinds.begin()), rest};
}

// A name with a `*` is a pattern, unless something has that very name.
Found find_subjects(const Run& run, std::string_view name, std::optional<SubjectKind> only = {}) {
  Found found;
  for (const auto& entry : run.subjects) {
    const SubjectKey& key = entry.first;
    // Each spelling of a name contains it, and that is much quicker to test.
    if (only.value_or(key.kind) == key.kind && name.find(key.name) != std::string_view::npos &&
        is_named_exactly(name, key.full_name()))
      found.push_back(&entry);
  }
  if (!found.empty()) return found;
  if (const auto [kind, rest] = without_kind(name); kind && !only) return find_subjects(run, rest, kind);
  if (name.find('*') == std::string_view::npos) return found;
  for (const auto& entry : run.subjects) {
    const auto& [key, subject] = entry;
    const bool meant = subject.is_the_programs || !name.starts_with('*');
    if (meant && only.value_or(key.kind) == key.kind && fits_name(name, key.full_name())) found.push_back(&entry);
  }
  return found;
}

// "cycles" also finds the samples of that name.
std::string measure_named(const SubjectKey& key, const Subject& subject, const std::string& typed) {
  if (typed.empty()) return std::string(main_measure(key.kind));
  const std::string counter = counter_name(typed);
  for (const std::string& name : {typed, counter, std::string(kSamplesOf) + typed, std::string(kSamplesOf) + counter}) {
    if (subject.find(name) != nullptr) return name;
  }
  return typed;
}

std::string why_unmeasured(const Subject& subject, const Budget& budget, const std::string& measure) {
  if (subject.count == 0) return subject.open > 0 ? "It never finished." : "It has no value after the warm-up.";
  if (subject.find(measure) != nullptr) return fmt::format("Of {}, there is only a total and a mean.", measure);
  if (is_time_measure(measure)) return fmt::format("Its {} time is not known in this trace.", measure);
  if (measure == kValue) return "It has no value that is a number.";
  if (!budget.names_statistic)
    return fmt::format("'{}' is no counter that it has, nor one of {}.", measure, Statistic::kChoices);
  return fmt::format("It has no counter '{}'; TACHO_COLLECT=count:{} records one.", measure, measure);
}

// A scope that hangs has no duration, but may be over its budget already.
void weigh_unfinished(const Subject& subject, Checked& checked) {
  const Budget& budget = *checked.budget;
  if (subject.open == 0 && subject.longest_open == 0) return;
  checked.remarks.push_back(fmt::format(
      "{} did not finish, the longest after {}.",
      show_count(std::max<std::uint64_t>(subject.open, 1), checked.kind == SubjectKind::frame ? "frame" : "scope"),
      show_duration(subject.longest_open)));
  if (checked.measure == kTime && budget.statistic.kind() == Statistic::Kind::max && budget.is_ceiling() &&
      checked.value) {
    checked.value = std::max(*checked.value, static_cast<Number>(subject.longest_open));
  }
}

// Nothing if the limit is not in a unit of the measure.
std::optional<Checked> check_subject(const Budget& budget, const std::string& typed, const SubjectKey& key,
                                     const Subject& subject) {
  Checked checked{&budget, key.name, subject.label, key.category, key.kind, measure_named(key, subject, typed)};
  const Measure* measure = subject.find(checked.measure);
  const bool counts = budget.statistic.kind() == Statistic::Kind::count;
  if (!counts)
    checked.unit = is_time_measure(checked.measure) ? kNanoseconds
                   : measure != nullptr             ? std::string_view(measure->unit)
                                                    : "";
  checked.limit = parse_in_unit(budget.limit, checked.unit);
  if (!checked.limit && (measure != nullptr || !checked.unit.empty())) return std::nullopt;

  checked.open = subject.open;
  checked.count = measure != nullptr ? measure->count() : 0;
  if (const auto estimate = measure != nullptr ? measure->estimate(budget.statistic) : std::nullopt)
    checked.value = estimate->value;
  if (!checked.value) checked.remarks.push_back(why_unmeasured(subject, budget, checked.measure));
  if (checked.value && checked.count < subject.count) {
    checked.remarks.push_back(
        fmt::format("Only {} of {} were measured.", show_count(checked.count), show_count(subject.count)));
  }
  weigh_unfinished(subject, checked);
  checked.result = Checked::Result::unmeasured;
  if (checked.value && checked.limit) {
    checked.result = budget.holds(*checked.value, *checked.limit) ? Checked::Result::ok : Checked::Result::broken;
  }
  return checked;
}

// Of a frame series, a scope and a counter with one name, the first that the budget can be about is meant. If
// several categories have it, each is checked.
std::vector<Checked> check_found(const Budget& budget, const std::string& measure, const Found& found) {
  std::vector<Checked> results;
  std::map<std::string_view, std::size_t> by_name;
  for (const auto* entry : found) {
    const SubjectKey& key = entry->first;
    std::optional<Checked> checked = check_subject(budget, measure, key, entry->second);
    const bool applies = key.kind == SubjectKind::scope || measure.empty() ||
                         (key.kind == SubjectKind::frame && is_time_measure(measure));
    if (!checked || (!applies && found.size() > 1)) continue;
    const auto [earlier, is_new] = by_name.try_emplace(key.name, results.size());
    if (is_new || results[earlier->second].kind == key.kind) {
      results.push_back(std::move(*checked));
    } else {
      results[earlier->second].remarks.push_back(fmt::format(
          "The {0} of that name is not checked: write {0}:{1} for it.", name_of(key.kind), label(key.name)));
    }
  }
  if (!results.empty()) return results;
  const Measure* first =
      found.front()->second.find(measure.empty() ? main_measure(found.front()->first.kind) : measure);
  const std::string unit = first != nullptr && budget.statistic.kind() != Statistic::Kind::count ? first->unit : "";
  const std::string wanted = unit == kNanoseconds ? "a time such as 16.6ms"
                             : unit.empty()       ? "a plain number"
                                                  : "a number of " + unit;
  throw std::runtime_error(fmt::format("the budget '{}': '{}' is not {}", budget.text, budget.limit, wanted));
}

Checked missing(const Run& run, const Budget& budget) {
  Checked checked{&budget, budget.readings.front().name, budget.readings.front().name};
  checked.measure = budget.readings.front().measure;
  checked.remarks.emplace_back("No frame series, scope or counter has this name.");
  if (std::string hint = hint_for(run, checked.name); !hint.empty()) checked.remarks.push_back(std::move(hint));
  return checked;
}

}  // namespace

RunOptions options_for(std::span<const Budget> budgets, const Warmup& warmup) {
  RunOptions options;
  options.warmup = warmup;
  std::vector<std::string> patterns;
  for (const Budget& budget : budgets) {
    for (const Budget::Reading& reading : budget.readings) {
      options.parts.push_back(reading.measure);
      patterns.insert(patterns.end(), {reading.name, std::string(without_kind(reading.name).second)});
    }
  }
  options.wants = [patterns](const Name& name) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return fits_name(pattern, name); });
  };
  options.limits = [budgets](std::string_view unit) {
    std::vector<Number> limits;
    for (const Budget& budget : budgets) {
      if (const std::optional<Number> limit = parse_in_unit(budget.limit, unit)) limits.push_back(*limit);
    }
    return limits;
  };
  return options;
}

std::vector<Checked> check_budgets(const Run& run, std::span<const Budget> budgets) {
  std::vector<Checked> results;
  for (const Budget& budget : budgets) {
    const std::size_t earlier = results.size();
    for (const Budget::Reading& reading : budget.readings) {
      const Found found = find_subjects(run, reading.name);
      if (found.empty()) continue;
      std::ranges::move(check_found(budget, reading.measure, found), std::back_inserter(results));
      if (std::string hint = hint_of_qualified_names(run, reading.name); !hint.empty())
        results[earlier].remarks.push_back("This budget is for that name alone. " + hint);
      break;
    }
    if (results.size() == earlier) results.push_back(missing(run, budget));
  }
  return results;
}

}  // namespace tacho
