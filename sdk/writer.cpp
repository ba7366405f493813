#include "sdk/writer.hpp"

#include <algorithm>
#include <cerrno>

#include "formats/write/trace_file.hpp"
#include "platform/roomy_stack.hpp"
#include "sdk/buffer_restore.hpp"
#include "sdk/crash_note.hpp"
#include "sdk/dead_buffers.hpp"
#include "sdk/process_life.hpp"
#include "sdk/runtime.hpp"
#include "sdk/session.hpp"
#include "sdk/thread_names.hpp"
#include "sdk/thread_state.hpp"

namespace tacho {
namespace {

// Each sweep repeats the names of the sites in use. A stream's events must reach the file within a second; a ring's can
// wait, unless triggers are looking for them.
constexpr Nanos kSweepInterval = 400 * kMillisecond;
constexpr Nanos kRingSweepInterval = 5 * kSecond;

// How often requests from other processes are looked for.
constexpr Nanos kLongestSleep = 100 * kMillisecond;

// A thread's name takes some microseconds to look up, so where there are many threads they take turns.
constexpr std::size_t kNamesPerSweep = 64;
constexpr std::size_t kNamesPerIdleSweep = 4;

constexpr Nanos kFlushPatience = 5 * kSecond;
constexpr Nanos kFallingAsleepTimeout = 200 * kMillisecond;

// Looking for dead processes' buffers takes at most this fraction of a CPU, however many live ones there are.
constexpr Nanos kRecoveryDutyCycle = 2000;

}  // namespace

template <class Done>
bool Writer::await(Nanos patience, const Done& done) {
  std::uint32_t seen = session_.progress.read();
  for (Patience waiting(patience); !done();) {
    if (waiting.spent()) return false;
    session_.progress.wait(seen, 10 * kMillisecond);
    if (std::exchange(seen, session_.progress.read()) != seen) waiting = Patience(patience);
  }
  return true;
}

bool Writer::start_thread() {
  has_thread_ = true;
  thread_ = start_writer_thread(*this);
  if (!thread_) has_thread_ = false;
  return thread_.has_value();
}

// The thread has a reference, since it may start or end after the recording has.
void Writer::open_and_start_thread() {
  caller_.own_descriptors = true;
  if (!open(caller_)) return;
  owes_recovery_ = true;
  session_.retain();
  if (session_.settings.writer_thread) thread_ = start_writer_thread(*this);
  if (thread_) return;
  session_.release();
  recover_others();
}

bool Writer::take_over() {
  const Holding held(working_);
  has_thread_ = held && !finishing_;
  return has_thread_;
}

bool Writer::start(Starter starter, Message& error) {
  caller_ = {.starter = current_tid(),
             .starter_alone = is_single_threaded(),
             .may_start_threads = session_.settings.writer_thread};
  owes_thread_ = session_.settings.writer_thread &&
                 (in_signal_handler() || (starter == Starter::first_event && holds_allocator_lock()));
  // A process that may have no more threads does without.
  if (kThreadsStartLate) {
    open_and_start_thread();
  } else if ((!session_.settings.writer_thread || owes_thread_ || !start_thread()) && open(caller_)) {
    recover_others();
  }
  while (!await(kSecond, [this] { return stage_ != Stage::starting; })) {
  }
  if (stage_ != Stage::failed) return true;
  error = complaint_;
  join();
  return false;
}

bool Writer::open(const CollectorThread& caller) {
  const bool opened = session_.open(caller, complaint_);
  if (opened) complaint_.assign();
  // This cannot wait for recover_others(): a program that keeps dying early would pile up instances and buffers.
  const Path folder = session_.settings.absolute(session_.settings.buffer_dir);
  if (opened && session_.collectors.outlive_process()) {
    // An instance must stay until whoever is recovering its buffer has drained it.
    const auto ignore = [](Recovered::Outcome /*outcome*/) {};
    recover_dead_buffers(folder, ignore, kSecond);
    remove_dead_collectors();
  } else if (opened && !kThreadsStartLate) {
    thin_out_dead_buffers(folder);
  }
  next_sweep_ = next_recovery_ = monotonic_now() + kSweepInterval;
  stage_ = opened ? Stage::running : Stage::failed;
  session_.progress.advance();
  return opened;
}

void Writer::run_thread() {
  current_lane = &inside_lane;
  become_writer_thread();
  if (!kThreadsStartLate || take_over()) run_taken_over();
  if (kThreadsStartLate) session_.release();
}

void Writer::run_taken_over() {
  resting_ = false;
  const bool opens = stage_ == Stage::starting;
  caller_.is_ours = true;
  session_.collectors.set_writer(current_tid());
  caller_.own_descriptors = opens && leave_descriptor_table();
  doorbell_.install(caller_.own_descriptors);
  if (!opens || open(caller_)) {
    const std::optional<CpuSet>& cpus = session_.settings.writer_cpus;
    if (cpus) static_cast<void>(cpus->confine_this_thread());
    if (opens || owes_recovery_) recover_others();
    serve();
    end_trace();
  }
  doorbell_.uninstall();
}

void Writer::serve() {
  while (!ending_ready_) {
    const std::uint64_t asked = flushes_asked_;
    const Nanos next = work(asked != flushes_done_);
    if (asked != flushes_done_) {
      if (flushed_well_) flushes_good_ = asked;
      flushes_done_ = asked;
      session_.progress.advance();
    }
    tend_buffers();
    const Nanos patience = std::clamp<Nanos>(next - monotonic_now(), 0, kLongestSleep);
    resting_ = true;
    const auto sleep = [this](Nanos time) { doorbell_.wait(time, {}); };
    if (!hold_.sleep_if_held(sleep)) doorbell_.wait(patience, session_.collectors.descriptors());
    resting_ = false;
  }
}

void Writer::recover_others() {
  owes_recovery_ = false;
  const Path folder = session_.settings.absolute(session_.settings.buffer_dir);
  meet_other_recorders(folder, session_.header());
  recover_dead_buffers(folder, [this](Recovered::Outcome /*outcome*/) {
    session_.progress.advance();
    if (has_thread() && !ending_ready_) work(false);
  });
  session_.output.make_room(0);
}

// Outside work(), since a long recovery does that in between.
void Writer::tend_buffers() {
  const Nanos now = monotonic_now();
  if (now >= next_look_at_buffer_) {
    restore_deleted_buffer(session_);
    next_look_at_buffer_ = now + kSecond;
  }
  if (now < next_recovery_) return;
  const Nanos before = thread_cpu_time();
  bool recovered = false;
  recover_dead_buffers(session_.settings.absolute(session_.settings.buffer_dir), [&](Recovered::Outcome outcome) {
    recovered |= outcome != Recovered::Outcome::failed;
    if (has_thread()) work(false);
  });
  const Nanos in_vain = recovered ? 0 : thread_cpu_time() - before;
  next_recovery_ = now + std::clamp(in_vain * kRecoveryDutyCycle, kSecond, 60 * kSecond);
}

void Writer::sleep_through_crash_handler() {
  if (!has_thread() || !hold_.begin()) return;
  doorbell_.ring();
  for (Patience waiting(kFallingAsleepTimeout); !hold_.writer_is_asleep() && !waiting.spent();)
    sleep_for(50 * kMicrosecond);
}

void Writer::wake_after_crash_handler() {
  if (hold_.end()) doorbell_.ring();
}

bool Writer::attend() {
  const bool due = session_.compressor.due() || hurried_;
  if (!has_thread()) return due || monotonic_now() >= next_work_;
  if (session_.activity.announce() || due || session_.pool.short_of_pages()) doorbell_.ring();
  return false;
}

void Writer::hurry() {
  if (!hurried_) hurried_ = true;
  doorbell_.ring();
}

bool Writer::may_start_owed_thread() {
  if (!owes_thread_ || monotonic_now() < next_try_for_thread_ || in_signal_handler()) return false;
  if (!holds_allocator_lock()) return true;
  // Finding that out takes a while, so the time between tries doubles.
  next_try_for_thread_ = 2 * monotonic_now() - session_.header().first_anchor.time;
  return false;
}

void Writer::work_here() {
  const Holding held(working_, 0);
  if (!held || finishing_ || has_thread()) return;
  on_roomy_stack([this] {
    if (may_start_owed_thread()) {
      owes_thread_ = false;
      if (start_thread()) return recording_started(true);
    }
    const Nanos next = std::min(work(false), monotonic_now() + kLongestSleep);
    tend_buffers();
    next_work_ = owes_thread_ ? std::min(next, next_try_for_thread_) : next;
  });
}

bool Writer::flush() {
  if (!has_thread()) {
    const Holding held(working_, kFlushPatience);
    if (!held || finishing_) return false;
    if (!has_thread()) {
      on_roomy_stack([this] { work(true); });
      return flushed_well_;
    }
  }
  const std::uint64_t ticket = ++flushes_asked_;
  doorbell_.ring();
  await(kFlushPatience, [&] { return flushes_done_ >= ticket || stage_ == Stage::finished; });
  return flushes_good_ >= ticket;
}

bool Writer::chunk_done() {
  // A pipe's reader gets a moment, but never a recording thread's.
  return session_.output.write_waiting(has_thread() ? 10 * kMillisecond : 0) || !session_.output.failing();
}

bool Writer::sweep() {
  reap_dead_threads(session_);
  const std::size_t names = owes_collected_ ? kNamesPerSweep : kNamesPerIdleSweep;
  last_named_ = ending_ready_ ? refresh_thread_names(session_) : refresh_thread_names(session_, last_named_, names);
  const bool with_collected = session_.collected.take_news() || owes_collected_;
  session_.triggers.sweep_starts();
  const Compressor::Swept swept = session_.compressor.sweep(with_collected, *this);
  session_.triggers.sweep_ended(swept != Compressor::Swept::not_all, ending_ready_);
  if (session_.triggers.take_news(false)) describe();
  // The word that nothing was preempted comes after the events that it is about.
  owes_collected_ = swept != Compressor::Swept::no_thread_had_any;
  const bool relaxed = session_.settings.ring && !session_.triggers.has_rules();
  next_sweep_ = monotonic_now() + (relaxed ? kRingSweepInterval : kSweepInterval);
  anchors_at_sweep_ = session_.header().anchor_count;
  return swept != Compressor::Swept::not_all;
}

Nanos Writer::collect(bool now_or_never) {
  const Nanos next = session_.collectors.collect(now_or_never);
  // A kill must not leave samples whose module is not yet listed.
  const Findings* findings = session_.collectors.findings();
  const std::size_t size = (findings != nullptr ? findings->records().size() : 0) + module_records().size();
  if (std::exchange(noted_findings_, size) != size) describe();
  return next;
}

Nanos Writer::work(bool flush) {
  BufferHeader& header = session_.header();
  if (header.pause_wanted != header.paused) set_paused(session_, header.pause_wanted != 0);
  if (has_thread() && session_.pool.short_of_pages()) session_.pool.reserve_ahead();

  const Nanos now = monotonic_now();
  header.seen_alive = now;
  const bool hurried = hurried_.exchange(false);
  const bool snapshot = session_.triggers.schedule().due().value_or(now + 1) <= now;
  // A file may end after any chunk, so then each gets the switches that go with its events.
  const bool in_step =
      header.max_size != 0 && !session_.settings.ring && (session_.compressor.due() || now >= next_sweep_);
  Nanos next = collect(flush || snapshot || in_step);
  if (snapshot) session_.triggers.save_snapshot(session_, snapshot_error_);
  chunk_done();

  // An event must be encoded while the anchors around it are still in the buffer.
  if (flush || in_step || now >= next_sweep_ || session_.triggers.wants_sweep() ||
      header.anchor_count - anchors_at_sweep_ > BufferHeader::kAnchors / 3) {
    notice_changes();
    if (flush) session_.output.hurry_about();
    owes_collected_ |= flush;
    flushed_well_ = sweep();
    // A pipe that is being read, however slowly, is worth waiting for.
    while (flush && !session_.output.failing() && session_.output.write_waiting(2 * kSecond) && !flushed_well_ &&
           monotonic_now() - now < kFlushPatience) {
      flushed_well_ = sweep();
    }
    if (session_.compressor.due()) next = now;
  } else if ((hurried || session_.compressor.due()) && session_.compressor.compress_sealed()) {
    if (session_.compressor.due()) next = now;
  }

  const bool written = session_.output.write_waiting(has_thread() ? 10 * kMillisecond : 0);
  flushed_well_ &= written;
  if (!written && !session_.output.failing()) next = std::min(next, now + 10 * kMillisecond);
  return std::min({next, next_sweep_, session_.triggers.schedule().due().value_or(next)});
}

void Writer::notice_changes() {
  expire_crash_note(session_);
  const std::uint64_t lost = session_.collectors.lost_switch_records();
  const bool is_private = !session_.storage.why_private().empty();
  const bool lost_switches = lost_switch_records_.exchange(lost) != lost;
  const bool lost_more =
      std::exchange(noted_lost_, session_.collected.lost()) != session_.collected.lost() || lost_switches;
  const bool counter_failed = session_.timeline.counter_has_failed() && !std::exchange(noted_failed_counter_, true);
  if (std::exchange(noted_private_, is_private) != is_private || lost_more || counter_failed) describe();
}

void Writer::describe() { publish_description(session_); }

void Writer::end_trace() {
  // Whoever was at work may have been ended in the middle of it. The buffer is whole even then.
  const bool alone = other_threads_are_gone();
  const bool torn = alone && !resting_;
  if (!alone) session_.collectors.collect_last();
  if (session_.collectors.findings() != nullptr || noted_findings_ != module_records().size()) describe();
  notice_changes();
  // What a thread that has crashed keeps from the sweep is left to the remainder, which needs no claim or lock.
  owes_collected_ = true;
  if (torn) {
    session_.output.forget_unfinished_write();
  } else {
    sweep();
  }
  if (session_.triggers.schedule().due()) session_.triggers.save_snapshot(session_, snapshot_error_);
  if (session_.triggers.take_news(true)) describe();

  // A process may end because it has run out of address space, and the remainder needs an encoder of its own.
  session_.compressor.release_writers_encoder();
  Remainder remainder(session_.buffer());
  bool captured = false;
  {
    const Holding held(session_.compressor.commit_lock());
    session_.compressor.close();
    session_.timeline.anchor();
    captured = remainder.capture();
  }
  complaint_ = snapshot_error_.empty() && !torn ? session_.triggers.rules().describe_unused() : snapshot_error_;
  ending_.time = monotonic_now();
  if (captured) session_.output.finish(remainder, ending_, complaint_);
  session_.output.close();
  session_.progress.advance();
  session_.collectors.stop();
  if (ending_.kind == "exit" && !torn) recover_others();
  stage_ = Stage::finished;
  session_.progress.advance();
}

bool Writer::finish(const Ending& ending, Nanos patience) {
  if (!finishing_.exchange(true)) {
    ending_ = ending;
    ending_ready_ = true;
    const Holding held(working_, has_thread() ? 0 : patience);
    const bool alone = other_threads_are_gone();
    if (!held && !has_thread() && !alone) return false;
    if (!held && !has_thread()) resting_ = false;
    if (has_thread() && !alone) {
      doorbell_.ring();
    } else {
      on_roomy_stack([this] { end_trace(); });
    }
  }
  return await(patience, [this] { return stage_ == Stage::finished; });
}

void Writer::join() {
  if (thread_) join_thread(*std::exchange(thread_, std::nullopt));
}

}  // namespace tacho
