#include "analysis/edit/cut_start.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/model/locks.hpp"
#include "formats/buffer/stream_cursor.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {
namespace {

using enum EventType;

// A scope keeps this many of the events that add arguments to it. After those, it keeps only the latest for each key.
constexpr std::size_t kMaxAdditions = 1024;

// The events that describe a thread's state, in the order in which a cut repeats them.
constexpr std::array kStates = {thread_name, switch_reason, switch_out, wake_up, switch_in, stall};

// An event that may have to be carried.
struct Bookmark {
  EventPosition position;
  Nanos time = -1;                         // negative if there is no event
  std::optional<std::uint64_t> turn = {};  // the `fiber_enter` that must be carried with it, by index
};

struct ScopeMarks {
  // A scope may be known only from a segment's list of open scopes, or be too deep to be listed. If that segment is
  // in the range, it restores the scope there too.
  enum class Source { stored, listed, unlisted, in_range } source = Source::stored;
  Bookmark begin;
  std::vector<Bookmark> additions;
  std::map<std::pair<EventType, std::string>, Bookmark> latest_additions;
};

struct ThreadMarks {
  std::array<Bookmark, kStates.size()> states;  // the latest of each
  Nanos last_ran = 0;

  Bookmark& operator[](EventType type) { return states[std::ranges::find(kStates, type) - kStates.begin()]; }
};

struct RecordingMarks {
  CutStart start;
  ByLink<Bookmark> spans_and_flows;
  ByLink<std::vector<std::pair<LockUser, Bookmark>>> holds;  // oldest first
  std::map<LockUser, Bookmark> waits;
  std::uint64_t interruptions = 0;
  Bookmark claim;        // the `switches_known` that reaches furthest
  Nanos known_from = 0;  // all switches are known from here to the end of that claim
};

void carry(const Bookmark& mark, CutStart& start) {
  CutStart::Stream& stream = start.streams[mark.position.stream];
  stream.events.emplace_back(mark.position.index, mark.time);
  if (mark.turn && stream.turns.try_emplace(*mark.turn).second) stream.events.emplace_back(*mark.turn, 0);
}

template <class Item>
Item& at_slot(std::vector<Item>& items, std::uint32_t slot) {
  if (slot >= items.size()) items.resize(slot + std::size_t{1});
  return items[slot];
}

class StartFinder {
 public:
  StartFinder(Trace& trace, std::span<const Nanos> times, const ReadOptions& options)
      : trace_(trace), reader_(trace, options) {
    for (const Recording& each : trace.recordings_of(reader_.group()))
      recordings_[each.number].start.time = times[each.number];
  }

  // Reads up to this time, and completes the start of each recording that is cut there.
  void advance_to(Nanos time) {
    while (const Event* event = reader_.next_before(time)) {
      RecordingMarks& recording = recordings_[event->recording->number];
      if (event->time >= recording.start.time) continue;
      add(*event, recording);
      const ScopeRun run = reader_.at_plain_scope() ? reader_.next_run(recording.start.time) : ScopeRun();
      if (!run.empty()) at_slot(threads_, event->thread->slot).last_ran = run.scopes.end;
    }

    for (const Recording& each : trace_.recordings_of(reader_.group())) {
      if (recordings_[each.number].start.time == time) carry_links_and_claim(each, recordings_[each.number]);
    }
    for (const auto& [key, fiber] : reader_.parked_fibers()) {
      CutStart& start = recordings_[key.recording->number].start;
      if (start.time != time) continue;
      carry_fiber(key.id.low, fiber.breaks, fiber.layout, fiber.scopes, start);
      // The end of its last turn tells since when it has been suspended.
      if (fiber.last_entered) carry({*fiber.last_entered, 0, fiber.last_entered->index}, start);
    }
    std::map<std::pair<std::uint32_t, std::uint32_t>, const LiveThread*> by_tid;
    reader_.threads().each([&](const LiveThread& thread) { by_tid[{thread.recording_number, thread.tid}] = &thread; });
    for (const auto& [key, thread] : by_tid) {
      RecordingMarks& recording = recordings_[thread->recording_number];
      if (recording.start.time != time) continue;
      carry_states(at_slot(threads_, thread->slot), recording);
      if (thread->stream != nullptr) carry_thread(*thread, recording.start);
    }
  }

  CutStart take(std::size_t recording) { return std::move(recordings_[recording].start); }

