#include "sdk/session/runtime.hpp"

#include <atomic>
#include <new>

#include "platform/process.hpp"

// This does not start at 0, so that the first trace point calls the library, which then reads the environment.
std::uint32_t tacho_detail_epoch = 1;
#include "sdk/session/lanes.hpp"

namespace tacho {
namespace {

// Runtime has no destructor, because events may be recorded after the destructors of globals have run.
struct Runtime {
  Mutex control;
  Mutex state_lock;  // guards the next four; `state` and `session` also change only under `control`
  std::atomic<RuntimeState> state = RuntimeState::undecided;
  Session* session = nullptr;
  std::uint32_t last_epoch = 1;
  std::optional<bool> paused;

  std::atomic<Nanos> dying_until = 0;
  std::atomic<std::uint32_t> dying_thread = 0;  // which may yet run the program's own handlers
  std::atomic<std::uint32_t> pid = 0;           // of the process that started the last recording
};

constinit Runtime runtime;

// Starts a new epoch. The caller holds the state lock. Epochs stay below 2^31, so none equals the inverse of another.
void publish(RuntimeState state) {
  runtime.state = state;
  runtime.last_epoch = runtime.last_epoch % 0x7ffffff0 + 1;
  std::atomic_ref(tacho_detail_epoch).store(state == RuntimeState::off ? 0 : runtime.last_epoch);
}

// A frame that spans a pause has no meaningful duration, so the triggers must be told.
void note_pause(Session& session, bool paused) {
  session.collected.set_paused(paused, monotonic_now());
  session.header().paused_since = paused ? monotonic_now() : 0;
  session.triggers.interrupt(monotonic_now());
  if (!paused) ++session.pauses;
}

}  // namespace

RuntimeState runtime_state() { return runtime.state; }
Mutex& control_lock() { return runtime.control; }
Session* active_session() { return runtime.session; }

void activate(Session& session) {
  const TimedLock held(runtime.state_lock);
  runtime.pid = current_pid();
  runtime.session = &session;
  const bool paused = runtime.paused.emplace(runtime.paused.value_or(session.settings.paused));
  session.header().pause_wanted = session.header().paused = paused ? 1 : 0;
  session.collected.set_paused(paused, monotonic_now());
  session.header().paused_since = paused ? 1 : 0;
  publish(RuntimeState::recording);
}

void switch_off() {
  const TimedLock held(runtime.state_lock);
  runtime.session = nullptr;
  if (runtime.state == RuntimeState::recording) runtime.paused.reset();
  publish(RuntimeState::off);
}

ActiveSession retain_active_session(Nanos timeout) {
  const TimedLock held(runtime.state_lock, timeout);
  if (!held) return {nullptr, 0, false};
  if (runtime.session != nullptr) runtime.session->retain();
  return {runtime.session, current_epoch(), runtime.paused.value_or(false)};
}

bool is_paused_or(bool otherwise) {
  const TimedLock held(runtime.state_lock);
  return runtime.paused.value_or(otherwise);
}

void set_paused(bool paused) {
  const TimedLock held(runtime.state_lock);
  if (runtime.session != nullptr)
    runtime.session->header().pause_wanted = runtime.session->header().paused = paused ? 1 : 0;
  if (std::exchange(runtime.paused, paused) == paused || runtime.session == nullptr) return;
  note_pause(*runtime.session, paused);
  publish(RuntimeState::recording);
}

void apply_pause_request(Session& session) {
  const bool paused = session.header().pause_wanted != 0;
  if (paused == (session.header().paused != 0)) return;
  const TimedLock held(runtime.state_lock, kHandlerLockTimeout);
  if (!held || runtime.session != &session || (session.header().pause_wanted != 0) != paused) return;
  runtime.paused = paused;
  note_pause(session, paused);
  publish(RuntimeState::recording);
  session.header().paused = paused ? 1 : 0;
}

bool has_recorded_here() { return runtime.pid == current_pid(); }

Session* retain_session_in_handler() {
  return has_recorded_here() ? retain_active_session(kHandlerLockTimeout).session : nullptr;
}

void announce_death(std::uint32_t tid) {
  runtime.dying_thread = tid;
  shorten_lock_timeouts(true);
  runtime.dying_until = monotonic_now() + 3 * kCrashTimeout;
  send_threads_to_slow_path();
}

void send_threads_to_slow_path() {
  if (const TimedLock held(runtime.state_lock, kHandlerLockTimeout); held) publish(runtime.state);
}

void await_death() {
  if (runtime.dying_until == 0 || runtime.dying_thread == current_tid() || other_threads_are_gone()) return;
  while (monotonic_now() < runtime.dying_until) sleep_for(10 * kMillisecond);
}

bool has_writer_thread() {
  const TimedLock held(runtime.state_lock);
  return runtime.session != nullptr && runtime.session->writer.has_thread();
}

bool reset_runtime_in_child() {
  for (Mutex* mutex : {&runtime.control, &runtime.state_lock}) new (mutex) Mutex;
  runtime.dying_until = 0;
  shorten_lock_timeouts(false);
  // The child inherits none of the session's memory. Clear the pointer even if the state was not yet `recording`.
  runtime.session = nullptr;
  if (runtime.state != RuntimeState::recording) return false;
  publish(RuntimeState::inherited);
  return true;
}

}  // namespace tacho
