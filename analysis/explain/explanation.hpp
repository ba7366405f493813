// Why the slowest frames, spans or scopes of a trace were slow.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/subjects.hpp"

namespace tacho {

// The other side of a wait.
struct Link {
  enum class Relation : std::uint8_t { lock_holder, job, waker, resumer, finisher, cpu, joined };

  Relation relation = Relation::waker;
  std::optional<Actor> actor = {};        // absent if it is not a thread of the trace
  std::string name = {};                  // of the lock, the flow or the other task
  std::optional<std::string> scope = {};  // in which the lock was taken, or the job's
  std::optional<Job> job = {};
  std::uint64_t others = 0;  // holds of the lock during the wait, or spans that were waiting already
  std::optional<std::uint32_t> cpu = {};
  bool is_plain_mutex = false;  // its holder is known from a stall, and `name` is its address
  Nanos waited = 0;
  Nanos in_trace = 0;                // of that, how long threads of the trace had the CPU
  std::vector<Cell> meanwhile = {};  // what the actor, or the CPU, did in that time, most first
};
constexpr std::array<std::string_view, 7> kRelationNames = {"lock_holder", "job", "waker", "resumer",
                                                            "finisher",    "cpu", "joined"};

struct Comparison {
  std::string name;
  double value = 0;
  std::optional<double> typical = {};
};

struct Cause {
  Cell cell;
  Nanos excess = 0;
  std::optional<Nanos> typical = {};  // its time in a typical one
  std::optional<Comparison> calls = {};
  bool more_often = false;
  std::size_t inner_scopes = 0;  // if it is the sum of so many names inside the scope
  bool deadlock = false;         // the chain of locks comes back to itself
  std::vector<Link> chain = {};  // each link is what the one before it was waiting for
  std::vector<Comparison> counters = {};
  KernelFigures kernel = {};

  [[nodiscard]] bool shows_code() const { return cell.kind == TimeKind::running || cell.kind == TimeKind::unknown; }
};

struct Explanation {
  Occurrence subject;
  std::string name;  // its label, like all names here
  std::optional<Nanos> typical;
  std::vector<Cause> causes = {};       // largest first
  std::vector<Comparison> levels = {};  // the program's counters that stood out
  bool ignores_preemption = false;      // `typical` then leaves out the waits for a CPU too

  [[nodiscard]] bool stands_out() const { return subject.stands_out(typical); }
};

struct Explanations {
  Nanos start = 0;  // of the trace
  std::vector<Explanation> slowest = {};
  bool omits_slow_ones = false;            // there are more that stand out
  ByName<Name> names = {};                 // by label, those of the trace's frames, scopes and spans
  std::vector<std::string> unknowns = {};  // what the trace cannot tell, and which setting would
};

// `report` is of the whole trace, and was made with `reader` and, if `options` ignore it, without preemption. This
// takes up to five more passes.
Explanations explain(Trace& trace, const Summary& report, const ExplainOptions& options);

}  // namespace tacho
