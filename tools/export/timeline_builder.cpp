#include "tools/export/timeline_builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "analysis/model/scope_arguments.hpp"
#include "analysis/model/scope_walker.hpp"
#include "analysis/summary/pools.hpp"
#include "tools/export/linked_events.hpp"
#include "tools/export/usage_tracks.hpp"
#include "tools/input.hpp"
#include "tools/text/crash.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

// Viewers merge threads or processes that have the same number, so a number that is reused is replaced.
class UniqueNumbers {
 public:
  std::uint32_t take(std::uint32_t wanted) {
    if (wanted == 0 || wanted >= kFirstSparePid || taken_[wanted]) return spare_++;
    taken_[wanted] = true;
    return wanted;
  }

 private:
  std::vector<bool> taken_ = std::vector<bool>(kFirstSparePid);
  std::uint32_t spare_ = kFirstSparePid;
};

Argument text_argument(std::string_view key, std::string_view text) { return {key, FieldType::string, 0, text}; }

bool may_have_flows(Trace& trace) {
  for (std::size_t group = 0; group < trace.groups().size(); ++group) {
    for (const EventType type :
         {EventType::flow_begin, EventType::flow_step, EventType::flow_end, EventType::queue_submit}) {
      if (trace.may_have(type, group)) return true;
    }
  }
  return false;
}

class TimelineBuilder {
 public:
  TimelineBuilder(const TraceReader& reader, Timeline& timeline, bool has_flows)
      : reader_(reader), timeline_(timeline), has_flows_(has_flows), kernel_(reader) {
    for (const Recording& recording : reader.trace().recordings()) add_process(recording);
  }

  void add(const Event& event) {
    if (const Stall* stall = stalls_.add(event)) show_stall(*event.recording, *stall);
    const Track& track = event.thread != nullptr ? track_of(*event.thread) : processes_[event.recording].track;
    const Track& scopes = event.thread != nullptr ? linked_.scope_track(*event.thread, track) : track;
    const Mark mark{event.time, reader_.trace().name(event.name), event.args, event.site};
    usage_.add(event);
    switch (event.type) {
      case EventType::begin:
        late_.begin(event);
        linked_.note_step(event);
        return timeline_.begin(scopes, linked_.with_id(event, mark));
      case EventType::fiber_enter:
      case EventType::fiber_leave:
        return linked_.add(event, track);
      case EventType::args:
        return late_.add(event);
      case EventType::reading:
        return late_.add_counts(event);
      case EventType::end_lost:
        timeline_.instant(scopes, {event.time, "tacho:end lost"});
        [[fallthrough]];
      case EventType::end:
        linked_.note_step(event);
        return timeline_.end(scopes, {event.time, mark.name, late_.of(event.slot)});
      case EventType::instant:
        return event.is_call_stack() ? show_call_stack(event, scopes) : timeline_.instant(scopes, mark);
      case EventType::queue_drop:
        return timeline_.instant(scopes, {event.time, "tacho:span dropped", event.args});
      case EventType::samples_throttled:
      case EventType::other:
        return timeline_.instant(scopes, mark);
      case EventType::resumed:
        return timeline_.instant(track, {event.time, "tacho:resumed"});
      case EventType::alloc:
      case EventType::free:
        return show_pool(event);
      case EventType::counter:
        return set_counter(event);
      case EventType::kernel:
        return show_kernel(event, mark);
      case EventType::sample:
      case EventType::stack:
        return show_stack(event);
      case EventType::frame:
        return mark_frame(event, mark);
      case EventType::lost:
        return timeline_.instant(track, {event.time, "tacho:lost", event.args});
      case EventType::crash:
        return mark_crash(event, track);
      case EventType::switches_known:
        mark_gap(*event.recording, event.time, event.amount(Field::until));
        return timeline_.schedule(processes_[event.recording].track, event, nullptr);
      default:
        if (event.id || event.type == EventType::span || event.type == EventType::queue_submit)
          return linked_.add(event, track);
        if (event.thread != nullptr && !is_program_event(event.type)) follow_thread(event);
    }
  }

