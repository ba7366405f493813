// Why the slowest frames, spans or scopes of a trace were slow. docs/explain.md states the method.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/breakdown.hpp"
#include "analysis/explain/hitches.hpp"
#include "analysis/summary/tracks.hpp"

namespace tacho {

// The other side of a wait.
struct Link {
  enum class Relation : std::uint8_t { lock_holder, job, waker, resumer, finisher, cpu, joined, span, awaited };

  Relation relation = Relation::waker;
  std::optional<Actor> actor = {};   // absent if it is not a thread of the trace
  std::uint32_t tid = 0;             // of one that a stall names, if that recorded nothing
  std::string name = {};             // of the lock, the flow, the span or the other task
  std::optional<NameId> scope = {};  // in which the lock was taken, or the job's
  const Job* job = nullptr;
  const SeenSpan* span = nullptr;
  std::uint64_t others = 0;  // holds of the lock during the wait, or spans that were waiting already
  std::optional<std::uint32_t> cpu = {};
  bool is_plain_mutex = false;  // its holder is known from a stall, and `name` is its address
  bool estimated = false;       // `waited` is
  bool may_not_wait = false;    // the waiter was running, and is only taken to have been spinning
  TimeRange range = {0, 0};     // in which the other side is looked at
  Nanos waited = 0;
  Nanos in_trace = 0;                    // of that, how long threads of the trace had the CPU
  std::vector<Activity> meanwhile = {};  // what the actor, or the CPU, did in that time, the most unusual first

  // Whether only the times suggest it.
  [[nodiscard]] bool is_inferred() const {
    return relation == Relation::awaited || relation == Relation::finisher || may_not_wait;
  }
};
constexpr std::array<std::string_view, 9> kRelationNames = {"lock_holder", "job",    "waker", "resumer", "finisher",
                                                            "cpu",         "joined", "span",  "awaited"};

struct ComparedFigure {
  std::string name;
  double value = 0;
  std::optional<double> typical = {};
};

// What a thread was seen to do in one activity, apart from its time. Each list has the largest first.
struct ActivityFindings {
  using Amounts = std::vector<std::pair<std::string, double>>;

  std::vector<ComparedFigure> counters = {};
  std::uint64_t samples = 0;  // of CPU time
  Amounts functions = {};  // by the function that the code is compiled into; unnamed ones count only for their module
  Amounts modules = {};
  std::vector<std::string> common_callers = {};  // that most of the samples share, innermost first
  Amounts other_samples = {};
  Amounts system_calls = {};  // in nanoseconds
  Amounts tracepoints = {};
  std::string blocked_in = {};  // the stack of its longest wait

  // The scopes around the activity's that have arguments which others of their name lack, innermost first.
  std::vector<std::pair<NameId, std::vector<Argument>>> unusual_arguments = {};
};

struct Cause {
  Activity activity;
  Nanos excess = 0;
  std::optional<Nanos> typical = {};  // its time in a typical one
  std::optional<ComparedFigure> calls = {};
  bool more_often = false;
  std::size_t inner_scopes = 0;  // if it is the sum of so many names inside the scope
  ActivityFindings findings = {};

  std::vector<Link> chain = {};  // each link is what the one before it was waiting for
  bool deadlock = false;         // the chain of locks comes back to itself

  // The end of the chain, and so the thing to fix. It is absent where that is the cause itself.
  std::optional<Activity> other_root = {};
  bool root_is_inferred = false;
  ActivityFindings root_findings = {};

  // Where the root is in no scope of the program's own, samples say what ran: a function, or else a module.
  std::string root_code = {};

  [[nodiscard]] const Activity& root() const { return other_root ? *other_root : activity; }

