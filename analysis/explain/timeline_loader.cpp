#include "analysis/explain/timeline_loader.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/explain/lane_builder.hpp"
#include "analysis/explain/link_recorder.hpp"
#include "analysis/explain/track_lanes.hpp"
#include "analysis/kernel/kernel_decoder.hpp"
#include "analysis/model/tolerances.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostProgramEvents = 100'000;
constexpr std::size_t kMostEvidence = 500'000;

std::vector<TimeRange> ranges_of(std::span<const Occurrence* const> occurrences) {
  std::vector<TimeRange> ranges;
  for (const Occurrence* occurrence : occurrences) ranges.push_back({occurrence->begin, occurrence->end()});
  return ranges;
}

// A pass may have been submitted, and have run, some frames before the window that it delays.
Nanos time_to_read_before(const TrackFigures& tracks) {
  constexpr Nanos kLeast = 100 * kMillisecond;
  constexpr Nanos kMost = 2 * kSecond;
  return tracks.lateness ? std::clamp(std::min(*tracks.lateness, kMost) * tolerance::kFramesInFlight, kLeast, kMost)
                         : 0;
}

class TimelineLoader final : public ScopeVisitor {
 public:
  TimelineLoader(Trace& trace, std::span<const Occurrence* const> occurrences, const TrackFigures& tracks,
                 WindowTimeline& timeline)
      : timeline_(timeline),
        tracks_(tracks),
        windows_(ranges_of(occurrences)),
        walker_(trace, {{.ranges = windows_.ranges(time_to_read_before(tracks), tracks.lateness.value_or(0)),
                         .group = occurrences.front()->group()}}) {
    for (const Occurrence* occurrence : occurrences) {
      by_begin_.emplace(occurrence->begin, occurrence);
      timeline.details[occurrence];
      shortest_ = std::min(shortest_, occurrence->duration);
      const Recording& recording = *occurrence->thread.recording;
      if (occurrence->is_async()) followed_.insert(TurnKey::of_link(recording, occurrence->name, occurrence->id));
      if (occurrence->fiber) followed_.insert(TurnKey::of_fiber(recording, *occurrence->fiber));
    }
  }

  void load() {
    walker_.walk(*this);
    add_track_lanes(std::move(given_spans_), tracks_, timeline_);
  }

  // In a window, a run holds only scopes that are too short to be kept one by one.
  Nanos takes_runs_until(Nanos now) override {
    const Windows::Section& section = windows_.at(now);
    return section.grain == 0 ? section.range.to : std::min(section.range.to, now + section.grain);
  }

  void run(const Thread& thread, const PlainRun& run) override {
    LaneState& state = threads_[thread];
    const TimeRange range{state.builder.gap_from(), run.scopes.end};
    if (windows_.at(range.from).grain > 0) {
      const TimeKind kind = run.is_unknown ? TimeKind::unknown : TimeKind::running;
      state.builder.flush();
      state.builder.add_short(range, innermost(state), kind, range.to - range.from - run.scopes.duration, 0,
                              std::nullopt);
      callers_.assign(1, {run.scopes.after, innermost(state)});
      for (const Node& node : run.nodes()) {
        while (callers_.back().first <= &node) callers_.pop_back();
        const NameId name = run.meaning_of(node).name;
        state.builder.add_short(range, name, kind, node.self, 1, callers_.back().second);
        callers_.emplace_back(&node + node.size, name);
      }
    }
    state.builder.skip_to(range.to, run.is_unknown);
  }

  std::uint32_t begin(const Event& event, std::uint32_t /*parent*/) override {
    LaneState& state = end_gap(*event.thread, event.time);
    if (windows_.at(event.time).grain > 0) {
      if (windows_.at(event.time).range.from == event.time) state.builder.flush();
      state.builder.add_short({event.time, event.time}, event.name, TimeKind::running, 0, 1, innermost(state));
    }
    if (event.slot >= open_.size()) open_.resize(event.slot + std::size_t{1});
    open_[event.slot] = {event.site, event.name, event.time, state.top, event.id, event.time};
    state.top = event.slot;
    if (event.id && is_followed(*event.recording, open_[event.slot], event.time)) state.builder.flush();
    return 0;
  }

