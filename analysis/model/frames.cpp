#include "analysis/model/frames.hpp"

#include <algorithm>
#include <cmath>

namespace tacho {
namespace {

// A thread's time before the oldest of its readings counts as unknown.
constexpr std::size_t kReadingsKept = 256;

}  // namespace

void Frames::ThreadState::read(Nanos time) {
  if (clock == nullptr || (!readings.empty() && time <= readings.back().time)) return;
  readings.push_back({time, clock->off_at(time)});
  if (readings.size() > kReadingsKept) readings.pop_front();
}

// A thread is in one state from one switch to the next, so a part of that interval has its share of the totals.
OffCpu Frames::ThreadState::between(Nanos from, Nanos to) const {
  OffCpu off;
  Nanos covered = 0;
  for (std::size_t i = readings.size(); i-- > 1 && readings[i].time > from;) {
    const Reading& earlier = readings[i - 1];
    const Nanos overlap = std::min(to, readings[i].time) - std::max(from, earlier.time);
    if (overlap <= 0) continue;
    const OffCpu whole = readings[i].off - earlier.off;
    const double share = static_cast<double>(overlap) / static_cast<double>(readings[i].time - earlier.time);
    Nanos left = overlap;
    for (const auto part : {&OffCpu::unknown, &OffCpu::preempted, &OffCpu::blocked}) {
      const auto exact = static_cast<Nanos>(std::llround(static_cast<double>(whole.*part) * share));
      const Nanos time = std::clamp<Nanos>(exact, 0, left);
      off.*part += time;
      if (part != &OffCpu::unknown && whole.estimated > 0) off.estimated += time;
      if (part == &OffCpu::unknown && whole.unsplit > 0) off.unsplit += time;
      left -= time;
    }
    for (const auto count : {&OffCpu::idle, &OffCpu::page_faults, &OffCpu::major_faults})
      off.*count += static_cast<std::int64_t>(static_cast<double>(whole.*count) * share);
    covered += overlap;
  }
  off.unknown += to - from - covered;
  return off;
}

std::optional<Frame> Frames::follow(const Event& event, const ThreadClock& clock) {
  ThreadState& state = threads_[event.thread->serial];
  state.thread = event.thread;
  state.clock = &clock;
  const bool has_new_hole = std::exchange(state.holes, event.thread->holes) != event.thread->holes;
  if (event.type == EventType::lost || has_new_hole) note_loss(event, state);
  if (event.type == EventType::resumed) {
    // Each thread reports a pause with its next event, which may be frames later, so only the first report counts.
    std::uint64_t& pauses = pauses_[event.recording->number];
    pauses = std::max(pauses, event.bits(Field::pauses));
    state.moved_on = event.time;
  }
  if (event.type == EventType::frame) return mark(event, state);
  if (is_program_event(event.type) || series_.empty()) return std::nullopt;
  // Without switches, only a thread's own readings say what its time was.
  if (event.type == EventType::thread_usage || !state.clock->awaits_reading(event.time)) state.read(event.time);
  return std::nullopt;
}

const Thread* Frames::last_marker(const Event& mark) const {
  const auto series = series_.find({mark.recording->number, mark.name});
  if (series == series_.end()) return nullptr;
  const std::optional<Mark>& last = series->second.mark;
  return last ? threads_.at(last->thread.serial).thread : nullptr;
}

void Frames::note_loss(const Event& event, ThreadState& state) {
  state.last_loss = event.time;
  if (event.type == EventType::lost) state.moved_on = event.time;
  for (auto& [key, series] : series_) {
    if (series.markers.contains(event.thread->serial)) series.has_loss = true;
  }
}

std::optional<Frame> Frames::mark(const Event& event, ThreadState& state) {
  state.read(event.time);
  FrameSeries& series = series_[{event.recording->number, event.name}];
  const Mark end{event.site,
                 event.time,
                 Origin(*event.thread),
                 state.clock->off_at(event.time),
                 pauses_[event.recording->number],
                 event.thread->fiber ? std::optional(event.thread->fiber->id) : std::nullopt};
  const bool starts_another = event.site->form != EventForm::frame_end;
  const std::optional<Mark> start = std::exchange(series.mark, starts_another ? std::optional(end) : std::nullopt);
  const bool is_new_marker = series.markers.insert(end.thread.serial).second;
  const bool had_loss = std::exchange(series.has_loss, false);
  const std::uint64_t number = series.marks - 1;
  if (starts_another) {
    ++state.frames;
    ++series.marks;
  }
  std::swap(ended_arguments_, series.arguments);
  series.arguments.clear();
  series.arguments.merge(event.args);
  if (!start) return std::nullopt;

  state.moved_on = std::max(state.moved_on, start->time);
  Frame frame{{{.site = starts_another ? event.site : start->site,
                .name = event.name,
                .begin = start->time,
                .args = ended_arguments_.view()},
               start->thread,
               {},
               true},
              number,
              start->fiber == end.fiber ? end.fiber : std::nullopt,
              end.thread};
  frame.duration = frame.self = end.time - start->time;
  ThreadState& first = threads_[start->thread.serial];
  series.changes_threads = &first != &state;
  if (series.changes_threads) {
    divide(frame, first, state);
  } else {
    frame.off = end.off - start->off;
  }
  if (--first.frames == 0 && first.exited) threads_.erase(start->thread.serial);

  // Marks may be among the events that a thread lost, made in a pause or has in a missing piece, and then this is not
  // one frame.
  if (had_loss || start->pauses != end.pauses || (is_new_marker && state.last_loss > start->time)) return std::nullopt;
  return frame;
}

void Frames::divide(Frame& frame, ThreadState& first, const ThreadState& second) {
  const Nanos end = frame.begin + frame.duration;
  Nanos handover =
      std::clamp(first.clock != nullptr ? first.clock->last_own_event() : first.last_event, frame.begin, end);
  first.read(handover);
  if (handover == frame.begin && (first.clock == nullptr || !first.clock->awaits_reading(end))) {
    // The first thread recorded nothing more, so the frame is that of the thread that was on a CPU for longer.
    first.read(end);
    if (first.between(frame.begin, end).total() < second.between(frame.begin, end).total())
      handover = std::min(end, first.readings.back().time);
  }
  frame.handover = handover;
  frame.off = first.between(frame.begin, handover);
  frame.off += second.between(handover, end);
}

void Frames::thread_done(const Thread& thread, bool exited) {
  const auto found = threads_.find(thread.serial);
  if (found == threads_.end()) return;
  ThreadState& state = found->second;
  if (state.clock != nullptr) state.last_event = state.clock->last_own_event();
  state.thread = nullptr;
  state.clock = nullptr;
  state.exited = exited;
  for (auto& [key, series] : series_) series.markers.erase(thread.serial);
  if (state.frames == 0) threads_.erase(found);
}

std::vector<Frame> Frames::unfinished() const {
  std::vector<Frame> frames;
  for (const auto& [key, series] : series_) {
    if (!series.mark || series.mark->thread.recording->ending == EndingKind::exit || series.has_loss) continue;
    const Mark& mark = *series.mark;
    const ThreadState& thread = threads_.at(mark.thread.serial);
    const bool has_stopped = !series.changes_threads && (thread.exited || thread.moved_on > mark.time);
    if (has_stopped || pauses_.at(key.first) != mark.pauses) continue;
    const Scope scope{.site = mark.site, .name = key.second, .begin = mark.time, .args = series.arguments.view()};
    frames.push_back({{scope, mark.thread, {}, false}, series.marks - 1, std::nullopt, mark.thread});
  }
  return frames;
}

}  // namespace tacho