  // Time outside any inner scope belongs to the subject itself. Absent for another thread's time outside any scope.
  [[nodiscard]] std::optional<NameId> root_scope(NameId subject) const {
    return other_root ? other_root->scope : activity.scope.value_or(subject);
  }
};

struct Explanation {
  const Occurrence* subject = nullptr;
  const OccurrenceDetails* details = nullptr;
  std::optional<Nanos> typical = {};  // duration
  Nanos excess = 0;
  bool is_hitch = false;
  std::vector<Cause> causes = {};                  // largest first
  std::vector<ComparedFigure> levels = {};         // the program's counters that stood out
  std::vector<const ProgramEvent*> instants = {};  // that typical ones lack
  const Occurrence* most_typical = nullptr;        // of those that it was compared with
  double weight = 1;                               // how many hitches it stands for, if it is one of a sample

  // The part of the excess that no cause accounts for.
  [[nodiscard]] Nanos unexplained() const {
    Nanos left = std::max<Nanos>(excess, 0);
    for (const Cause& cause : causes) left = std::max<Nanos>(left - cause.excess, 0);
    return left;
  }
};

// The hitches whose first causes have one root: the same scope and kind of time, and the same code or blocking call.
struct CommonRoot {
  const Explanation* worst = nullptr;
  double hitches = 0;
  Nanos excess = 0;
  bool is_estimated = false;  // from a sample

  [[nodiscard]] std::uint64_t count() const { return static_cast<std::uint64_t>(std::llround(hitches)); }
};

struct ExplainedPhase {
  SlowPhase phase;
  Explanation change;  // of a typical one in it, against the usual ones
};

// What the occurrences near a percentile have that typical ones lack. Its causes' times are means.
struct Tail {
  std::optional<std::string> group;  // the value of ExplainOptions::by
  std::size_t count = 0;
  bool has_idle_time = false;  // which its durations leave out
  Explanation mean;
};

// What is explained where no name is given. Each falls back on the scopes that repeat.
enum class Subjects : std::uint8_t { frames_or_spans, frames_and_spans, spans_or_scopes };

struct ExplainOptions : OccurrenceOptions {
  static constexpr std::size_t kMost = 100;

  std::size_t most = 5;            // that are shown
  std::size_t most_followed = 50;  // hitches whose roots are found
  bool follows_all = false;        // also those of the slowest others, up to that number
  bool samples_the_rest = false;   // so that the roots account for all hitches
  bool shows_each_name = false;    // beyond `most`, the worst hitch of each name that has none among those
  Subjects subjects = Subjects::frames_or_spans;
  std::optional<double> percentile = {};
  std::optional<std::size_t> group = {};  // the only group of recordings to look at

  // Is given a group's subjects, the worst first, and removes those that are not to be explained.
  std::function<void(std::vector<RankedOccurrence>&)> filter_subjects = {};
};

using SeriesByKey = std::map<OccurrenceCollector::Key, OccurrenceSeries>;

// What has been read of one group of recordings.
struct GroupEvidence {
  SeriesByKey series = {};
  TrackFigures tracks = {};
  std::unique_ptr<WindowTimeline> timeline = {};
};

struct Explanations {
  const Trace* trace = nullptr;
  ExplainOptions options = {};

  std::vector<NameId> names = {};  // that were looked at
  std::uint64_t occurrences = 0;
  std::uint64_t hitches = 0;
  bool has_all_hitches = true;  // otherwise there may be more

  // The worst first. All count for `roots`, and the first `shown` are the examples.
  std::deque<Explanation> examined = {};
  std::size_t shown = 0;
  std::vector<CommonRoot> roots = {};  // the most excess first
  std::vector<ExplainedPhase> phases = {};
  std::vector<Tail> tails = {};
  std::size_t tails_left_out = 0;

  std::vector<std::string> unknowns = {};  // what the trace cannot tell, and which setting would

  // Of ExplainOptions::by: whether any occurrence has a value, and whether there were too many to keep them all apart.
  bool has_values = false;
  bool has_further_values = false;

  // What the rest points into. For tails, the series of all groups are pooled.
  std::map<std::size_t, GroupEvidence> groups = {};
  SeriesByKey pooled = {};
  std::deque<Occurrence> medians = {};

  [[nodiscard]] const WindowTimeline& timeline_of(const Recording& recording) const {
    return *groups.at(recording.group).timeline;
  }
};

}  // namespace tacho