  void finished(const Thread& thread, const Scope& scope) override {
    LaneState& state = end_gap(thread, scope.begin + scope.duration);
    if (!scope.gains.empty()) note_gains(state, scope);
    close(thread, state, scope, scope.begin + scope.duration);
  }

  void unfinished(const Thread& thread, const Scope& scope, Nanos last_seen) override {
    close(thread, end_gap(thread, last_seen), scope, last_seen);
  }

  void loose(const LooseScope& scope) override {
    const Recording& recording = *scope.origin.recording;
    const TimeRange range{scope.begin, scope.finished ? scope.begin + scope.duration : watched_until(recording)};
    if (scope.site->type == EventType::span) return note_given_span(scope, range);
    if (!windows_.touches(range.from, range.to)) return;
    OccurrenceDetails* details = note_occurrence(scope, scope.origin);
    if (scope.site->type == EventType::begin) {
      links_.fiber_done(scope.origin, scope.id.low, range.to);
    } else if (scope.finished &&
               (details != nullptr || timeline_.has_room(timeline_.spans.size(), kMostProgramEvents))) {
      timeline_.spans.push_back(
          {TurnKey::of_link(recording, scope.name, scope.id), scope.name, scope.id, range, lane_of(scope.origin)});
      ended_span_ = {&timeline_.spans.back(), details};
    }
  }

  void frame(const Frame& frame) override {
    if (OccurrenceDetails* details = note_occurrence(frame, frame.origin))
      details->last_lane = lane_of(frame.last_thread);
  }

  void other(const Event& event, const ThreadClock* clock) override {
    if (event.type == EventType::counter) note_counter(event);
    if (event.type == EventType::instant) note_program_event(timeline_.instants, event, 0);
    if (event.type == EventType::kernel || event.type == EventType::sample || event.type == EventType::stack)
      return note_kernel_event(event);
    if (clock == nullptr) return;
    if (is_program_event(event.type)) return follow_program(event, end_gap(*event.thread, event.time));
    if (event.type != EventType::thread_usage) return follow_scheduler(event, *clock);
    LaneState& state =
        end_gap(*event.thread, event.time, {event.number(Field::sleeps), event.number(Field::preemptions)});
    const auto major = static_cast<double>(event.amount(Field::major_faults));
    add_evidence(state, event.time, Evidence::Type::count, "faults",
                 major + static_cast<double>(event.amount(Field::minor_faults)));
    add_evidence(state, event.time, Evidence::Type::count, "major-faults", major);
  }

  void stalled(const Stall& stall) override {
    if (windows_.touches(stall.from, stall.to)) lanes_.at(stall.thread)->stalls.push_back(stall);
  }

  void thread_done(const Thread& thread, const ThreadClock& clock, bool exited) override {
    const Nanos time = exited ? clock.judged_until() : end_of(*thread.recording);
    LaneState& state = end_gap(thread, time);
    if (thread.fiber) add_turn(TurnKey::of_fiber(*thread.recording, thread.fiber->id), state, {state.turn_from, time});
    links_.thread_done(thread, time);
    state.builder.flush();
    state.builder.lane->name = thread.name;
    threads_.erase(thread);
  }

 private:
  static constexpr std::uint32_t kNoSlot = UINT32_MAX;

  struct OpenCall {
    const Site* site = nullptr;
    NameId name = 0;
    Nanos begin = 0;
    std::uint32_t parent = kNoSlot;
    std::optional<Id> works_for;
    Nanos turn_from = 0;
    ScopeCall* call = nullptr;  // made when a slice needs it
    Job* job = nullptr;
    std::vector<std::uint64_t> inner_gains = {};  // by counter
  };