  void finish() {
    for (const Stall& stall : stalls_.finish())
      show_stall(*std::ranges::find(reader_.trace().recordings(), stall.recording, &Recording::id), stall);
    threads_.each([&](const Thread& thread, Track& track) { end_thread(thread, track, end_of(*thread.recording)); });
    for (const Recording& recording : reader_.trace().recordings()) {
      linked_.recording_done(recording, end_of(recording));
      if (recording.ending != EndingKind::exit) mark_gap(recording, end_of(recording), 0);
    }
  }

 private:
  struct Process {
    Track track;
    bool has_main_thread = false;
    std::optional<Nanos> switches_until;
    std::optional<Track> gaps;
    std::map<NameId, std::map<std::string, Track, std::less<>>> counters;  // by name and suffix
    std::map<std::string, Track> kernel;
    std::map<std::uint64_t, Track> stalls;  // by thread
    std::map<NameId, Track> frames;
    std::set<NameId> open_frames;
  };

  Track add_track(const Track& process, Track::Kind kind, std::string_view name, std::string_view unit = "",
                  bool takes_flows = false) {
    Track track{kind, ++tracks_, process.id, process.pid, 0, std::string(name), std::string(unit), takes_flows};
    timeline_.describe(track);
    return track;
  }

  void add_process(const Recording& recording) {
    Track parent;
    parent.pid = numbers_.take(recording.os_pid);
    const std::string name = parent.pid == recording.os_pid
                                 ? recording.program
                                 : fmt::format("{} (pid {})", recording.program, recording.os_pid);
    const Track& track = processes_[&recording].track = add_track(parent, Track::Kind::process, name);
    std::vector<Argument> metadata;
    metadata.reserve(recording.metadata.size());
    for (const auto& [key, value] : recording.metadata) metadata.push_back(text_argument(key, value));
    if (!metadata.empty()) timeline_.instant(track, {start_of(recording), "tacho:metadata", metadata});
  }

  TACHO_ALWAYS_INLINE const Track& track_of(const Thread& thread) {
    const Track& track = threads_[thread];
    if (track.id == 0) add_thread(thread);
    return track;
  }

  void add_thread(const Thread& thread) {
    Process& process = processes_[thread.recording];
    const bool main = thread.tid == thread.recording->os_pid && !std::exchange(process.has_main_thread, true);
    const std::uint32_t tid = main ? process.track.pid : numbers_.take(thread.tid);
    threads_[thread] = {Track::Kind::thread, ++tracks_, process.track.id, process.track.pid, tid, "", ""};
    name_thread(thread);
  }

  void name_thread(const Thread& thread) {
    Track& track = threads_[thread];
    track.name = track.tid == thread.tid ? thread.name : fmt::format("{} (tid {})", thread.name, thread.tid);
    timeline_.describe(track);
  }

  void follow_thread(const Event& event) {
    if (event.type == EventType::thread_name) return name_thread(*event.thread);
    if (event.type == EventType::thread_times || event.type == EventType::stall) return;
    const auto waker_tid =
        static_cast<std::uint32_t>(event.type == EventType::wake_up ? event.amount(Field::waker_tid) : 0);
    const Thread* waker = waker_tid != 0 ? reader_.find_thread(*event.recording, waker_tid) : nullptr;
    const Track other = waker != nullptr ? track_of(*waker) : Track();
    const Track& track = track_of(*event.thread);
    timeline_.schedule(track, event, waker != nullptr ? &other : nullptr);
    if (event.type != EventType::thread_exit) return;
    end_thread(*event.thread, track, event.time);
    threads_.erase(*event.thread);
  }

