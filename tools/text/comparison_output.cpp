#include "tools/text/comparison_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/gates/numbers.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

using Verdict = Compared::Verdict;

struct Word {
  std::string_view name;
  std::string_view text;
};

// Indexed by Verdict: the name, and how a table shows it when it fails.
constexpr std::array<Word, 7> kVerdicts = {{{"worse", "WORSE"},
                                            {"missing", "MISSING"},
                                            {"unmeasured", "UNMEASURED"},
                                            {"unsure", "UNSURE"},
                                            {"better", ""},
                                            {"added", ""},
                                            {"same", ""}}};

const Word& word_of(Verdict verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)); }

std::optional<Number> value_of(const Compared::Side& side) {
  return side.estimate ? std::optional(side.estimate->value) : std::nullopt;
}

std::string show_change(std::optional<double> change) {
  if (!change) return "-";
  return std::isfinite(*change) ? fmt::format("{:+.1f}%", 100 * *change) : *change > 0 ? "up" : "down";
}

std::optional<double> bound_of(const Compared& row, Number Estimate::*bound) {
  return row.difference ? std::optional(row.as_share(*row.difference.*bound)) : std::nullopt;
}

std::string show_interval(const Compared& row) {
  const std::optional<double> low = bound_of(row, &Estimate::low);
  const std::optional<double> high = bound_of(row, &Estimate::high);
  if (!low || !high || !std::isfinite(*low) || !std::isfinite(*high)) return "-";
  return fmt::format("{:+.0f}% to {:+.0f}%", 100 * *low, 100 * *high);
}

std::string show_time_added(const Compared& row) {
  const std::optional<Number> time = row.time_added();
  return (time > 0 ? "+" : "") + show_in_unit(time, kNanoseconds);
}

Table::Cells cells_of(const SubjectNames& names, const Compared& row, bool fails) {
  const bool plain = row.measure == main_measure(row.kind);
  std::string verdict(fails ? word_of(row.verdict).text : word_of(row.verdict).name);
  const std::string counts = row.before.count == row.after.count ? "" : show_count(row.before.count) + " / ";
  return {label(names.label(row.subject)),
          std::string(name_of(row.kind)),
          (plain ? "" : label(shown_measure(row.measure)) + " ") + row.statistic.name(),
          counts + show_count(row.after.count),
          show_in_unit(value_of(row.before), row.unit),
          show_in_unit(value_of(row.after), row.unit),
          show_change(row.change()),
          show_interval(row),
          show_time_added(row),
          verdict};
}

void write_side(JsonWriter& json, const std::string& key, const Compared::Side& side, std::string_view unit) {
  write_in_unit(json, key, value_of(side), unit);
  write_in_unit(json, key + "_low", side.estimate ? std::optional(side.estimate->low) : std::nullopt, unit);
  write_in_unit(json, key + "_high", side.estimate ? std::optional(side.estimate->high) : std::nullopt, unit);
  json.member(key + "_count", side.count);
}

void write_row(JsonWriter& json, const SubjectNames& names, const Compared& row, bool fails) {
  write_subject(json, names, row.subject);
  json.member("measure", shown_measure(row.measure));
  json.member("statistic", row.statistic.name());
  json.member("unit", row.unit);
  write_side(json, "old", row.before, row.unit);
  write_side(json, "new", row.after, row.unit);
  json.member("change", row.change());
  json.member("change_low", bound_of(row, &Estimate::low));
  json.member("change_high", bound_of(row, &Estimate::high));
  write_in_unit(json, "time_added_ns", row.time_added(), kNanoseconds);
  json.member("threshold", row.threshold);
  json.member("result", word_of(row.verdict).name);
  json.member("passed", !fails);
}

std::string show_runs(std::span<const Run> runs) {
  return runs.size() == 1 ? runs.front().path : fmt::format("{} runs ({}, ...)", runs.size(), runs.front().path);
}

