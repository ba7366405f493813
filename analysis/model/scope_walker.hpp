// Turns a trace's events into scopes, spans and frames whose time is accounted for, and gives them to a visitor.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/model/async_spans.hpp"
#include "analysis/model/by_thread.hpp"
#include "analysis/model/frames.hpp"
#include "analysis/model/recursion.hpp"
#include "analysis/model/scope_arguments.hpp"
#include "analysis/model/span_nesting.hpp"
#include "analysis/model/stalls.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

// The kinds of scheduling data that a trace contains.
struct KnownStates {
  bool switches = false;
  bool readings = false;  // of THREAD_TIMES
  bool page_faults = false;

  [[nodiscard]] bool any() const { return switches || readings; }

  // Whether being preempted is told from being blocked.
  [[nodiscard]] bool splits() const { return switches || page_faults; }
};

// Finished scopes in which their thread was running throughout, or of whose time nothing is known.
struct PlainRun : ScopeRun {
  bool is_unknown = false;
  std::uint32_t parent = 0;  // the tag of the scope around them
  std::size_t depth = 0;     // of the outermost of them
};

class ScopeVisitor {
 public:
  static constexpr std::uint32_t kNoParent = UINT32_MAX;

  virtual ~ScopeVisitor() = default;

  // These enclose each group of recordings, whose times have nothing to do with those of the group before.
  virtual void begin_group(std::size_t /*group*/) {}
  virtual void end_group() {}

  // From `now` until the time that this returns, plain scopes are delivered in runs and not one by one. That is many
  // times faster, but a run may come ahead of other threads' events.
  virtual Nanos takes_runs_until(Nanos /*now*/) { return 0; }
  virtual void run(const Thread& /*thread*/, const PlainRun& /*run*/) {}

  // Returns a tag of its choice, which comes back with the scope and as its children's `parent`.
  virtual std::uint32_t begin(const Event& /*event*/, std::uint32_t /*parent*/) { return 0; }
  virtual void finished(const Thread& /*thread*/, const Scope& /*scope*/) {}

  // The scope's end is lost, or its thread or the trace ended first. It had lasted until `last_seen` at least.
  virtual void unfinished(const Thread& /*thread*/, const Scope& /*scope*/, Nanos /*last_seen*/) {}

  // A fiber has brought the scope to this thread, or it has a new name. Returns its tag from here on.
  virtual std::uint32_t carried(const Thread& /*thread*/, const Scope& scope, std::uint32_t /*parent*/) {
    return scope.tag;
  }

  // A span or a frame comes before the other() of the event that ends it. An unfinished frame is one in which the trace
  // was cut short.
  virtual void loose(const LooseScope& /*scope*/) {}
  virtual void frame(const Frame& /*frame*/) {}

  // Any event but a scope's begin or end. `clock` is null if it has no thread, and else valid until thread_done().
  virtual void other(const Event& /*event*/, const ThreadClock* /*clock*/) {}

  // Once a stall has ended, or the trace has.
  virtual void stalled(const Stall& /*stall*/) {}

  // The last call about a thread.
  virtual void thread_done(const Thread& /*thread*/, const ThreadClock& /*clock*/, bool /*exited*/) {}
};

struct WalkOptions {
  ReadOptions read = {};     // with `scope_arguments`, scopes and spans come with their arguments
  GroupRanges counted = {};  // limits ThreadClock::totals(), and the recursive calls that count as reported
  bool nests_spans = false;  // gives the spans on tracks their depths and self times, and so delivers them later
};

class ScopeWalker {
 public:
  explicit ScopeWalker(Trace& trace, const WalkOptions& options = {});

  // Goes on to the end, and then returns true. It returns false sooner if the visitor calls pause(), or when all before
  // `until` has been visited, and can then be called again with the same visitor.
  bool walk(ScopeVisitor& visitor, Nanos until = kNever);
  void pause() { is_paused_ = true; }

  void add_chunk(PlannedChunk chunk) { reader_.add_chunk(std::move(chunk)); }