 private:
  void add(const Event& event, RecordingMarks& recording) {
    const std::optional<EventPosition> position = reader_.position();
    Bookmark mark{position.value_or(EventPosition()), position ? event.time : -1};
    if (event.type == lost && position) recording.start.lost_before += event.bits(Field::count);
    if (event.type == switches_known) add_claim(event, mark, recording);
    const Thread* thread = event.type == stall_end ? reader_.thread_of(event) : event.thread;
    if (thread == nullptr) return;
    ThreadMarks& marks = at_slot(threads_, thread->slot);
    if (event.type == thread_exit) {
      marks = {};
    } else if (event.type == stall_end || (position && !reader_.segment()->of_collector())) {
      marks.last_ran = std::max(marks.last_ran, event.time);
    } else if (std::ranges::find(kStates, event.type) != kStates.end()) {
      marks[event.type] = mark;
    }

    if (event.type == begin) return add_scope(event, mark);
    const bool is_addition = event.type == args || event.type == reading;
    if (thread->fiber && (is_addition || Locks::follows(event))) mark.turn = thread->fiber->entered.index;
    if (is_addition) add_to_scope(event, mark);
    if (event.id && event.type >= async_begin && event.type <= lock_released) add_link(event, mark, recording);
  }

  void add_scope(const Event& event, const Bookmark& mark) {
    ScopeMarks& scope = at_slot(scopes_, event.slot);
    scope.source = ScopeMarks::Source::stored;
    scope.begin = mark;
    scope.additions.clear();
    scope.latest_additions.clear();
    if (mark.time >= 0) return;
    const Segment& segment = *reader_.segment();
    const std::size_t depth = event.thread->open.size() - 1;
    const bool is_listed = depth < segment.open.size();
    scope.begin.position = {segment.stream, is_listed ? segment.open[depth].index : 0};
    scope.source = is_listed ? ScopeMarks::Source::listed : ScopeMarks::Source::unlisted;
    if (segment.start >= recordings_[event.recording->number].start.time) scope.source = ScopeMarks::Source::in_range;
  }

  void add_to_scope(const Event& event, const Bookmark& mark) {
    ScopeMarks& scope = scopes_[event.slot];
    if (scope.additions.size() < kMaxAdditions) return scope.additions.push_back(mark);
    for (const Argument& argument : event.args) scope.latest_additions[{event.type, std::string(argument.key)}] = mark;
    if (event.site->form == EventForm::rename) scope.latest_additions[{begin, "name"}] = mark;
  }

  static void add_claim(const Event& event, const Bookmark& mark, RecordingMarks& recording) {
    const auto until = static_cast<Nanos>(std::min(event.bits(Field::until), kMaxTime));
    if (until <= recording.start.switches_known_until) return;
    if (event.time > recording.start.switches_known_until) recording.known_from = event.time;
    recording.start.switches_known_until = until;
    recording.claim = mark;
  }

  void add_link(const Event& event, const Bookmark& mark, RecordingMarks& recording) {
    forget_interrupted(*event.recording, recording);
    const LinkKey key(event);
    if (event.type == async_begin || event.type == flow_begin) recording.spans_and_flows[key] = mark;
    if (event.type == async_end || event.type == flow_end) recording.spans_and_flows.erase(key);
    if (!Locks::follows(event)) return;

    const LockUser user = LockUser::of(*event.thread);
    if (event.type == lock_wait) recording.waits[user] = mark;
    if (event.type == lock_acquired || event.type == lock_gave_up) recording.waits.erase(user);
    if (event.type == lock_acquired) recording.holds[key].emplace_back(user, mark);
    if (event.type != lock_released) return;
    // A thread or fiber releases its own innermost hold. As with a semaphore, it may release another's only hold.
    auto& holds = recording.holds[key];
    const auto own = std::find_if(holds.rbegin(), holds.rend(), [&](const auto& hold) { return hold.first == user; });
    if (holds.size() <= 1) {
      recording.holds.erase(key);
    } else if (own != holds.rend()) {
      holds.erase(std::next(own).base());
    }
  }

  // After a pause or a loss of events, any span, flow or lock may have ended unseen.
  void forget_interrupted(const Recording& source, RecordingMarks& recording) {
    const std::uint64_t interruptions = reader_.interruptions(source);
    if (std::exchange(recording.interruptions, interruptions) == interruptions) return;
    recording.start.links_left_out += std::exchange(recording.spans_and_flows, {}).size();
    recording.start.links_left_out += std::exchange(recording.waits, {}).size();
    for (const auto& [key, holds] : std::exchange(recording.holds, {})) recording.start.links_left_out += holds.size();
  }

  void carry_links_and_claim(const Recording& source, RecordingMarks& recording) {
    forget_interrupted(source, recording);
    CutStart& start = recording.start;
    for (const auto& [key, mark] : recording.spans_and_flows) carry(mark, start);
    for (const auto& [user, mark] : recording.waits) carry(mark, start);
    for (const auto& [key, holds] : recording.holds) {
      for (const auto& [user, mark] : holds) carry(mark, start);
    }
    if (start.switches_known_until >= start.time) carry_state(recording.claim, start);
  }

