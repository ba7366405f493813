#include "analysis/explain/series_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "analysis/model/name_pattern.hpp"
#include "analysis/model/tolerances.hpp"
#include "analysis/wording/text.hpp"

namespace tacho {
namespace {

constexpr std::size_t kNamesShown = 8;
constexpr std::uint64_t kRepeats = 5;

using SeriesTest = std::function<bool(const Name& name, const ScopeStats& stats)>;

// Those that may have a hitch come first, and then those whose slowest exceeds their median by the most.
std::vector<NameId> worst_that_pass(const Trace& trace, const Summary& summary, std::size_t most,
                                    const SeriesTest& test) {
  std::vector<std::tuple<bool, Nanos, NameId>> found;
  for (const ScopeTable* table : {&summary.frames, &summary.scopes}) {
    for (const NameId name : table->names()) {
      const ScopeStats& stats = *table->find(name);
      if (!test(trace.names()[name], stats)) continue;
      const Nanos longest = std::max(stats.percentile(100).value_or(0), stats.details().longest_open);
      const Nanos median = stats.count() > 1 ? stats.percentile(50).value_or(0) : 0;
      const bool is_steady = longest - median <= share_of(median, tolerance::kHitchShare);
      found.emplace_back(is_steady, median - longest, name);
    }
  }
  const auto kept = found.begin() + static_cast<std::ptrdiff_t>(std::min(found.size(), most));
  std::partial_sort(found.begin(), kept, found.end());
  std::vector<NameId> names;
  for (const auto& [is_steady, order, name] : std::span(found.begin(), kept)) names.push_back(name);
  return names;
}

}  // namespace

std::vector<std::vector<NameId>> choose_series(const Trace& trace, const Summary& summary,
                                               const ExplainOptions& options) {
  const std::string typed = options.name.value_or("");
  const auto is_programs = [](const Name& name) {
    return !name.text.starts_with("tacho:") && name.category != kIdleCategory;
  };
  const auto has_frames = [](const Name& name, const ScopeStats& stats) {
    return name.kind == NameKind::frame && stats.count() > 0;
  };
  const auto is_async = [](const Name& name, const ScopeStats& /*stats*/) { return name.kind == NameKind::async_span; };
  const auto has_spans = [&](const Name& name, const ScopeStats& stats) {
    return is_async(name, stats) && stats.count() + stats.details().open > 0;
  };
  const std::vector<SeriesTest> by_name = {
      [&](const Name& name, const ScopeStats& stats) {
        return has_frames(name, stats) && !options.id && is_named_exactly(typed, name);
      },
      [&](const Name& name, const ScopeStats& /*stats*/) { return is_named_exactly(typed, name); },
      [&](const Name& name, const ScopeStats& /*stats*/) { return matches_name(trim(typed), name); }};
  const std::vector<SeriesTest> by_kind = {
      [&](const Name& name, const ScopeStats& stats) {
        return (options.subjects != Subjects::spans_or_scopes && has_frames(name, stats)) ||
               (options.subjects != Subjects::frames_or_spans && has_spans(name, stats));
      },
      has_spans,
      [&](const Name& name, const ScopeStats& stats) { return is_programs(name) && stats.count() >= kRepeats; },
      [&](const Name& name, const ScopeStats& /*stats*/) { return is_programs(name); }};
  std::vector<std::vector<NameId>> choices;
  for (const SeriesTest& test : options.name ? by_name : options.id ? std::vector<SeriesTest>{is_async} : by_kind) {
    std::vector<NameId> names = worst_that_pass(trace, summary, options.id ? SIZE_MAX : kMostSeries, test);
    if (!names.empty() && std::ranges::find(choices, names) == choices.end()) choices.push_back(std::move(names));
  }
  return choices;
}

std::string unknown_name_message(const Trace& trace, const Summary& summary, std::string_view name) {
  const std::vector<NameId> names =
      worst_that_pass(trace, summary, kNamesShown + 1, [](const Name&, const ScopeStats&) { return true; });
  std::string known;
  for (const NameId each : std::span(names).first(std::min(names.size(), kNamesShown)))
    known += fmt::format("{} '{}'", known.empty() ? "; it has" : ",", label(trace.label(each)));
  if (names.size() > kNamesShown) known += ", and more that `tacho report` lists";
  return fmt::format("the trace has no frame, scope or span named '{}'{}", label(name), known);
}

}  // namespace tacho