  [[nodiscard]] const TraceReader& reader() const { return reader_; }

  // The names of the counters that scopes read, or were to.
  [[nodiscard]] const std::vector<std::string>& counters() const { return counters_; }
  [[nodiscard]] const ThreadClock& clock_of(const Thread& thread) { return threads_[thread].clock; }
  [[nodiscard]] const AsyncSpans& spans() const { return spans_; }

  // What any of the recordings so far has, and what this one has.
  [[nodiscard]] KnownStates known_states() const { return known_; }
  [[nodiscard]] KnownStates known_states(const Recording& recording) const;

 private:
  // An open scope.
  struct Account {
    Scope scope;  // its `off` is the clock's at its begin, or a total while it is parked
    Nanos in_children = 0;
    std::optional<Id> works_for;
    AsyncSpans::Handle span = 0;
    std::vector<CounterGain> gains;           // of its reading
    std::vector<CounterGain> repeated_gains;  // what its recursive calls have counted

    struct Parking {
      Id fiber;
      Origin origin;
      Nanos since = 0;
      std::uint64_t interruptions = 0;
    } parking;
  };

  struct ThreadState {
    bool started = false;
    std::uint64_t holes = 0;
    ThreadClock clock;
    std::vector<std::uint32_t> slots;  // of its open scopes, outermost first
    OpenNames names;
    std::vector<AsyncSpans::Handle> work;  // the spans that those scopes work for
    std::size_t fiber_base = 0;            // a fiber's scopes are not the children of its thread's
    Siblings ahead;                        // the part of its last run that the clock and the accounts do not have yet
    std::unique_ptr<LongGaps> gaps;        // once it has marked a frame
  };

  void begin_group();
  void end_group();
  void take(const Event& event);
  ThreadState& state_of(const Event& event);
  void catch_up(ThreadState& state, Nanos time);
  void take_run(const Event& after, ThreadState& state);

  Account& innermost(const ThreadState& state) { return accounts_[state.slots.back()]; }
  Account* recursing(ThreadState& state, NameId name);
  std::uint32_t parent_tag(const ThreadState& state);
  void push(const Thread& thread, ThreadState& state, std::uint32_t slot, Nanos time);
  Account& pop(const Thread& thread, ThreadState& state, Nanos time);
  const Scope& with_arguments(Scope& scope, std::uint32_t slot) const;

  void begin(const Event& event, ThreadState& state);
  void end(const Event& event, ThreadState& state);
  void abandon(const Thread& thread, ThreadState& state, Nanos last_seen);
  void retire(const Thread& thread, ThreadState& state, Nanos time, bool exited);
  void other(const Event& event, ThreadState& state);
  void rename(const Event& event, ThreadState& state);
  void follow_clock(const Event& event, ThreadState& state);
  void follow_span(const Event& event);
  void follow_frames(const Event& event, ThreadState& state);
  void note_switches_known(const Event& event);

  void park(const Event& event, ThreadState& state);
  void unpark(const Event& event, ThreadState& state);
  void give_up_parked(std::span<const OpenScope> scopes);

  AsyncSpans::Progress progress_of(const Thread& thread, std::size_t depth, Nanos time);
  std::optional<std::uint32_t> counter_named(std::string_view name);
  void note_reading(const Event& event);
  void give_gains(Account& account, Account* outer);

  WalkOptions options_;
  TraceReader reader_;
  ScopeVisitor* visitor_ = nullptr;
  bool is_paused_ = false;
  TimeRange counted_;
  KnownStates known_;
  Nanos now_ = 0;
  ByThread<ThreadState> threads_;
  std::vector<Account> accounts_;  // by slot
  ScopeArguments arguments_;
  AsyncSpans spans_;
  SpanNesting nesting_;
  Frames frames_;
  StallTracker stalls_{reader_};
  RunRecursion run_recursion_;
  std::unordered_map<const Recording*, Nanos> switches_until_;
  std::vector<std::string> counters_;
};

}  // namespace tacho