  struct LaneState {
    LaneBuilder builder;
    const ThreadClock* clock = nullptr;
    std::uint32_t top = kNoSlot;  // of the innermost scope before the present event
    bool waits_for_lock = false;
    std::optional<std::uint64_t> fiber;
    Nanos turn_from = 0;
    WaitDetails next_wait;
  };

  TimelineLane* lane_of(const Origin& thread) {
    TimelineLane*& lane = lanes_[thread.serial];
    if (lane == nullptr) lane = &timeline_.lanes.emplace_back(TimelineLane{thread.recording, thread.tid});
    return lane;
  }

  LaneState& state_of(const Thread& thread) {
    LaneState& state = threads_[thread];
    if (state.clock == nullptr) {
      state.clock = &walker_.clock_of(thread);
      state.builder.lane = lane_of(Origin(thread));
    }
    return state;
  }

  [[nodiscard]] std::optional<NameId> innermost(const LaneState& state) const {
    return state.top == kNoSlot ? std::nullopt : std::optional(open_[state.top].name);
  }

  const ScopeCall* call_of(std::uint32_t slot) {
    ScopeCall* inner = nullptr;
    for (std::uint32_t at = slot; at != kNoSlot; at = open_[at].parent) {
      OpenCall& open = open_[at];
      const bool was_known = open.call != nullptr;
      if (!was_known) open.call = &timeline_.calls.emplace_back(ScopeCall{open.site, open.name, open.begin});
      if (inner != nullptr) inner->parent = open.call;
      if (was_known) break;
      inner = open.call;
    }
    return slot == kNoSlot ? nullptr : open_[slot].call;
  }

  LaneState& end_gap(const Thread& thread, Nanos time, LaneBuilder::Switches switches = {}) {
    LaneState& state = state_of(thread);
    if (state.builder.has_begun() && !windows_.touches(state.builder.gap_from(), time)) {
      state.builder.skip_gap(time, state.clock->off_at(time));
      return state;
    }
    LaneBuilder::ProgramState program{innermost(state), std::nullopt, state.waits_for_lock};
    if (state.top != kNoSlot && (open_[state.top].site->flags & kOwnSite) != 0) program.kind = TimeKind::tracer;
    if (state.top != kNoSlot && open_[state.top].site->is_idle) program.kind = TimeKind::idle;
    for (TimeSlice& slice : state.builder.end_gap(time, state.clock->off_at(time), program, windows_, switches))
      slice.call = call_of(state.top);
    return state;
  }

  bool is_followed(const Recording& recording, const OpenCall& work, Nanos time) {
    return windows_.at(time).grain > 0 &&
           followed_.contains(TurnKey::of_link(recording, work.name, work.works_for.value_or(Id())));
  }

  // Short turns are kept only of the fibers and spans that are being explained.
  void add_turn(const TurnKey& key, LaneState& state, TimeRange range, std::optional<NameId> parked_in = {}) {
    if (!windows_.touches(range.from, range.to) ||
        (range.to - range.from < windows_.at(range.to).grain && !followed_.contains(key)))
      return;
    state.builder.flush();
    timeline_.turns[key].push_back({state.builder.lane, range, parked_in});
  }

  void end_work(const Thread& thread, LaneState& state, const OpenCall& open, Nanos time) {
    if (open.works_for)
      add_turn(TurnKey::of_link(*thread.recording, open.name, *open.works_for), state, {open.turn_from, time});
  }

  void close(const Thread& thread, LaneState& state, const Scope& scope, Nanos time) {
    const OpenCall& open = open_[state.top];
    end_work(thread, state, open, time);
    if (open.job != nullptr) open.job->end = time;
    if (open.call != nullptr) {
      open.call->end = time;
      open.call->arguments.merge(scope.args);
    }
    if (windows_.touches(scope.begin, time)) note_occurrence(scope, Origin(thread));
    state.top = open.parent;
  }

