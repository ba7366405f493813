#include "tools/text/comparison_output.hpp"

#include <fmt/format.h>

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

// By Verdict: the name, and how a table shows it when it fails.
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

Table::Cells cells_of(const Compared& row, bool fails) {
  const bool plain = row.measure == main_measure(row.subject.kind);
  std::string verdict(fails ? word_of(row.verdict).text : word_of(row.verdict).name);
  const std::string counts = row.before.count == row.after.count ? "" : show_count(row.before.count) + " / ";
  return {label(row.label),
          std::string(name_of(row.subject.kind)),
          (plain ? "" : label(row.measure) + " ") + row.statistic.name(),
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

void write_row(JsonWriter& json, const Compared& row, bool fails) {
  json.member("name", row.subject.name);
  json.member("category", row.subject.category);
  json.member("label", row.label);
  json.member("kind", name_of(row.subject.kind));
  json.member("measure", row.measure);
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
std::string summary_of(std::span<const Compared> rows) {
  constexpr std::size_t kMostNames = 3;
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < kVerdicts.size(); ++index) {
    const auto verdict = static_cast<Verdict>(index);
    std::vector<std::string> names;
    for (const Compared& row : rows) {
      if (row.verdict == verdict) names.push_back(label(row.label));
    }
    if (names.empty()) continue;
    parts.push_back(fmt::format("{} {}", show_count(names.size()),
                                verdict == Verdict::unsure ? "too close to call" : word_of(verdict).name));
    if (verdict > Verdict::unsure) continue;
    const bool has_more = names.size() > kMostNames;
    if (has_more) names.resize(kMostNames);
    parts.back() += fmt::format(" ({}{})", fmt::join(names, ", "), has_more ? ", ..." : "");
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void explain_words(std::span<const Compared> rows, GateResult& result) {
  const auto has = [&](Verdict verdict) { return std::ranges::find(rows, verdict, &Compared::verdict) != rows.end(); };
  if (has(Verdict::missing))
    result.notes.emplace_back("missing: the name has vanished. --ignore NAME or --allow-missing accepts that.");
  if (has(Verdict::unmeasured))
    result.notes.emplace_back("unmeasured: it no longer finishes after the warm-up, or its counter was not recorded.");
  if (has(Verdict::unsure)) {
    result.notes.emplace_back(
        "unsure: too close to call, since the interval includes no change. More runs, longer ones or a quieter machine "
        "would narrow it. --strict fails on such a growth.");
  }
  if (std::ranges::any_of(rows, [](const Compared& row) {
        return row.verdict == Verdict::worse && row.subject.kind == SubjectKind::counter;
      })) {
    result.notes.emplace_back("A counter is worse when it rises, unless --higher-is-better names it.");
  }
}

}  // namespace

bool Strictness::fails(const Compared& row) const {
  if (row.verdict == Verdict::missing || row.verdict == Verdict::unmeasured) return !allows_missing;
  return row.verdict == Verdict::worse || (row.verdict == Verdict::unsure && fails_unsure && row.is_for_the_worse);
}

GateResult show_comparison(std::span<const Compared> rows, std::size_t shown, const ComparedRuns& runs,
                           const ComparisonOptions& options, const Strictness& strictness) {
  const std::string statistic = options.statistic.value_or(Statistic()).name();
  const double threshold = options.thresholds.front().share;
  const bool any_pair = std::ranges::any_of(rows, [](const Compared& row) { return row.change().has_value(); });

  GateResult result;
  result.passed = any_pair && std::ranges::none_of(rows, [&](const Compared& row) { return strictness.fails(row); });
  result.summary = any_pair ? summary_of(rows) : "the runs have nothing in common to compare";
  result.method = fmt::format(
      "{} against {}, by the {}, with a threshold of {:g}% and a 99% confidence interval (MOVER).",
      show_runs(runs.after), show_runs(runs.before), statistic == "p50" ? "median (p50)" : statistic, 100 * threshold);
  result.headings = {"Name", "Kind",   "Statistic",    "Count",    "Old",
                     "New",  "Change", "99% interval", "In a run", "Result"};

  // Whatever the order, no failure is hidden behind a row that passes.
  std::vector<const Compared*> listed;
  auto failures =
      static_cast<std::size_t>(std::ranges::count_if(rows, [&](const Compared& row) { return strictness.fails(row); }));
  for (const Compared& row : rows) {
    if (listed.size() + (strictness.fails(row) ? 0 : failures) < shown) listed.push_back(&row);
    failures -= strictness.fails(row) ? 1 : 0;
  }
  for (const Compared* row : listed) result.rows.push_back(cells_of(*row, strictness.fails(*row)));
  if (listed.size() < rows.size()) result.notes.push_back(more_rows(rows.size() - listed.size()));
  explain_words(rows, result);
  const auto is_slower = [](const Compared& row) { return row.verdict == Verdict::worse && row.measure == kTime; };
  if (runs.before.size() == 1 && runs.after.size() == 1 && std::ranges::any_of(rows, is_slower)) {
    result.notes.emplace_back(
        "With one run of each, a slower machine looks like a slower program. Five of each, in turns, tell them apart.");
  }

  result.write_members = [=, &runs, &strictness](JsonWriter& json) {
    json.member("statistic", statistic);
    json.member("threshold", threshold);
    for (const auto& [key, side] : {std::pair("old", runs.before), std::pair("new", runs.after)}) {
      json.array(key, [&json, side = side] {
        for (const Run& run : side) json.value(run.path);
      });
    }
    json.array("results", [&] {
      for (const Compared* row : listed) json.object([&] { write_row(json, *row, strictness.fails(*row)); });
    });
  };
  return result;
}

}  // namespace tacho