// Such as "1 worse (physics), 2 too close to call (load, save), 12 same".
std::string summary_of(const RunComparison& comparison) {
  constexpr std::size_t kMaxNames = 3;
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < kVerdicts.size(); ++index) {
    const auto verdict = static_cast<Verdict>(index);
    std::vector<std::string> names;
    std::size_t count = 0;
    for (const ComparisonRow& row : comparison.rows()) {
      if (row.verdict == verdict && count++ < kMaxNames) names.push_back(label(comparison.names().label(row.subject)));
    }
    if (count == 0) continue;
    parts.push_back(fmt::format("{} {}", show_count(count),
                                verdict == Verdict::unsure ? "too close to call" : word_of(verdict).name));
    if (verdict > Verdict::unsure) continue;
    parts.back() += fmt::format(" ({}{})", fmt::join(names, ", "), count > kMaxNames ? ", ..." : "");
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void explain_verdicts(const RunComparison& comparison, GateResult& result) {
  const std::vector<ComparisonRow>& rows = comparison.rows();
  const auto has = [&](Verdict verdict) {
    return std::ranges::find(rows, verdict, &ComparisonRow::verdict) != rows.end();
  };
  if (has(Verdict::missing))
    result.notes.emplace_back("missing: the name has vanished. --ignore NAME or --allow-missing accepts that.");
  if (has(Verdict::unmeasured))
    result.notes.emplace_back("unmeasured: it no longer finishes after the warm-up, or its counter was not recorded.");
  if (has(Verdict::unsure)) {
    result.notes.emplace_back(
        "unsure: too close to call, since the interval includes no change. More runs, longer ones or a quieter machine "
        "would narrow it. --strict fails on such a growth.");
  }
  if (std::ranges::any_of(rows, [&](const ComparisonRow& row) {
        return row.verdict == Verdict::worse && comparison.names().kind(row.subject) == SubjectKind::counter;
      })) {
    result.notes.emplace_back("A counter is worse when it rises, unless --higher-is-better names it.");
  }
}

}  // namespace

bool Strictness::fails(const ComparisonRow& row) const {
  if (row.verdict == Verdict::missing || row.verdict == Verdict::unmeasured) return !allows_missing;
  return row.verdict == Verdict::worse || (row.verdict == Verdict::unsure && fails_unsure && row.is_for_the_worse);
}

GateResult show_comparison(const RunComparison& comparison, std::size_t shown, const Strictness& strictness) {
  const std::vector<ComparisonRow>& rows = comparison.rows();
  const std::string statistic = comparison.options().statistic.value_or(Statistic()).name();
  const double threshold = comparison.options().thresholds.front().share;
  const bool any_pair = std::ranges::any_of(rows, &ComparisonRow::is_on_both_sides);
  auto failures = static_cast<std::size_t>(
      std::ranges::count_if(rows, [&](const ComparisonRow& row) { return strictness.fails(row); }));

  GateResult result;
  result.passed = any_pair && failures == 0;
  result.summary = any_pair ? summary_of(comparison) : "the runs have nothing in common to compare";
  result.method =
      fmt::format("{} against {}, by the {}, with a threshold of {:g}% and a 99% confidence interval (MOVER).",
                  show_runs(comparison.after()), show_runs(comparison.before()),
                  statistic == "p50" ? "median (p50)" : statistic, 100 * threshold);
  result.headings = {"Name", "Kind",   "Statistic",    "Count",    "Old",
                     "New",  "Change", "99% interval", "In a run", "Result"};

  // Whatever the order, no failure is hidden behind a row that passes.
  std::vector<const ComparisonRow*> listed;
  for (const ComparisonRow& row : rows) {
    if (listed.size() + (strictness.fails(row) ? 0 : failures) < shown) listed.push_back(&row);
    failures -= strictness.fails(row) ? 1 : 0;
  }
  result.rows = listed.size();
  if (listed.size() < rows.size()) result.notes.push_back(more_rows(rows.size() - listed.size()));
  explain_verdicts(comparison, result);
  const auto is_slower = [&](const ComparisonRow& row) {
    return row.verdict == Verdict::worse && comparison.measures()[row.measure] == kTime;
  };
  if (comparison.before().size() == 1 && comparison.after().size() == 1 && std::ranges::any_of(rows, is_slower)) {
    result.notes.emplace_back(
        "With one run of each, a slower machine looks like a slower program. Five of each, in turns, tell them apart.");
  }

  result.cells_of = [&, listed](std::size_t row) {
    return cells_of(comparison.names(), comparison.details_of(*listed[row]), strictness.fails(*listed[row]));
  };
  result.write_row = [&, listed](JsonWriter& json, std::size_t row) {
    write_row(json, comparison.names(), comparison.details_of(*listed[row]), strictness.fails(*listed[row]));
  };
  result.write_members = [=, &comparison](JsonWriter& json) {
    json.member("statistic", statistic);
    json.member("threshold", threshold);
    for (const auto& [key, side] : {std::pair("old", comparison.before()), std::pair("new", comparison.after())}) {
      json.array(key, [&json, side = side] {
        for (const Run& run : side) json.value(run.path);
      });
    }
  };
  return result;
}

}  // namespace tacho