  // Completes the details of the occurrences that this scope is, and returns those of one.
  OccurrenceDetails* note_occurrence(const Scope& scope, const Origin& thread) {
    OccurrenceDetails* details = nullptr;
    for (auto [entry, end] = by_begin_.equal_range(scope.begin); entry != end; ++entry) {
      const Occurrence& occurrence = *entry->second;
      if (occurrence.name != scope.name || occurrence.site->type != scope.site->type ||
          occurrence.thread.tid != thread.tid || occurrence.thread.recording != thread.recording)
        continue;
      if (occurrence.is_async() && occurrence.id != static_cast<const LooseScope&>(scope).id) continue;
      details = &timeline_.details[&occurrence];
      details->lane = details->last_lane = lane_of(thread);
      details->arguments.merge(occurrence.is_on_track() ? given_arguments(scope.args) : scope.args);
    }
    return details;
  }

  // The spans of a few frames before each window are kept too, since they may have left a backlog.
  void note_given_span(const LooseScope& scope, TimeRange range) {
    const Nanos before = std::min(shortest_, kSecond) * 2 * tolerance::kFramesInFlight;
    if (!windows_.touches(range.from, range.to + before)) return;
    note_occurrence(scope, scope.origin);
    if (!timeline_.has_room(given_spans_.size(), kMostEvidence)) return;
    const Recording* recording = scope.origin.recording;
    const std::string_view track = walker_.reader().trace().names()[scope.name].variant;
    ScopeCall& call =
        given_spans_.emplace_back(GivenSpan{recording, track, {scope.site, scope.name, range.from, range.to}}).call;
    call.arguments.merge(given_arguments(scope.args));
    const Argument* id = submission_of(scope.args);
    const auto submission =
        id != nullptr ? timeline_.submissions.find({recording, id->bits}) : timeline_.submissions.end();
    if (submission != timeline_.submissions.end()) call.submission = &submission->second;
  }

  void note_submission(const Event& event, const LaneState& state) {
    if (event.args.empty() || timeline_.submissions.size() >= kMostEvidence ||
        !windows_.touches(event.time, event.time + time_to_read_before(tracks_)))
      return;
    timeline_.submissions[{event.recording, event.args.front().bits}] = {state.builder.lane, event.time,
                                                                         innermost(state)};
  }

  void follow_program(const Event& event, LaneState& state) {
    if (event.type == EventType::queue_submit) note_submission(event, state);
    if (event.type == EventType::fiber_enter || event.type == EventType::fiber_leave) return follow_fiber(event, state);
    if (event.type == EventType::async_begin) note_queue(event);
    if (const auto [span, details] = std::exchange(ended_span_, {}); span != nullptr) {
      span->ended_on = state.builder.lane;
      if (details != nullptr) details->last_lane = span->ended_on;
    }
    if (Locks::follows(event)) {
      links_.add_lock_event(event);
      state.waits_for_lock = links_.waits_for_lock(*event.thread);
    }
    if (!event.id || event.type < EventType::flow_begin || event.type > EventType::flow_end) return;
    Job* job = links_.add_flow_step(event);
    if (state.top == kNoSlot) return;
    if (Job* earlier = std::exchange(open_[state.top].job, job)) earlier->end = event.time;
  }

  void follow_fiber(const Event& event, LaneState& state) {
    const Thread& thread = *event.thread;
    if (state.fiber)
      add_turn(TurnKey::of_fiber(*event.recording, *state.fiber), state, {state.turn_from, event.time},
               event.moved.empty() ? std::nullopt : innermost(state));
    state.fiber = thread.fiber ? std::optional(thread.fiber->id) : std::nullopt;
    state.turn_from = event.time;
    if (state.fiber && windows_.at(event.time).grain > 0 &&
        followed_.contains(TurnKey::of_fiber(*event.recording, *state.fiber)))
      state.builder.flush();
    for (const OpenScope& moved : event.moved) {
      if (!state.fiber) end_work(thread, state, open_[moved.slot], event.time);
      open_[moved.slot].turn_from = event.time;
    }
    if (state.fiber && !event.moved.empty()) open_[event.moved.front().slot].parent = state.top;
    state.top = thread.open.empty() ? kNoSlot : thread.open.back().slot;
    state.waits_for_lock = links_.waits_for_lock(thread);
  }