  void end_thread(const Thread& thread, const Track& track, Nanos time) {
    linked_.thread_done(thread, track, time);
    // Scopes that stay open have no end to carry their late arguments.
    for (const OpenScope& scope : thread.open) {
      if (const auto late = late_.of(scope.slot); !late.empty()) timeline_.instant(track, {time, "tacho:args", late});
    }
  }

  // The track's title is the label of `name` between `prefix` and `suffix`.
  void set_value(const Event& event, NameId name, std::string_view prefix, std::string_view suffix,
                 std::string_view unit, const Argument& value) {
    Process& process = processes_[event.recording];
    auto& tracks = process.counters[name];
    auto track = tracks.find(suffix);
    if (track == tracks.end()) {
      const std::string title = fmt::format("{}{}{}", prefix, reader_.trace().label(name), suffix);
      track = tracks.emplace(suffix, add_track(process.track, Track::Kind::counter, title, unit)).first;
    }
    timeline_.value(track->second, event.time, value);
  }

  void set_counter(const Event& event) {
    const Argument* value = event.find(Field::value);
    if (value == nullptr) return;
    const Argument* cpu = event.find(Field::cpu);
    set_value(event, event.name, "", cpu != nullptr ? fmt::format(" (CPU {})", cpu->bits) : "", event.site->unit,
              *value);
  }

  // If the trace lacks events, it may miss allocations or frees, and the track's name then says so.
  void show_pool(const Event& event) {
    if (!event.id && event.site->form != EventForm::free_all) return;
    const bool whole = !event.recording->lacks_start() && reader_.interruptions(*event.recording) == 0;
    const Argument live{"", FieldType::unsigned_integer, pools_.add(event, true), {}};
    set_value(event, event.name, "Pool ", whole ? "" : " (only as far as recorded)", "B", live);
  }

  const Track& kernel_track(const Event& event, const std::string& name) {
    Process& process = processes_[event.recording];
    Track& track = process.kernel[name];
    if (track.id == 0) track = add_track(process.track, Track::Kind::slices, name);
    return track;
  }

  void show_kernel(const Event& event, Mark mark) {
    const KernelEvent& kernel = kernel_.decode(event);
    for (const DerivedValue& derived : kernel.derived)
      set_value(event, kEmptyName, "", derived.counter->name, derived.counter->unit, derived.value);
    mark.args = kernel.args;
    if (timeline_.kernel(kernel, mark)) return;
    // A call has a track of its own: it is stamped by another clock than the scope around it, and might not nest.
    if (kernel.duration) {
      const Track& track = kernel_track(event, fmt::format("System calls of {}", kernel.kernel_tid));
      timeline_.begin(track, {event.time - *kernel.duration, kernel.system_call});
      timeline_.end(track, {event.time, kernel.system_call, kernel.args});
    }
    if (const Thread* thread = reader_.thread_of(event)) return timeline_.instant(track_of(*thread), mark);
    const std::string_view whose = kernel.owner == KernelOwner::this_process ? "this process" : "whole machine";
    timeline_.instant(kernel_track(event, fmt::format("Kernel, CPU {} ({})", kernel.cpu, whose)), mark);
  }

  // A stall has a track of its own, since an estimated one might not nest in its scope.
  void show_stall(const Recording& recording, const Stall& stall) {
    Process& process = processes_[&recording];
    Track& track = process.stalls[stall.thread];
    if (track.id == 0)
      track =
          add_track(process.track, Track::Kind::slices, fmt::format("Stalls of {} ({})", stall.thread_name, stall.tid));
    const NamedStall named = stall_stacks_.name(stall);
    const std::string name = show_wait(named);
    const std::string stack = fmt::format("{}", fmt::join(named.stack, "\n"));
    std::vector arguments = {text_argument("stack", stack),
                             Argument{"estimated", FieldType::boolean, !stall.exact, {}}};
    if (!stall.holds.empty())
      arguments.push_back({"holder_tid", FieldType::unsigned_integer, stall.holds.back().tid, {}});
    if (stall.waker) arguments.push_back({"waker_tid", FieldType::unsigned_integer, stall.waker->tid, {}});
    timeline_.begin(track, {stall.from, name, arguments});
    if (!stall.ongoing) timeline_.end(track, {stall.to, name});
  }