  static void carry_state(const Bookmark& mark, CutStart& start) {
    if (mark.time < 0) return;
    carry(mark, start);
    start.scheduler_states.push_back(mark.position);
  }

  // A thread is on a CPU since its last `switch_in`, or off one as the events after that describe.
  static void carry_states(ThreadMarks& thread, RecordingMarks& recording) {
    const Nanos in = thread[switch_in].time;
    const Nanos out = thread[switch_out].time;
    const auto still_holds = [&](EventType type, Nanos time) {
      if (type == thread_name) return true;
      if (type == stall) return time >= std::max(in, thread.last_ran);
      if (recording.start.switches_known_until < recording.start.time || time < recording.known_from) return false;
      return type == switch_in ? in >= out : time > in && (type != wake_up || (out > in && time >= out));
    };
    for (const EventType type : kStates) {
      if (still_holds(type, thread[type].time)) carry_state(thread[type], recording.start);
    }
  }

  ListedScope carry_scope(const OpenScope& open, CutStart& start) const {
    const ScopeMarks& scope = scopes_[open.slot];
    const std::string_view name = (open.site->flags & kNamedByEvent) != 0 ? trace_.name(open.name) : "";
    const ListedScope listed{open.site, scope.begin.position.index, open.begin, name};
    if (scope.source == ScopeMarks::Source::stored) carry(scope.begin, start);
    if (scope.source == ScopeMarks::Source::listed)
      start.streams[scope.begin.position.stream].missing_begins.push_back(listed);
    for (const Bookmark& mark : scope.additions) carry(mark, start);
    for (const auto& [key, mark] : scope.latest_additions) carry(mark, start);
    return listed;
  }

  // Each scope that a fiber began in an earlier turn is carried inside that turn, so a reader joins them up again.
  void carry_fiber(std::uint64_t id, std::uint64_t breaks, std::span<const BroughtScope> layout,
                   std::span<const OpenScope> recorded, CutStart& start) const {
    start.fiber_breaks[id] = breaks;
    auto next = recorded.begin();
    for (const BroughtScope& scope : layout) {
      const OpenScope* open = scope.recorded && next != recorded.end() ? &*next++ : nullptr;
      if (!scope.entered) continue;
      carry({*scope.entered, 0}, start);
      CutStart::Turn& turn = start.streams[scope.entered->stream].turns[scope.entered->index];
      turn = {turn.scopes + (open != nullptr ? 1 : 0), turn.hidden << 1 | (open != nullptr ? 0 : 1)};
      if (open != nullptr) carry_scope(*open, start);
    }
  }

  void carry_thread(const LiveThread& thread, CutStart& start) const {
    const EventPosition next = reader_.next_position(thread);
    CutStart::Stream& stream = start.streams[next.stream];
    stream.next_index = next.index;
    const std::size_t base = thread.fiber ? thread.fiber->base : 0;
    bool is_known = true;
    for (std::size_t depth = 0; depth < thread.open.size(); ++depth) {
      const ScopeMarks::Source source = scopes_[thread.open[depth].slot].source;
      if (depth >= base && depth < base + thread.carried) continue;
      if (source == ScopeMarks::Source::in_range) {
        // The cut starts in a missing piece of the stream, and must not hide that the piece is missing.
        stream.next_index.reset();
        continue;
      }
      ++stream.depth;
      is_known = is_known && source != ScopeMarks::Source::unlisted;
      if (!is_known) continue;
      const ListedScope listed = carry_scope(thread.open[depth], start);
      if (stream.open.size() < StreamCursor::kListedScopes) stream.open.push_back(listed);
    }
    if (!thread.fiber) return;
    carry_fiber(thread.fiber->id, thread.fiber->breaks, thread.brought, std::span(thread.open).subspan(base), start);
    carry({thread.fiber->entered, 0}, start);
    stream.turns.erase(thread.fiber->entered.index);
  }

  const Trace& trace_;
  TraceReader reader_;
  std::map<std::size_t, RecordingMarks> recordings_;  // by number
  std::vector<ThreadMarks> threads_;                  // by slot
  std::vector<ScopeMarks> scopes_;                    // by slot
};

}  // namespace

std::vector<CutStart> find_cut_starts(Trace& trace, std::span<const Nanos> times) {
  std::vector<CutStart> starts;
  for (std::size_t group = 0; group < trace.groups().size(); ++group) {
    std::set<Nanos> own_times;
    for (const Recording& each : trace.recordings_of(group)) own_times.insert(times[each.number]);
    ReadOptions options{.all_allocations = false, .group = group};
    for (const Nanos time : own_times) options.ranges.push_back({time, time});
    StartFinder finder(trace, times, options);
    for (const Nanos time : own_times) finder.advance_to(time);
    for (const Recording& each : trace.recordings_of(group)) starts.push_back(finder.take(each.number));
  }
  return starts;
}

}  // namespace tacho
