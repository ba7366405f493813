// What the gates judge: the values of each scope, frame series and counter of one trace.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/gates/statistic.hpp"
#include "analysis/model/name_pattern.hpp"
#include "formats/read/name.hpp"
#include "formats/time.hpp"

namespace tacho {

// In the order in which a budget looks for a name.
enum class SubjectKind : std::uint8_t { frame, scope, counter };
constexpr std::array<std::string_view, 3> kSubjectKinds = {"frame", "scope", "counter"};
inline std::string_view name_of(SubjectKind kind) { return kSubjectKinds.at(static_cast<std::size_t>(kind)); }

// A Name that outlives its reader, so that it can be looked up in other runs.
struct SubjectKey {
  explicit SubjectKey(const Name& full);

  SubjectKind kind;
  std::string name;
  std::string category;
  NameKind name_kind;
  std::string variant;

  [[nodiscard]] Name full_name() const { return {name, category, name_kind, variant}; }
  auto operator<=>(const SubjectKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Whether a name that a user typed, such as "read" or "net/read", means this one. With a `*` it is a pattern, in which
// letter case does not matter.
bool fits_name(std::string_view typed, const Name& name);

// Measures that are no counter's.
constexpr std::string_view kTime = "time";
constexpr std::string_view kUnpreempted = "unpreempted";  // the time less any known wait for a CPU
constexpr std::string_view kValue = "value";
constexpr std::string_view kSamplesOf = "samples/";

struct Measure {
  std::string unit;
  GateDistribution values;
  // For samples and the like, which are only totalled: `values` is then empty.
  std::optional<Number> total = {};
  std::uint64_t total_of = 0;                // scopes
  Number repeated = 0;                       // the part of the values' total that recursive calls have added already
  std::optional<Number> weighted_mean = {};  // of a counter, by how long each value stood
  bool is_of_samples = false;
  bool is_whole = true;  // all values are integers

  [[nodiscard]] std::uint64_t count() const { return total ? total_of : values.count(); }
  // The count, less the share of the values that only repeats what recursive calls have measured.
  [[nodiscard]] Number distinct_calls() const {
    return static_cast<Number>(count()) * (repeated == 0 ? 1 : 1 - repeated / values.total());
  }
  // Nothing if there is no value, or only a total and the statistic needs more.
  [[nodiscard]] std::optional<Estimate> estimate(const Statistic& statistic) const;
};

struct Subject {
  std::string label;        // the name, with its category or variant where it takes those to tell it from others
  std::uint64_t count = 0;  // finished scopes or frames, or a counter's values
  std::uint64_t open = 0;
  Nanos longest_open = 0;  // how long an unfinished scope had lasted at least
  bool is_the_programs = true;
  bool often_follows_sleep = false;  // most of its scopes or frames may be the first after a thread's sleep
  bool knows_cpu_waits = true;       // none of its scopes or frames was blocked, or has time that is unknown
  std::map<std::string, Measure, std::less<>> measures;

  [[nodiscard]] const Measure* find(std::string_view measure) const;
};

inline std::string_view main_measure(SubjectKind kind) { return kind == SubjectKind::counter ? kValue : kTime; }

// At most one of these is set.
struct Warmup {
  Nanos time = 0;
  std::uint64_t frames = 0;  // of the series that is marked first
  std::uint64_t values = 0;  // of each name

  // "2s", "100 frames" or "10". Throws for anything else.
  static Warmup parse(const std::string& text);
  [[nodiscard]] bool any() const { return time > 0 || frames > 0 || values > 0; }
  [[nodiscard]] std::string shown() const;
};

struct RunOptions {
  Warmup warmup;
  // The time measures to gather beside the time itself.
  std::vector<std::string> parts;
  // Whether a name needs its values, and the limits that they will be held to.
  std::function<bool(const Name& name)> wants = [](const Name&) { return true; };
  std::function<std::vector<Number>(std::string_view unit)> limits = [](std::string_view) {
    return std::vector<Number>();
  };
};

struct Run {
  std::string path;
  std::map<SubjectKey, Subject> subjects;
  bool has_os_clock = false;
  std::uint64_t lost = 0;
  bool knows_losses = true;               // otherwise there may be more
  std::vector<std::string> absent_parts;  // of the recording, such as "its first 12.0 s, which were overwritten"
  std::vector<std::string> damage;
  std::vector<std::string> notes;

  [[nodiscard]] const Subject* find(const SubjectKey& key) const;
};

// Throws if nothing can be read.
Run read_run(const std::string& path, const RunOptions& options);

}  // namespace tacho
