// One pass that cuts each thread's time into spells, and gives them to the probes that the thread was serving.
#include "analysis/explain/breakdown.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "analysis/explain/cell_stalls.hpp"
#include "analysis/explain/jobs.hpp"
#include "analysis/explain/tally.hpp"
#include "analysis/model/locks.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::string_view kThrottled = "cgroup_throttled";

class Divider : public ScopeVisitor {
 public:
  Divider(const TraceReader& reader, ScopeWalker& walker, const std::vector<Probe>& probes)
      : reader_(reader),
        walker_(walker),
        locks_(reader),
        jobs_(reader, [this](Nanos time) { return wants_job(time); }) {
    for (const Probe& probe : probes) {
      tallies_.emplace_back(reader, probe);
      last_ = std::max(last_, probe.to);
      windows_.emplace_back(probe.to, probe.from);
    }
    // Each window then holds the earliest start of those that end no sooner.
    std::ranges::sort(windows_);
    for (std::size_t i = windows_.size(); i-- > 1;)
      windows_[i - 1].second = std::min(windows_[i - 1].second, windows_[i].second);
  }

  Nanos takes_runs_until(Nanos now) override {
    const auto first = std::ranges::lower_bound(windows_, now, {}, &std::pair<Nanos, Nanos>::first);
    return first != windows_.end() ? first->second : kNever;
  }
  void run(const Thread& thread, const PlainRun& run) override {
    states_[thread].until = states_[thread].own_event = run.scopes.end;
  }

  std::uint32_t begin(const Event& event, std::uint32_t /*parent*/) override {
    const Thread& thread = *event.thread;
    State& state = own_event(thread, event.time);
    const std::optional<NameId> caller = state.innermost();
    state.open.push_back({event.name, (event.site->flags & kOwnSite) != 0, event.id, {}});
    if (event.id) state.work.push_back(state.open.size() - 1);
    refresh(thread, state, event.time, std::nullopt);
    each_served(thread, state, event.time, [&](Tally& tally) { tally.add_call(event.name, caller); });
    return 0;
  }

  void finished(const Thread& thread, const Scope& scope) override {
    const Nanos end = scope.begin + scope.duration;
    State& state = own_event(thread, end);
    for (const CounterGain& gain : scope.gains) {
      each_served(thread, state, end, [&](Tally& tally) {
        if (scope.begin < tally.probe().from) return;
        tally.breakdown().counts[reader_.trace().label(scope.name)][walker_.counters()[gain.counter]] +=
            static_cast<double>(gain.amount - gain.repeated);
      });
    }
    note_cpu_time(thread, state, scope);
    close(thread, state, end);
  }

