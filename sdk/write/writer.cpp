#include "sdk/write/writer.hpp"

#include <algorithm>

#include "sdk/buffer/thread_names.hpp"
#include "sdk/session/description.hpp"
#include "sdk/session/thread_state.hpp"

namespace tacho {
namespace {

// Each sweep repeats the names of the sites in use. A stream's events must reach the file within a second; a ring's can
// wait, unless triggers are looking for them.
constexpr Nanos kSweepInterval = 400 * kMillisecond;
constexpr Nanos kRingSweepInterval = 5 * kSecond;

// A thread's name takes some microseconds to look up, so where there are many threads they take turns.
constexpr std::size_t kNamesPerSweep = 64;
constexpr std::size_t kNamesPerIdleSweep = 4;

// How long the writer thread waits for a pipe's reader. A recording thread does not wait at all.
constexpr Nanos kPipeTimeout = 10 * kMillisecond;

}  // namespace

Writer::Writer(Session& session, TraceSink& output)
    : session_(session), output_(output), next_sweep_(monotonic_now() + kSweepInterval) {}

bool Writer::needs_all_collected(Nanos now) const {
  return session_.header().max_size != 0 && !session_.settings.ring &&
         (session_.compressor.due() || now >= next_sweep_);
}

// An event must be encoded while the anchors around it are still in the buffer.
bool Writer::sweep_is_due(Nanos now) const {
  return now >= next_sweep_ || session_.triggers.wants_sweep() ||
         session_.header().anchor_count - anchors_at_sweep_ > BufferHeader::kAnchors / 3;
}

bool Writer::drain_history() {
  return output_.write_waiting(session_.writer.has_thread() ? kPipeTimeout : 0) || !output_.failing();
}

Nanos Writer::write_history(bool more_to_compress) {
  const Nanos now = monotonic_now();
  const bool blocked = !output_.write_waiting(session_.writer.has_thread() ? kPipeTimeout : 0) && !output_.failing();
  return more_to_compress ? now : std::min(next_sweep_, blocked ? now + kPipeTimeout : next_sweep_);
}

Nanos Writer::write_sealed_blocks() {
  Compressor& compressor = session_.compressor;
  const bool hurried = session_.writer.hurried.exchange(false);
  return write_history((hurried || compressor.due()) && compressor.compress_sealed() && compressor.due());
}

Nanos Writer::write_all_blocks() {
  sweep(false, false);
  // While the output fails, blocks stay due however often this runs.
  return write_history(session_.compressor.due() && !output_.failing());
}

bool Writer::flush() {
  const Nanos deadline = monotonic_now() + kFlushTimeout;
  output_.expedite_about();
  bool complete = sweep(true, false);
  // A pipe that is being read, however slowly, is worth waiting for.
  while (!output_.failing() && output_.write_waiting(2 * kSecond) && !complete && monotonic_now() < deadline)
    complete = sweep(false, false);
  return output_.write_waiting(session_.writer.has_thread() ? kPipeTimeout : 0) && complete;
}

bool Writer::sweep(bool with_collectors, bool is_last) {
  session_.writer.hurried = false;
  reap_dead_threads(session_);
  // The collectors report that a period had no context switch only after it is over. So their stream is swept once more
  // after the threads have gone quiet, even if it has no other new records.
  with_collectors |= threads_were_active_;
  const std::size_t names = is_last ? SIZE_MAX : with_collectors ? kNamesPerSweep : kNamesPerIdleSweep;
  last_named_ = refresh_thread_names(session_.buffer(), session_.pool, is_last ? 0 : last_named_, names);
  session_.triggers.sweep_starts();
  const Compressor::SweepResult swept =
      session_.compressor.sweep(session_.collected.take_changes() || with_collectors, *this);
  session_.triggers.sweep_ended(swept != Compressor::SweepResult::incomplete, is_last);
  if (session_.triggers.take_changes(false)) publish_description(session_);
  threads_were_active_ = swept != Compressor::SweepResult::no_thread_events;
  const bool can_wait = session_.settings.ring && !session_.triggers.has_rules();
  next_sweep_ = monotonic_now() + (can_wait ? kRingSweepInterval : kSweepInterval);
  anchors_at_sweep_ = session_.header().anchor_count;
  return swept != Compressor::SweepResult::incomplete;
}

// Remainder needs no claim or lock, so it also gets the events that a crashed thread blocked the last sweep from.
void Writer::finish(Ending ending, Message& complaint) {
  // A process may end because it has run out of address space, and the remainder needs an encoder of its own.
  session_.compressor.release_writers_encoder();
  Remainder remainder(session_.buffer());
  bool captured = false;
  {
    const TimedLock held(session_.compressor.commit_lock());
    session_.compressor.close();
    session_.timeline.anchor();
    captured = remainder.capture();
  }
  ending.time = monotonic_now();
  if (captured) output_.finish(remainder, ending, complaint);
  output_.close();
  session_.progress.advance();
}

}  // namespace tacho