  void show_call_stack(const Event& event, const Track& track) {
    const std::string text = fmt::format("{}", fmt::join(stacks_.of(event).functions, "\n"));
    const std::array arguments = {text_argument("stack", text)};
    timeline_.instant(track, {event.time, reader_.trace().name(event.name), arguments});
  }

  void show_stack(const Event& event) {
    const Thread* thread = reader_.thread_of(event);
    if (thread == nullptr) return;
    const Track& track = track_of(*thread);
    const CallStack& stack = stacks_.of(event);
    if (event.type == EventType::sample && timeline_.sample(track, event, stack)) return;
    const std::string text = fmt::format("{}", fmt::join(stack.functions, "\n"));
    const std::array arguments = {text_argument("at", reader_.trace().name(event.name)), text_argument("stack", text)};
    timeline_.instant(track, {event.time, "tacho:stack", arguments});
  }

  void mark_frame(const Event& event, const Mark& mark) {
    Process& process = processes_[event.recording];
    Track& track = process.frames[event.name];
    if (track.id == 0) track = add_track(process.track, Track::Kind::slices, reader_.trace().label(event.name));
    if (process.open_frames.erase(event.name) != 0) timeline_.end(track, {event.time, mark.name});
    if (event.site->form == EventForm::frame_end) return;
    process.open_frames.insert(event.name);
    timeline_.begin(track, mark);
  }

  void mark_crash(const Event& event, const Track& track) {
    const std::string fault = event.recording->crash ? show_fault(*event.recording->crash) : "";
    const Argument argument = text_argument("fault", fault);
    timeline_.instant(track, {event.time, "tacho:crash", {&argument, 1}});
  }

  // Viewers have no state for "unknown", and draw a thread's last state across a gap in the switches.
  void mark_gap(const Recording& recording, Nanos from, Nanos until) {
    constexpr std::string_view kName = "tacho:thread states unknown";
    Process& process = processes_[&recording];
    if (process.switches_until && *process.switches_until < from) {
      if (!process.gaps) process.gaps = add_track(process.track, Track::Kind::slices, kName);
      timeline_.begin(*process.gaps, {*process.switches_until, kName});
      timeline_.end(*process.gaps, {from, kName});
    }
    process.switches_until = std::max(process.switches_until.value_or(0), until);
  }

  const TraceReader& reader_;
  Timeline& timeline_;
  const bool has_flows_;  // without any, viewers may merge all tracks of one name, such as those of many fibers
  KernelDecoder kernel_;
  CallStacks stacks_;
  StallTracker stalls_{reader_};
  StallStacks stall_stacks_{reader_.trace()};
  UniqueNumbers numbers_;
  std::uint64_t tracks_ = 0;
  std::map<const Recording*, Process> processes_;
  ByThread<Track> threads_;
  ScopeArguments late_;
  Pools pools_;
  const AddTrack add_slices_ = [this](const Recording& process, const std::string& name) {
    return add_track(processes_[&process].track, Track::Kind::slices, name);
  };
  const AddTrack add_flow_slices_ = [this](const Recording& process, const std::string& name) {
    return add_track(processes_[&process].track, Track::Kind::slices, name, "", has_flows_);
  };
  LinkedEvents linked_{reader_, timeline_, add_slices_, add_flow_slices_};
  UsageTracks usage_{timeline_, add_slices_};
};

}  // namespace

void draw_trace(Trace& trace, Timeline& timeline, Output& out) {
  TraceReader reader(trace);
  TimelineBuilder builder(reader, timeline, may_have_flows(trace));
  while (const Event* event = reader.next()) {
    builder.add(*event);
    out.drain();
  }
  builder.finish();
}

}  // namespace tacho
