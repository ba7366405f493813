// What the gates judge: the values of each scope, frame series and counter of one trace.
//
// A Run is made from the trace's summary, and is small enough to keep when the trace is closed.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/gates/statistic.hpp"
#include "analysis/model/name_pattern.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

// In the order in which a budget looks for a name.
enum class SubjectKind : std::uint8_t { frame, scope, counter };
constexpr std::array<std::string_view, 3> kSubjectKinds = {"frame", "scope", "counter"};
inline std::string_view name_of(SubjectKind kind) { return kSubjectKinds.at(static_cast<std::size_t>(kind)); }
inline std::string_view main_measure(SubjectKind kind) { return kind == SubjectKind::counter ? kValue : kTime; }

// A subject is one scope, frame series or counter. It has the same id in all the runs of a comparison.
using SubjectId = NameId;

class SubjectNames {
 public:
  // `group` is null unless the row is one of `--by`.
  SubjectId add(const NameTable& of_trace, NameId row, const RowGroup* group);

  // Every id is below this.
  [[nodiscard]] std::size_t size() const { return names_.size(); }

  // The name as the program wrote it, which the rows of `--by` share.
  [[nodiscard]] Name operator[](SubjectId id) const { return names_[group(id) != nullptr ? group(id)->name : id]; }
  [[nodiscard]] const RowGroup* group(SubjectId id) const { return find_group(groups_, id); }

  // Whether a name or a pattern that a user typed means this subject. A row of `--by` may also be named by its label.
  [[nodiscard]] bool fits(std::string_view typed, SubjectId id) const;
  [[nodiscard]] bool is_named(std::string_view typed, SubjectId id) const;

  [[nodiscard]] std::string label(SubjectId id) const { return names_.label(id); }
  [[nodiscard]] SubjectKind kind(SubjectId id) const;

  // By kind, and then by name.
  [[nodiscard]] bool is_before(SubjectId a, SubjectId b) const {
    return kind(a) != kind(b) ? kind(a) < kind(b) : names_.is_before(a, b);
  }

  std::vector<std::string> keys;  // of `--by`

 private:
  NameTable names_;
  RowGroups groups_;
};

// Whether a name that a user typed, such as "read" or "net/read", means this one. With a `*` it is a pattern, in which
// letter case does not matter.
bool fits_name(std::string_view typed, const Name& name);

constexpr std::string_view kSamplesOf = "samples/";

// A measure's name as outputs show it: that of an argument is its bare key.
inline std::string_view shown_measure(std::string_view measure) {
  return measure.substr(measure.starts_with(kArgumentPrefix) ? kArgumentPrefix.size() : 0);
}

// What one run has of a subject, apart from its measures.
struct Subject {
  std::uint64_t count = 0;  // finished scopes or frames, or a counter's values
  std::uint64_t open = 0;
  Nanos longest_open = 0;         // how long an unfinished scope had lasted at least
  NameId row = 0;                 // in the run's summary
  bool exists = false;            // in this run
  bool is_the_programs = true;    // not one of Tacho's or the OS's
  bool knows_cpu_waits = true;    // none of its scopes or frames was blocked, or has time that is unknown
  bool has_only_integers = true;  // for a counter
};

// One measure of one subject in one run. It is valid as long as the run.
struct Measure {
  std::string_view unit;
  const MeasuredValues* values = nullptr;  // null for samples and the like, which have only a total
  Number total = 0;                        // only without `values`
  std::uint64_t count = 0;
  std::optional<Number> weighted_mean = {};  // of a counter, by how long each value stood
  bool is_of_samples = false;

  // The count of values, reduced by the share of the total that recursive calls have counted more than once.
  [[nodiscard]] Number distinct_calls() const;

  // Nothing if there is only a total and the statistic needs more.
  [[nodiscard]] std::optional<Estimate> estimate(const Statistic& statistic) const;
};

// At most one of these is set.
struct Warmup {
  Nanos time = 0;
  std::uint64_t frames = 0;  // of the series that is marked first
  std::uint64_t values = 0;  // of each name

  [[nodiscard]] bool any() const { return time > 0 || frames > 0 || values > 0; }
};

struct RunOptions {
  Warmup warmup;
  ScopeSelection selection = {};
  std::vector<std::string> measures = {};            // to gather beside the time and the counters
  std::function<bool(const Name& name)> wants = {};  // whether a name needs them; without it, all do
  std::multimap<NameId, Number> limits = {};         // by Subject::row
};

class Run {
 public:
  // Adds the trace's subjects to `names`, which must outlive the run. Throws if the warm-up is longer than the trace.
  Run(Trace& trace, std::string trace_path, const RunOptions& options, SubjectNames& names);
  Run(Run&&) noexcept = default;

  [[nodiscard]] const SubjectNames& names() const { return *names_; }

  // Null if the run has no such subject. One that is only in the warm-up is there, with no values.
  [[nodiscard]] const Subject* find(SubjectId id) const {
    return id < subjects_.size() && subjects_[id].exists ? &subjects_[id] : nullptr;
  }

  // Nothing if the subject has no value of this measure.
  [[nodiscard]] std::optional<Measure> measure(SubjectId id, std::string_view name) const;

  // The names of all the measures that any subject may have.
  [[nodiscard]] std::vector<std::string> measure_names() const;

  // Whether most of the subject's scopes or frames may be the first after a thread's sleep.
  [[nodiscard]] bool often_follows_sleep(SubjectId id) const;

  std::string path;
  bool has_os_clock = false;
  std::uint64_t lost = 0;
  bool knows_losses = true;               // otherwise there may be more
  std::vector<std::string> absent_parts;  // of the recording, such as "its first 12.0 s, which were overwritten"
  std::vector<std::string> damage;
  std::vector<std::string> notes;

 private:
  Subject& add_subject(const Trace& trace, NameId row);
  void add_rows(const Trace& trace, ScopeTable& table);
  void note_recording(const Recording& recording, Nanos warm);
  [[nodiscard]] std::optional<Measure> kernel_total(const Subject& subject, std::string_view name) const;

  SubjectNames* names_;
  std::deque<Subject> subjects_;  // by id
  Measures measures_;
  RowGroups groups_;
  bool has_selection_;
  bool has_several_files_;
  std::map<NameId, MeasuredValues> unpreempted_;  // by row, where it differs from the time and is not in `measures_`
  std::map<NameId, Number> weighted_means_;       // by row
  KernelStats kernel_;
  std::uint64_t skipped_values_;  // of each name; the kernel's totals include them
  std::uint64_t threads_ = 0;
  std::optional<std::uint64_t> sleeps_;  // of all threads, if that is known
  bool has_estimated_counts_ = false;
};

}  // namespace tacho
