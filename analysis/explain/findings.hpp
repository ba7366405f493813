// Gathers what a person needs to act on a cause: hot functions, counters, stacks, arguments and instants.
#pragma once

#include <span>

#include "analysis/explain/explanation.hpp"

namespace tacho {

class FindingsGatherer {
 public:
  explicit FindingsGatherer(const Explanations& all) : trace_(*all.trace), all_(all), stall_stacks_(trace_) {}

  // Reading symbols is slow, so this is only for what is shown. `breakdown` is the mean of `scale` occurrences.
  void complete(Explanation& slow, const Breakdown& breakdown, std::span<const Breakdown* const> typical,
                std::span<const Occurrence* const> typical_occurrences, double scale = 1);

  // Sets only the cause's `root_code`.
  void name_root_code(Cause& cause, const Breakdown& breakdown);

  // A sentence for each thing that is wrong with the stacks so far.
  [[nodiscard]] std::vector<std::string> problems() const { return stacks_.problems(); }

 private:
  ActivityFindings findings_of(const Activity& activity, const Breakdown& breakdown,
                               std::span<const Breakdown* const> typical, Nanos excess, double scale);
  void add_samples(ActivityFindings& findings, const Activity& activity, const Breakdown& breakdown);
  void add_unusual_arguments(ActivityFindings& findings, const ScopeCall* call);
  [[nodiscard]] Breakdown breakdown_around(const Activity& root) const;
  void name_stalls(Activity& activity);
  [[nodiscard]] std::vector<ComparedFigure> unusual_levels(const Occurrence& subject,
                                                           std::span<const Occurrence* const> typical) const;
  [[nodiscard]] std::vector<const ProgramEvent*> unusual_instants(const Occurrence& subject,
                                                                  std::span<const Occurrence* const> typical) const;

  const Trace& trace_;
  const Explanations& all_;
  CallStacks stacks_;
  StallStacks stall_stacks_;
  std::map<NameId, std::vector<const ScopeCall*>> calls_by_name_;
};

}  // namespace tacho
