// Finds the frames, spans or scopes that are worth explaining, and typical ones to compare them with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/namesakes.hpp"
#include "analysis/model/scope_arguments.hpp"

namespace tacho {

enum class OccurrenceKind : std::uint8_t { frame, span, scope };
constexpr std::array<std::string_view, 3> kOccurrenceKindNames = {"frame", "span", "scope"};

struct Occurrence {
  std::size_t series = 0;
  OccurrenceKind kind = OccurrenceKind::scope;
  Probe probe;
  std::uint32_t pid = 0;
  bool open = false;   // the trace ends inside it
  bool given = false;  // its times are the program's, and no thread worked in it
  Nanos ignored = 0;   // of its time, when it is ranked
  HeldArguments arguments = {};

  [[nodiscard]] Nanos duration() const { return probe.to - probe.from; }

  // Whether it is more than a tenth slower than a typical one.
  [[nodiscard]] bool stands_out(std::optional<Nanos> typical) const {
    return !typical || duration() - ignored - *typical > *typical / 10;
  }
};

struct ExplainOptions {
  static constexpr std::size_t kMost = 100;

  std::optional<std::string> name = {};
  std::size_t most = 5;
  TimeRange range = {};  // in which they begin
  bool ignores_preemption = false;
};

struct Subjects {
  std::vector<Occurrence> slowest;
  bool omits_slow_ones = false;
};

// Returns those that most exceed their series' typical one, worst first, and fills in each series' samples.
Subjects find_subjects(Trace& trace, const Summary& report, std::vector<Namesakes>& series,
                       const ExplainOptions& options);

}  // namespace tacho