  void note_queue(const Event& event) {
    if (windows_.at(event.time).range.from != event.time) return;
    for (auto [entry, end] = by_begin_.equal_range(event.time); entry != end; ++entry) {
      if (entry->second->name == event.name && entry->second->id == event.id)
        timeline_.details[entry->second].queued_before =
            std::max<std::size_t>(walker_.spans().waiting(event.name), 1) - 1;
    }
  }

  void follow_scheduler(const Event& event, const ThreadClock& clock) {
    LaneState& state = state_of(*event.thread);
    WaitDetails& next = state.next_wait;
    if (event.type == EventType::switch_reason) {
      next.is_io = event.text(Field::state) == "io";
      if (event.text(Field::state) == "preempted" && event.bits(Field::next_tid) == 0)
        next.other_task = event.text(Field::next);
    }
    const bool switches = event.type == EventType::switch_in || event.type == EventType::switch_out;
    if (!switches && event.type != EventType::wake_up && event.type != EventType::thread_start) return;
    if (switches) state.builder.cpu = event.number(Field::cpu);
    TimeSlice* wait = state.builder.advance(clock.judged_until(), clock.off(),
                                            windows_.touches(state.builder.divided_until(), event.time));
    if (event.type == EventType::switch_out) return;
    if (event.type == EventType::wake_up && wait != nullptr && wait->kind == TimeKind::blocked) {
      const Thread* waker = walker_.reader().find_thread(*event.recording, event.number(Field::waker_tid));
      next.waker = waker != nullptr ? lane_of(Origin(*waker)) : nullptr;
      next.other_task = waker != nullptr ? "" : event.text(Field::waker);
    }
    const bool has_details = next.waker != nullptr || !next.other_task.empty() || next.is_io || !next.stack.empty();
    if (wait != nullptr && has_details) wait->details = &timeline_.wait_details.emplace_back(next);
    if (has_details && (wait != nullptr || event.type == EventType::switch_in)) next = {};
  }

  Evidence* add_evidence(LaneState& state, Nanos time, Evidence::Type type, std::string_view name, double amount) {
    if (amount == 0 || windows_.at(time).grain == 0 || !timeline_.has_room(evidence_++, kMostEvidence)) return nullptr;
    return &state.builder.lane->evidence.emplace_back(
        Evidence{time, type, innermost(state), std::string(name), amount});
  }

  // A scope's counts, like its time, leave out those of the scopes inside it.
  void note_gains(LaneState& state, const Scope& scope) {
    const OpenCall& open = open_[state.top];
    const Nanos end = scope.begin + scope.duration;
    for (const CounterGain& gain : scope.gains) {
      const std::uint64_t inner = gain.counter < open.inner_gains.size() ? open.inner_gains[gain.counter] : 0;
      add_evidence(state, end, Evidence::Type::count, walker_.counters()[gain.counter],
                   static_cast<double>(gain.amount - std::min(inner, gain.amount)));
      if (open.parent == kNoSlot) continue;
      std::vector<std::uint64_t>& outer = open_[open.parent].inner_gains;
      outer.resize(walker_.counters().size());
      outer[gain.counter] += gain.amount;
    }
    if (scope.off.unknown - scope.off.unsplit == scope.duration)
      add_evidence(state, end, Evidence::Type::self_time, "", static_cast<double>(scope.self));
  }