  void unfinished(const Thread& thread, const Scope& /*scope*/, Nanos /*last_seen*/) override {
    const Nanos time = last_time_of(thread);
    State& state = own_event(thread, time);
    close_lock_wait(thread, state, locks_.wait_of(LockUser::of(thread), time));
    close(thread, state, time);
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override {
    now_ = std::max(now_, event.time);
    if (event.type == EventType::counter) note_counter(event);
    if (event.thread != nullptr) is_the_programs(event.type) ? follow_program(event) : follow_scheduler(event);
    const Thread* thread = KernelGatherer::needs(event) ? reader_.thread_of(event) : nullptr;
    if (thread == nullptr) return;
    each_served(*thread, states_[*thread], event.time, [&](Tally& tally) {
      if (tally.probe().detailed) tally.add_kernel(event, *thread);
    });
  }

  void stalled(const Stall& stall) override {
    if (is_watched(stall.from, stall.to)) stalls_.push_back(stall);
  }

  void thread_done(const Thread& thread, const ThreadClock& /*clock*/, bool /*exited*/) override {
    flush(thread, states_[thread], last_time_of(thread));
    locks_.thread_done(thread);
    states_.erase(thread);
  }

  Breakdowns finish() {
    states_.each([&](const Thread& thread, State& state) { flush(thread, state, now_); });
    Breakdowns breakdowns{{}, jobs_.finish(), jobs_.has_dropped_any()};
    for (Tally& tally : tallies_) {
      // A fiber may still be parked in a wait for a lock.
      Stretch* idle = tally.end();
      const Actor& actor = idle != nullptr ? idle->actor : tally.probe().actor;
      const std::optional<LockWait> wait =
          actor.fiber ? locks_.wait_of({actor.recording, true, *actor.fiber}, tally.probe().to) : std::nullopt;
      if (idle != nullptr && wait && wait->from <= idle->to) idle->lock = held_by(*wait);
      Breakdown& breakdown = breakdowns.of_probes.emplace_back(tally.finish());
      if (tally.probe().detailed) add_stalls(breakdown.cells, tally.probe(), stalls_, reader_.trace());
    }
    return breakdowns;
  }

 private:
  struct Open {
    NameId name;
    bool own;
    std::optional<Id> works_for;
    Jobs::Pending job;
    std::optional<Nanos> inner_cpu_time = 0;  // absent if a scope inside it was not counted
  };
  // As it was up to the event at hand, which Thread::open need not be.
  struct State {
    std::optional<Nanos> until;
    OffCpu off;
    Nanos own_event = 0;
    std::vector<Open> open;
    std::vector<std::size_t> work;  // where in `open` it works for spans
    std::optional<std::uint64_t> fiber;
    std::optional<Nanos> lock_wait;  // since when the thread, or its fiber, has waited for a lock
    std::optional<std::uint32_t> cpu;
    std::string preempted_by;
    std::vector<const Tally*> serving;

    [[nodiscard]] std::optional<NameId> innermost() const {
      return open.empty() ? std::nullopt : std::optional(open.back().name);
    }
  };

  // One that hangs until the trace ends may have no event to show for it.
  Nanos last_time_of(const Thread& thread) {
    const bool alive = reader_.find_thread(*thread.recording, thread.tid) == &thread;
    return std::max(walker_.clock_of(thread).judged_until(), alive ? end_of(*thread.recording) : 0);
  }

  [[nodiscard]] bool is_watched(Nanos from, Nanos to) const {
    const auto first = std::ranges::lower_bound(windows_, from, {}, &std::pair<Nanos, Nanos>::first);
    return first != windows_.end() && first->second <= to;
  }
  [[nodiscard]] bool wants_job(Nanos end) const {
    return std::ranges::any_of(tallies_, [end](const Tally& tally) {
      const Probe& probe = tally.probe();
      return probe.detailed && tally.overlaps(end - (probe.to - probe.from) / 2, end);
    });
  }

  [[nodiscard]] bool serves(const Probe& probe, const Thread& thread, const State& state) const {
    const bool same_process = thread.recording->id == probe.actor.recording;
    if (probe.target == Probe::Target::cpu)
      return state.cpu == probe.cpu && !(same_process && thread.tid == probe.actor.tid);
    if (!same_process) return false;
    if (probe.target == Probe::Target::actor)
      return probe.actor.fiber ? state.fiber == probe.actor.fiber
                               : thread.tid == probe.actor.tid || (probe.share && thread.tid == probe.share->tid);
    return std::ranges::any_of(state.work, [&](std::size_t depth) {
      return state.open[depth].works_for == probe.id && state.open[depth].name == probe.span;
    });
  }

  template <class Visit>
  void each_served(const Thread& thread, const State& state, Nanos from, Nanos to, const Visit& visit) {
    if (!is_watched(from, to)) return;
    for (Tally& tally : tallies_) {
      const TimeRange part = tally.probe().part_of(thread);
      if (from <= part.to && part.from <= to && serves(tally.probe(), thread, state)) visit(tally);
    }
  }
  template <class Visit>
  void each_served(const Thread& thread, const State& state, Nanos time, const Visit& visit) {
    each_served(thread, state, time, time, visit);
  }

  static Actor actor_of(const Thread& thread, const State& state) {
    return {thread.recording->id, thread.tid, state.fiber, thread.name};
  }

  // Gives out the thread's time up to `time`. `cause` is the event about the thread that ends it, if any.
  State& account(const Thread& thread, Nanos time, const Event* cause = nullptr) {
    State& state = states_[thread];
    const OffCpu total = walker_.clock_of(thread).off_at(time);
    const Nanos from = state.until.value_or(time);
    if (time < from) return state;
    const OffCpu off = total - std::exchange(state.off, total);
    state.until = time;

    // A thread's time between two of its switches goes in this order. A reading may make a part negative.
    const std::array<std::pair<TimeKind, Nanos>, 5> parts = {{{TimeKind::running, time - from - off.total()},
                                                              {TimeKind::unknown, off.unknown - off.unsplit},
                                                              {TimeKind::off_cpu, off.unsplit},
                                                              {TimeKind::blocked, off.blocked},
                                                              {TimeKind::preempted, off.preempted}}};
    Nanos begin = time;
    for (const auto& part : parts) begin -= std::max<Nanos>(part.second, 0);
    const bool after_waking = state.cpu && (off.blocked < 0 || off.estimated > 0);
    each_served(thread, state, begin, time, [&](Tally& tally) {
      if (off.page_faults > 0 && tally.overlaps(time, time)) tally.add_faults(state.innermost(), off);
      Nanos at = begin;
      for (const auto& [kind, length] : parts) {
        const bool is_wait = kind == TimeKind::preempted || (kind != TimeKind::running && !state.cpu);
        const Spell spell{at,
                          at + std::abs(length),
                          kind,
                          is_wait && off.estimated > 0,
                          state.innermost(),
                          state.own_event,
                          after_waking && kind == TimeKind::preempted};
        add_spell(tally, thread, state, spell, length < 0, cause);
        at += std::max<Nanos>(length, 0);
      }
    });
    return state;
  }

  void add_spell(Tally& tally, const Thread& thread, const State& state, Spell spell, bool takes_back,
                 const Event* cause) const {
    const bool on_cpu = tally.probe().target == Probe::Target::cpu;
    if (on_cpu && spell.kind != TimeKind::running) return;
    if (!on_cpu && state.lock_wait && spell.kind != TimeKind::preempted) {
      spell.kind = TimeKind::lock;
      spell.own_event = *state.lock_wait;
    }
    if (!state.open.empty() && state.open.back().own) spell.kind = TimeKind::tracer;
    if (takes_back) return tally.take_back(spell, on_cpu ? thread.tid : 0);
    Stretch* stretch = tally.add(spell, thread, on_cpu ? thread.tid : 0);
    if (stretch == nullptr) return;
    if (stretch->actor.tid == 0) stretch->actor = actor_of(thread, state);
    stretch->cpu = state.cpu;
    if (spell.kind == TimeKind::preempted && !state.preempted_by.empty()) stretch->other_task = state.preempted_by;
    if (spell.kind != TimeKind::blocked || cause == nullptr || cause->type != EventType::wake_up) return;
    const Thread* waker = reader_.find_thread(*thread.recording, cause->number(Field::waker_tid));
    stretch->other =
        waker == nullptr ? std::nullopt : std::optional(Actor{thread.recording->id, waker->tid, {}, waker->name});
    stretch->other_task = waker == nullptr ? cause->text(Field::waker) : "";
  }

  State& own_event(const Thread& thread, Nanos time) {
    now_ = std::max(now_, time);
    State& state = account(thread, time);
    state.own_event = time;
    return state;
  }

  // Where nothing else divides a scope's time, count:cpu-time still tells how much of it ran.
  void note_cpu_time(const Thread& thread, State& state, const Scope& scope) {
    if (state.open.empty() || walker_.counters().empty()) return;
    const auto gain = std::ranges::find_if(scope.gains, [&](const CounterGain& any) {
      return walker_.counters()[any.counter] == "cpu-time" || walker_.counters()[any.counter] == "task-clock";
    });
    const bool counted = gain != scope.gains.end();
    const auto cpu_time =
        counted ? static_cast<Nanos>(std::min(gain->amount, static_cast<std::uint64_t>(scope.duration))) : 0;
    if (const std::optional<Nanos> inner = state.open.back().inner_cpu_time;
        counted && inner && scope.off.unknown - scope.off.unsplit == scope.duration) {
      each_served(thread, state, scope.begin + scope.duration, [&](Tally& tally) {
        if (scope.begin >= tally.probe().from) tally.add_cpu_time(scope.name, scope.self, cpu_time - *inner);
      });
    }
    if (state.open.size() < 2) return;
    std::optional<Nanos>& outer = state.open[state.open.size() - 2].inner_cpu_time;
    outer = outer && counted ? std::optional(*outer + cpu_time) : std::nullopt;
  }

  void close(const Thread& thread, State& state, Nanos time) {
    if (state.open.empty()) return;
    jobs_.end(state.open.back().job, time);
    if (state.open.back().works_for) state.work.pop_back();
    state.open.pop_back();
    refresh(thread, state, time, std::nullopt);
  }

  void flush(const Thread& thread, State& state, Nanos time) {
    account(thread, time);
    close_lock_wait(thread, state, locks_.wait_of(LockUser::of(thread), time));
    for (Open& scope : state.open) jobs_.end(scope.job, time);
  }

  // Tells the probes of spans and fibers whether this thread now works for them. `left` is the scope that was parked.
  void refresh(const Thread& thread, State& state, Nanos time, std::optional<NameId> left,
               const std::optional<Actor>& leaver = {}) {
    if (!is_watched(time, time)) return;
    for (Tally& tally : tallies_) {
      const Probe& probe = tally.probe();
      if (!tally.overlaps(time, time) || (probe.target != Probe::Target::span && !probe.actor.fiber)) continue;
      const bool serving = serves(probe, thread, state);
      if (serving == (std::ranges::find(state.serving, &tally) != state.serving.end())) continue;
      serving ? state.serving.push_back(&tally) : static_cast<void>(std::erase(state.serving, &tally));
      if (Stretch* idle = tally.set_serving(thread, serving, time, left, leaver ? state.lock_wait : std::nullopt))
        idle->actor = leaver.value_or(actor_of(thread, state));
    }
  }

  void follow_program(const Event& event) {
    const Thread& thread = *event.thread;
    State& state = own_event(thread, event.time);
    if (event.type == EventType::fiber_enter || event.type == EventType::fiber_leave) return follow_fiber(event, state);
    if (event.type == EventType::async_begin) note_queue(event, state);
    if (event.type == EventType::async_end) note_end(event);
    if (Locks::follows(event)) {
      close_lock_wait(thread, state, locks_.add(event).wait);
      state.lock_wait = locks_.waiting_since(LockUser::of(thread));
    }
    if (!Jobs::follows(event)) return;
    Jobs::Pending job = jobs_.step(event);
    if (!state.open.empty()) std::swap(job, state.open.back().job);
    jobs_.end(job, event.time);
  }

  void follow_fiber(const Event& event, State& state) {
    const Actor before = actor_of(*event.thread, state);
    const bool enters = event.type == EventType::fiber_enter;
    const std::optional<NameId> left = enters || event.moved.empty() ? std::nullopt : state.innermost();
    // A probe may begin in the middle of a fiber's turn.
    refresh(*event.thread, state, event.time, std::nullopt);
    const std::size_t base = state.open.size() - (enters ? 0 : std::min(event.moved.size(), state.open.size()));
    if (enters) {
      for (const OpenScope& scope : event.moved) state.open.push_back(parked_[scope.slot]);
    } else {
      for (std::size_t at = base; at < state.open.size(); ++at) parked_[event.moved[at - base].slot] = state.open[at];
      state.open.resize(base);
    }
    std::erase_if(state.work, [base](std::size_t depth) { return depth >= base; });
    for (std::size_t depth = base; depth < state.open.size(); ++depth) {
      if (state.open[depth].works_for) state.work.push_back(depth);
    }
    state.fiber = Actor::of(*event.thread).fiber;
    refresh(*event.thread, state, event.time, left, before);
    state.lock_wait = locks_.waiting_since(LockUser::of(*event.thread));
  }

  [[nodiscard]] bool is_about(const Event& event, const Probe& probe) const {
    return probe.target == Probe::Target::span && event.id == probe.id && event.name == probe.span;
  }

  void note_end(const Event& event) {
    if (!is_watched(event.time, event.time)) return;
    for (Tally& tally : tallies_) {
      if (tally.probe().to == event.time && is_about(event, tally.probe())) tally.end_span(*event.thread, event.time);
    }
  }

  void note_queue(const Event& event, State& state) {
    if (!is_watched(event.time, event.time)) return;
    for (Tally& tally : tallies_) {
      const Probe& probe = tally.probe();
      if (probe.from != event.time || !is_about(event, probe)) continue;
      Stretch* idle = tally.set_serving(*event.thread, false, event.time, std::nullopt, std::nullopt);
      if (idle == nullptr) continue;
      idle->actor = actor_of(*event.thread, state);
      if (probe.detailed) idle->queued_before = 0;
    }
    refresh(*event.thread, state, event.time, std::nullopt);
  }

  void close_lock_wait(const Thread& thread, const State& state, const std::optional<LockWait>& wait) {
    if (!wait) return;
    each_served(thread, state, wait->from, wait->to, [&](Tally& tally) {
      if (Stretch* stretch = tally.lock_wait(state.innermost(), wait->from)) stretch->lock = held_by(*wait);
    });
  }

  [[nodiscard]] HeldBy held_by(const LockWait& wait) const {
    HeldBy lock{.lock = reader_.trace().label(wait.name), .holds = wait.holds};
    if (!wait.behind) return lock;
    const LockHold& hold = *wait.behind;
    const Thread* holder = reader_.find_thread(*hold.thread.recording, hold.thread.tid);
    lock.holder = {hold.thread.recording->id, hold.thread.tid, hold.fiber, holder != nullptr ? holder->name : ""};
    if (hold.scope) lock.scope = reader_.trace().label(*hold.scope);
    lock.from = hold.from;
    lock.to = hold.to;
    return lock;
  }

  void follow_scheduler(const Event& event) {
    if (event.type == EventType::thread_usage) own_event(*event.thread, event.time);
    State& state = states_[*event.thread];
    const bool switches = event.type == EventType::switch_in || event.type == EventType::switch_out;
    if (switches) state.cpu = event.number(Field::cpu);
    if (switches || event.type == EventType::wake_up || event.type == EventType::thread_start) {
      account(*event.thread, walker_.clock_of(*event.thread).judged_until(), &event);
    }
    if (event.type == EventType::switch_in) state.preempted_by.clear();
    if (event.type == EventType::switch_reason && event.text(Field::state) == "preempted" &&
        event.number(Field::next_tid) == 0) {
      state.preempted_by = event.text(Field::next);
    }
  }

  void note_counter(const Event& event) {
    const Argument* value = event.find(Field::value);
    if (value == nullptr) return;
    const bool throttled = event.thread == nullptr && reader_.trace().name(event.name) == kThrottled;
    const Nanos since = throttled ? std::exchange(throttled_until_[event.recording], event.time) : event.time;
    const auto number = static_cast<double>(value->as_number());
    if ((!throttled && event.thread == nullptr) || !std::isfinite(number) || !is_watched(since, event.time)) return;
    for (Tally& tally : tallies_) {
      if (!tally.overlaps(since, event.time) || tally.probe().actor.recording != event.recording->id) continue;
      Breakdown& breakdown = tally.breakdown();
      if (throttled) {
        tally.add_throttling({since, event.time, OffCpu::add_capped(0, event.amount(Field::value))});
      } else {
        double& level = breakdown.levels.try_emplace(reader_.trace().label(event.name), number).first->second;
        level = std::max(level, number);
      }
    }
  }

  const TraceReader& reader_;
  ScopeWalker& walker_;
  std::deque<Tally> tallies_;
  std::vector<std::pair<Nanos, Nanos>> windows_;  // ends, and starts
  Nanos last_ = 0;
  Nanos now_ = 0;
  ByThread<State> states_;
  std::map<std::uint32_t, Open> parked_;
  Locks locks_;
  Jobs jobs_;
  std::vector<Stall> stalls_;
  std::map<const Recording*, Nanos> throttled_until_;
};

}  // namespace

Breakdowns take_breakdowns(Trace& trace, const std::vector<Probe>& probes) {
  ScopeWalker walker(trace);
  Divider divider(walker.reader(), walker, probes);
  walker.walk(divider);
  return divider.finish();
}

}  // namespace tacho
