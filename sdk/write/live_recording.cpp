#include "sdk/write/live_recording.hpp"

#include <algorithm>

#include "platform/large_stack.hpp"
#include "sdk/session/description.hpp"
#include "sdk/session/lanes.hpp"
#include "sdk/session/runtime.hpp"
#include "sdk/write/buffer_recovery.hpp"
#include "sdk/write/buffer_restore.hpp"

namespace tacho {
namespace {

// How often requests from other processes are looked for.
constexpr Nanos kLongestSleep = 100 * kMillisecond;

}  // namespace

template <class Done>
bool LiveRecording::await(Nanos timeout, const Done& done) {
  std::uint32_t seen = progress.read();
  for (Timeout waiting(timeout); !done();) {
    if (waiting.expired()) return false;
    progress.wait(seen, 10 * kMillisecond);
    if (std::exchange(seen, progress.read()) != seen) waiting = Timeout(timeout);
  }
  return true;
}

bool LiveRecording::start_thread() {
  // On Windows the thread may start after the recording has ended, so it gets a reference, and sets has_thread itself.
  if (kThreadsStartLate) retain();
  writer.set_has_thread(!kThreadsStartLate);
  thread_ = start_writer_thread([](void* self) { static_cast<LiveRecording*>(self)->run_thread(); }, this);
  if (thread_) return true;
  writer.set_has_thread(false);
  if (kThreadsStartLate) release();
  return false;
}

bool LiveRecording::start(Starter starter, Message& error) {
  caller_ = {
      .starter = current_tid(), .starter_alone = is_single_threaded(), .may_start_threads = settings.writer_thread};
  caller_.own_descriptors = kThreadsStartLate;
  thread_is_postponed_ =
      settings.writer_thread && (in_signal_handler() || (starter == Starter::first_event && holds_allocator_lock()));
  // On Linux the writer thread opens the recording. If no thread can be created, the calling thread does.
  const auto gets_thread = [this] { return settings.writer_thread && !thread_is_postponed_ && start_thread(); };
  if (kThreadsStartLate ? open() && !gets_thread() : !gets_thread() && open()) recover_other_buffers();
  while (!await(kSecond, [this] { return stage_ != Stage::starting; })) {
  }
  if (stage_ != Stage::failed) return true;
  error = complaint_;
  join();
  return false;
}

bool LiveRecording::open_trace() {
  complaint_.assign("there is no memory for a buffer of ", settings.buffer_bytes, " bytes");
  if (Session::open(caller_, trace_writer_, output_.keep_from())) {
    publish_description(*this);
    if (output_.open(caller_.own_descriptors, complaint_)) {
      timeline.anchor();
      header().signature = BufferHeader::kSignature;
      complaint_.assign();
      return true;
    }
    collectors.stop();
    collectors.release_memory();
  }
  output_.close();
  if (!buffer().memory().empty()) storage.remove_file();
  return false;
}

bool LiveRecording::open() {
  const bool opened = open_trace();
  // This cannot wait for recover_other_buffers(): a program that keeps dying early would pile up instances and buffers.
  if (opened && collectors.outlive_process()) {
    // An ftrace instance must stay until whoever is recovering its buffer has drained it.
    recover_dead_buffers(
        buffer_folder_, [] {}, kSecond);
    remove_dead_collectors();
  } else if (opened && !kThreadsStartLate) {
    limit_dead_buffers(buffer_folder_);
  }
  stage_ = opened ? Stage::running : Stage::failed;
  progress.advance();
  return opened;
}

void LiveRecording::run_thread() {
  current_lane = &inside_lane;
  become_writer_thread();
  if (kThreadsStartLate) {
    const TimedLock held(working_);
    writer.set_has_thread(held && !finishing_);
  }
  if (writer.has_thread()) {
    idle_ = false;
    const bool opens = stage_ == Stage::starting;
    caller_.is_ours = true;
    collectors.set_writer(current_tid());
    caller_.own_descriptors = opens && leave_descriptor_table();
    writer.doorbell.install(caller_.own_descriptors);
    if (!opens || open()) {
      if (settings.writer_cpus) static_cast<void>(settings.writer_cpus->confine_this_thread());
      if (opens || kThreadsStartLate) recover_other_buffers();
      work_until_finished();
      end_trace();
    }
    writer.doorbell.uninstall();
  }
  if (kThreadsStartLate) release();
}

void LiveRecording::work_until_finished() {
  while (!ending_ready_) {
    const std::uint64_t requested = flushes_requested_;
    const Nanos next = work(requested != flushes_done_);
    if (requested != flushes_done_) {
      if (flush_succeeded_) flushes_succeeded_ = requested;
      flushes_done_ = requested;
      progress.advance();
    }
    maintain_buffers();
    idle_ = true;
    writer.wait(std::clamp<Nanos>(next - monotonic_now(), 0, kLongestSleep), collectors.descriptors());
    idle_ = false;
  }
}

Nanos LiveRecording::work(bool flush) {
  apply_pause_request(*this);
  if (writer.has_thread() && pool.short_of_pages()) pool.reserve_ahead();

  const Nanos now = monotonic_now();
  header().seen_alive = now;
  const bool snapshot_is_due = triggers.schedule().due().value_or(now + 1) <= now;
  const bool needs_all = trace_writer_.needs_all_collected(now);
  Nanos next = poller_.poll_collectors(flush || snapshot_is_due || needs_all);
  if (snapshot_is_due) snapshots_.save();
  trace_writer_.drain_history();

  const bool sweeps = flush || needs_all || trace_writer_.sweep_is_due(now);
  if (sweeps) poller_.poll_status();
  if (flush) flush_succeeded_ = trace_writer_.flush();
  next = std::min(next, sweeps && !flush ? trace_writer_.write_all_blocks() : trace_writer_.write_sealed_blocks());
  return std::min(next, triggers.schedule().due().value_or(next));
}

// This is not part of work(), because a long recovery calls that between two buffers.
void LiveRecording::maintain_buffers() {
  const Nanos now = monotonic_now();
  if (now >= next_file_check_) {
    restore_deleted_buffer(*this);
    next_file_check_ = now + kSecond;
  }
  if (now >= next_recovery_) recover_other_buffers();
}

void LiveRecording::recover_other_buffers() {
  // The first and the last search also look for another copy of the library, and apply TACHO_MAX_SIZE.
  const bool is_first_or_last = next_recovery_ == 0 || finishing_;
  if (is_first_or_last) note_other_recorders(buffer_folder_, header());
  next_recovery_ = recover_dead_buffers(buffer_folder_, [&] {
    if (is_first_or_last) progress.advance();
    if (writer.has_thread() && !ending_ready_) work(false);
  });
  if (finishing_) {
    output_.make_room(0);
  } else if (is_first_or_last) {
    output_.make_room_ahead();
  }
}

bool LiveRecording::may_start_postponed_thread() {
  if (!thread_is_postponed_ || monotonic_now() < next_try_for_thread_ || in_signal_handler()) return false;
  if (!holds_allocator_lock()) return true;
  // holds_allocator_lock() is slow, so the time between tries doubles.
  next_try_for_thread_ = 2 * monotonic_now() - header().first_anchor.time;
  return false;
}

bool LiveRecording::work_here() {
  const TimedLock held(working_, 0);
  if (!held || finishing_ || writer.has_thread()) return false;
  if (may_start_postponed_thread()) {
    thread_is_postponed_ = false;
    if (start_thread()) return true;
  }
  const Nanos next = std::min(work(false), monotonic_now() + kLongestSleep);
  maintain_buffers();
  writer.next_work = thread_is_postponed_ ? std::min(next, next_try_for_thread_) : next;
  return false;
}

bool LiveRecording::flush() {
  if (!writer.has_thread()) {
    const TimedLock held(working_, kFlushTimeout);
    if (!held || finishing_) return false;
    if (!writer.has_thread()) {
      on_large_stack([this] { work(true); });
      return flush_succeeded_;
    }
  }
  const std::uint64_t ticket = ++flushes_requested_;
  writer.doorbell.ring();
  await(kFlushTimeout, [&] { return flushes_done_ >= ticket || stage_ == Stage::finished; });
  return flushes_succeeded_ >= ticket;
}

void LiveRecording::end_trace() {
  // At exit, Windows may have ended a thread in the middle of the work. The buffer is consistent even then.
  const bool interrupted = other_threads_are_gone() && !idle_;
  poller_.poll_collectors_at_end();
  interrupted ? output_.forget_unfinished_write() : trace_writer_.sweep_last();
  if (triggers.schedule().due()) snapshots_.save();
  if (triggers.take_changes(true)) publish_description(*this);

  complaint_ = snapshots_.error().empty() && !interrupted ? triggers.rules().describe_unused() : snapshots_.error();
  trace_writer_.finish(ending_, complaint_);
  collectors.stop();
  if (ending_.kind == "exit" && !interrupted) recover_other_buffers();
  stage_ = Stage::finished;
  progress.advance();
}

bool LiveRecording::finish(const Ending& ending, Nanos timeout) {
  if (!finishing_.exchange(true)) {
    ending_ = ending;
    ending_ready_ = true;
    const TimedLock held(working_, writer.has_thread() ? 0 : timeout);
    const bool alone = other_threads_are_gone();
    if (!held && !writer.has_thread() && !alone) return false;
    if (!held && !writer.has_thread()) idle_ = false;
    if (writer.has_thread() && !alone) {
      writer.doorbell.ring();
    } else {
      on_large_stack([this] { end_trace(); });
    }
  }
  return await(timeout, [this] { return stage_ == Stage::finished; });
}

void LiveRecording::join() {
  if (thread_) join_thread(*std::exchange(thread_, std::nullopt));
}

}  // namespace tacho
