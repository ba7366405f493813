#include "analysis/explain/namesakes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "analysis/model/name_pattern.hpp"
#include "analysis/wording/text.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::size_t kNamesShown = 8;
constexpr std::uint64_t kRepeats = 5;

struct Candidate {
  NameId id;
  Name name;
  std::string label;
  const ScopeStats* stats;
  bool frames;

  [[nodiscard]] Nanos excess() const {
    return stats->count() == 0 ? 0 : stats->durations.greatest() - stats->percentile(50).value_or(0);
  }
};

// Keeps those that pass the first test that any of them passes.
void narrow(std::vector<Candidate>& candidates, std::initializer_list<std::function<bool(const Candidate&)>> tests) {
  for (const auto& test : tests) {
    if (std::ranges::none_of(candidates, test)) continue;
    std::erase_if(candidates, std::not_fn(test));
    return;
  }
  candidates.clear();
}

}  // namespace

std::vector<Namesakes> choose_series(const Trace& trace, const Summary& report,
                                     const std::optional<std::string>& name) {
  std::vector<Candidate> candidates;
  for (const ScopeTable* rows : {&report.frames, &report.scopes}) {
    for (const NameId name : rows->names()) {
      candidates.push_back({name, trace.names()[name], trace.label(name), rows->find(name), rows == &report.frames});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::excess);
  std::string known;
  for (const Candidate& each : std::span(candidates).first(std::min(candidates.size(), kNamesShown))) {
    known += fmt::format("{} '{}'", known.empty() ? "; it has" : ",", label(each.label));
  }
  if (candidates.size() > kNamesShown) known += ", and more that `tacho report` lists";

  if (name) {
    const auto is_named = [&](const Candidate& any) { return is_named_exactly(*name, any.name); };
    const auto fits_pattern = [&](const Candidate& any) { return matches_name(trim(*name), any.name); };
    narrow(candidates, {[&](const Candidate& any) { return any.frames && any.stats->count() > 0 && is_named(any); },
                        is_named, fits_pattern});
    if (candidates.empty())
      throw std::runtime_error(fmt::format("the trace has no frame, scope or span named '{}'{}", label(*name), known));
  } else {
    std::erase_if(candidates, [](const Candidate& any) { return any.name.text.starts_with("tacho:"); });
    narrow(candidates, {[](const Candidate& any) { return any.frames && any.stats->count() > 0; },
                        [](const Candidate& any) {
                          return any.name.kind == NameKind::async_span &&
                                 any.stats->count() + any.stats->details().open > 0;
                        },
                        [](const Candidate& any) { return any.stats->count() >= kRepeats; },
                        [](const Candidate& /*any*/) { return true; }});
  }

  std::vector<Namesakes> series;
  series.reserve(candidates.size());
  for (const Candidate& each : candidates) {
    const bool compares =
        each.stats->count() > 1 || (each.stats->count() == 1 && each.stats->details().open > 0 && !each.frames);
    series.push_back({each.id, each.label, each.frames, std::max<std::uint64_t>(each.stats->count(), compares ? 2 : 0),
                      compares ? each.stats->percentile(50) : std::nullopt});
  }
  return series;
}

}  // namespace tacho