  void note_kernel_event(const Event& event) {
    const KernelEvent* kernel = event.type == EventType::kernel ? &kernel_.decode(event) : nullptr;
    const Thread* thread = walker_.reader().thread_of(event);
    if (thread == nullptr) return;
    LaneState& state = state_of(*thread);
    const std::string_view name = walker_.reader().trace().name(event.name);
    if (event.type == EventType::stack) {
      if (name == "switch_out") state.next_wait.stack = event.text(Field::addresses);
    } else if (kernel == nullptr) {
      Evidence* sample =
          add_evidence(state, event.time, Evidence::Type::sample, event.site->unit == "ns" ? "" : name, 1);
      if (sample == nullptr || !sample->name.empty()) return;
      sample->amount = std::max<double>(static_cast<double>(event.amount(Field::period)), 1);
      sample->addresses = event.text(Field::addresses);
      sample->in_kernel = event.bits(Field::in_kernel) != 0;
    } else if (name.find("syscalls/") == std::string_view::npos) {
      if (!name.starts_with("sched/")) add_evidence(state, event.time, Evidence::Type::tracepoint, name, 1);
    } else if ((has_raw_calls_ |= name.starts_with("raw_")) == name.starts_with("raw_")) {
      // With both kinds of tracepoint, a call would count twice.
      add_evidence(state, event.time, Evidence::Type::system_call, kernel->system_call,
                   static_cast<double>(kernel->duration.value_or(0)));
    }
  }

  void note_program_event(std::vector<ProgramEvent>& events, const Event& event, double value) {
    if (event.thread == nullptr || windows_.at(event.time).grain == 0 ||
        !timeline_.has_room(events.size(), kMostProgramEvents))
      return;
    ProgramEvent& kept = events.emplace_back(ProgramEvent{event.recording, event.time, event.name, value});
    if (event.type == EventType::instant) kept.arguments.merge(event.args);
  }

  void note_counter(const Event& event) {
    const Argument* value = event.find(Field::value);
    if (value == nullptr) return;
    if (event.thread != nullptr) {
      if (std::isfinite(value->as_number()))
        note_program_event(timeline_.levels, event, static_cast<double>(value->as_number()));
    } else if (walker_.reader().trace().name(event.name) == "cgroup_throttled") {
      const TimeRange range{std::exchange(throttled_until_[event.recording->number], event.time), event.time};
      if (event.amount(Field::value) > 0)
        timeline_.throttlings.push_back({event.recording, range, OffCpu::add_capped(0, event.amount(Field::value))});
    }
  }

  WindowTimeline& timeline_;
  const TrackFigures& tracks_;
  Windows windows_;
  Nanos shortest_ = kNever;  // of the occurrences, and so no longer than a typical one
  ScopeWalker walker_;
  LinkRecorder links_{walker_.reader(), timeline_, windows_, [this](const Origin& thread) { return lane_of(thread); }};
  KernelDecoder kernel_{walker_.reader()};
  std::multimap<Nanos, const Occurrence*> by_begin_;
  std::set<TurnKey> followed_;
  std::unordered_map<std::uint64_t, TimelineLane*> lanes_;  // by the thread's serial
  ByThread<LaneState> threads_;
  std::vector<OpenCall> open_;  // by slot
  std::vector<std::pair<const Node*, std::optional<NameId>>> callers_;
  std::pair<SeenSpan*, OccurrenceDetails*> ended_span_ = {};  // by the event at hand
  std::vector<GivenSpan> given_spans_;
  std::map<std::uint32_t, Nanos> throttled_until_;
  std::size_t evidence_ = 0;
  bool has_raw_calls_ = false;
};

}  // namespace

std::unique_ptr<WindowTimeline> load_timeline(Trace& trace, std::span<const Occurrence* const> occurrences,
                                              const TrackFigures& tracks) {
  auto timeline = std::make_unique<WindowTimeline>();
  if (!occurrences.empty()) TimelineLoader(trace, occurrences, tracks, *timeline).load();
  return timeline;
}

}  // namespace tacho
