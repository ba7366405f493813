#include "sdk/runtime.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <tuple>

#include "collectors/counters/thread_counters.hpp"
#include "platform/compiler.hpp"
#include "platform/process.hpp"
#include "platform/roomy_stack.hpp"
#include "sdk/crash_note.hpp"
#include "sdk/dead_buffers.hpp"
#include "sdk/description.hpp"
#include "sdk/forks.hpp"
#include "sdk/process_life.hpp"
#include "sdk/session.hpp"
#include "sdk/signals.hpp"

// Not 0, so that the first trace point comes in and looks at the environment.
std::uint32_t tacho_detail_epoch = 1;

namespace tacho {
namespace {

constexpr Nanos kStopPatience = 5 * kSecond;
constexpr Nanos kCrashPatience = 1500 * kMillisecond;
constexpr Nanos kLockPatience = 200 * kMillisecond;

enum class State {
  undecided,  // the environment has not been looked at
  inherited,  // the parent was recording, so the first event starts a recording with its settings
  off,
  recording,
};

// It has no destructor, because events are recorded after those of globals have run.
struct Runtime {
  Mutex control;
  Mutex state_lock;  // for the next four, which also change only under `control` but for `paused`
  std::atomic<State> state = State::undecided;
  Session* session = nullptr;
  std::uint32_t last_epoch = 1;
  std::optional<bool> paused;

  Mutex metadata_lock;
  Metadata from_program;
  Metadata from_settings;

  Settings* settings = nullptr;
  Path first_directory;
  std::atomic<Nanos> dying_until = 0;
  std::atomic<std::uint32_t> dying_thread = 0;  // which may yet run the program's own handlers
  std::atomic<std::uint32_t> pid = 0;
  std::atomic<std::uint32_t> starter = 0;         // the thread that is waiting for a session to open
  std::atomic<std::uint32_t> forking_thread = 0;  // which holds the metadata lock, so that the child's copy is whole
};

constinit Runtime runtime;

// A program that links the static library and exports its symbols must have them all. Otherwise a plugin with a copy of
// its own would get some of each.
TACHO_KEPT constexpr std::tuple kEveryPublicFile{&tacho_stop, &tacho_end, &tacho_emit};

// The program's own fork handlers run while their thread holds the lock, and may record; so may the writer that they
// start.
template <class Work>
void with_metadata(const Work& work) {
  const bool lent = runtime.forking_thread != 0 &&
                    (runtime.forking_thread == current_tid() || runtime.forking_thread == runtime.starter);
  if (const Holding held(runtime.metadata_lock, lent ? 0 : Mutex::kPatience); held || lent) work();
}

// With the state lock. An epoch and its inverse are never 0 or each other.
void publish(State state) {
  runtime.state = state;
  runtime.last_epoch = runtime.last_epoch % 0x7ffffff0 + 1;
  std::atomic_ref(tacho_detail_epoch).store(state == State::off ? 0 : runtime.last_epoch);
}

bool read_settings(const tacho_options& options, bool from_first_directory, Message& error) {
  if (runtime.settings == nullptr) {
    runtime.settings =
        reinterpret_cast<Settings*>(Mapping::anonymous(sizeof(Settings), Mapping::Children::get_copy).release().data());
  }
  error.assign("there is no memory");
  if (runtime.settings == nullptr) return false;
  Settings& settings = *new (runtime.settings) Settings;
  settings.directory =
      from_first_directory && !runtime.first_directory.empty() ? runtime.first_directory : working_directory();
  if (!settings.read(options, error)) return false;

  with_metadata([&] {
    runtime.from_settings.clear();
    for_each_item(std::exchange(settings.metadata, ""), ",", [](std::string_view item) {
      const std::string_view key = trim(take_until(item, "="));
      runtime.from_settings.set(key, trim(item));
      return true;
    });
  });
  return true;
}

// With the control lock.
bool open_session(Writer::Starter starter, Message& error) {
  Settings& settings = *runtime.settings;
  {
    const Holding held(runtime.state_lock);
    settings.paused = runtime.paused.value_or(settings.paused);
  }
  Mapped<Session> session = Mapped<Session>::make(settings);
  if (!session || !watch_for_raw_forks()) {
    error.assign("there is no memory");
    return false;
  }
  runtime.starter = current_tid();
  const bool opened = session->writer.start(starter, error);
  runtime.starter = 0;
  if (!opened) return false;

  runtime.pid = current_pid();
  install_signal_handlers();
  Session* started = session.release();
  {
    const Holding held(runtime.state_lock);
    runtime.session = started;
    runtime.paused = runtime.paused.value_or(settings.paused);
    started->header().pause_wanted = started->header().paused = *runtime.paused ? 1 : 0;
    started->collected.set_paused(*runtime.paused, monotonic_now());
    started->header().paused_since = *runtime.paused ? 1 : 0;
    publish(State::recording);
  }
  // Another thread may have set metadata while there was no session to tell.
  publish_description(*started);
  recording_started(started->writer.has_thread());
  return true;
}

void switch_off() {
  const Holding held(runtime.state_lock);
  runtime.session = nullptr;
  if (runtime.state == State::recording) runtime.paused.reset();
  publish(State::off);
}

bool start_is_due() { return runtime.state == State::undecided || runtime.state == State::inherited; }

void start_if_due() {
  prepare_process();
  const Holding held(runtime.control);
  if (!start_is_due()) return;

  Message error;
  if ((runtime.state == State::inherited || read_settings({}, true, error)) && !runtime.settings->trace.empty() &&
      open_session(Writer::Starter::first_event, error))
    return;
  if (runtime.settings == nullptr || !runtime.settings->trace.empty())
    warn(Message::of(error, "; nothing is recorded"));
  switch_off();
}

// The time across a pause is no frame.
void note_pause(Session& session, bool paused) {
  session.collected.set_paused(paused, monotonic_now());
  session.header().paused_since = paused ? monotonic_now() : 0;
  session.triggers.interrupt(monotonic_now());
  if (!paused) ++session.pauses;
}

Present retain_present(Nanos patience) {
  const Holding held(runtime.state_lock, patience);
  if (!held) return {nullptr, 0, false};
  if (runtime.session != nullptr) runtime.session->retain();
  return {runtime.session, current_epoch(), runtime.paused.value_or(false)};
}

}  // namespace

Present find_recording(bool may_start) {
  if (may_start && runtime.state == State::undecided && !Settings::wanted_by_environment()) {
    if (const Holding held(runtime.control); runtime.state == State::undecided) switch_off();
  }
  if (may_start && start_is_due()) on_roomy_stack([] { start_if_due(); });
  Present present = retain_present(Mutex::kPatience);
  // A thread that remembered this epoch would never start the recording.
  if (present.session == nullptr) present.epoch = 0;
  return present;
}

bool start_recording(const tacho_options& options, Message& error) {
  prepare_process();
  const Holding held(runtime.control);
  if (runtime.state == State::recording) {
    error.assign("a recording to ", Quoted{runtime.session->output.path()}, " is under way; stop it first");
    return false;
  }
  // The inherited settings are about to be replaced.
  if (runtime.state == State::inherited) switch_off();
  if (!read_settings(options, false, error)) return false;
  error.assign("no path was given, and TACHO_TRACE has none");
  return !runtime.settings->trace.empty() && open_session(Writer::Starter::function, error);
}

void stop_recording(std::string_view detail, const SignalsBlocked& blocked) {
  const Holding held(runtime.control, 4 * kStopPatience);
  // A child of vfork() shares this memory, but the recording is not its own.
  if (!held || (runtime.state == State::recording && !has_recorded_here())) return;
  Session* session = runtime.session;
  // At exit, a later destructor may yet be the first to record.
  if (session != nullptr || !detail.empty()) switch_off();
  if (session == nullptr) return;

  const bool crashed = detail.empty() && is_handling_crash(*session, blocked);
  const bool alone = session->close(kStopPatience);
  const bool finished = session->writer.finish({crashed ? "signal" : "exit", {}, detail}, kStopPatience);
  remove_signal_handlers();
  ThreadEvents::close_all();
  WaitingTimeReader::close_all();
  if (!finished)
    return warn(Message::of("gave up waiting for ", Quoted{session->output.path()}, "; tacho recover may finish it"));
  if (!session->writer.complaint().empty()) warn(session->writer.complaint());
  session->writer.join();
  if (!alone) return;
  session->release_memory();
  session->release();
}

void set_paused(bool paused) {
  const Holding held(runtime.state_lock);
  if (runtime.session != nullptr)
    runtime.session->header().pause_wanted = runtime.session->header().paused = paused ? 1 : 0;
  if (std::exchange(runtime.paused, paused) == paused || runtime.session == nullptr) return;
  note_pause(*runtime.session, paused);
  publish(State::recording);
}

void set_paused(Session& session, bool paused) {
  const Holding held(runtime.state_lock, kLockPatience);
  if (!held || runtime.session != &session || (session.header().pause_wanted != 0) != paused) return;
  runtime.paused = paused;
  note_pause(session, paused);
  publish(State::recording);
  session.header().paused = paused ? 1 : 0;
}

void set_metadata(std::string_view key, std::string_view value) {
  watch_forks();
  bool changed = false;
  with_metadata([&] { changed = runtime.from_program.set(key, value); });
  Session* session = changed ? retain_present(Mutex::kPatience).session : nullptr;
  if (session == nullptr) return;
  if (const Session::Visit visit(session); visit) publish_description(*session);
  session->release();
}

void publish_description(Session& session) {
  with_metadata([&] { write_description(session, runtime.from_program, runtime.from_settings); });
}

bool has_recorded_here() { return runtime.pid == current_pid(); }

Session* session_for_handler() { return has_recorded_here() ? retain_present(kLockPatience).session : nullptr; }

void announce_death(std::uint32_t tid) {
  runtime.dying_thread = tid;
  set_impatient(true);
  runtime.dying_until = monotonic_now() + 3 * kCrashPatience;
  send_threads_to_slow_path();
}

void send_threads_to_slow_path() {
  if (const Holding held(runtime.state_lock, kLockPatience); held) publish(runtime.state);
}

void recover_dead_relatives() {
  if (runtime.state == State::undecided && !Settings::wanted_by_environment()) return;
  on_roomy_stack([] {
    const Settings* const settings = runtime.settings;
    const Path folder = settings != nullptr ? settings->absolute(settings->buffer_dir)
                                            : Settings::buffer_dir_in_environment(runtime.first_directory);
    recover_dead_buffers(folder, [](Recovered::Outcome /*outcome*/) {});
  });
}

void finish_before_death(Session& session) {
  session.close(0);
  session.writer.finish({"signal"}, kCrashPatience);
}

void await_death() {
  if (runtime.dying_until == 0 || runtime.dying_thread == current_tid() || other_threads_are_gone()) return;
  while (monotonic_now() < runtime.dying_until) sleep_for(10 * kMillisecond);
}

bool has_writer_thread() {
  const Holding held(runtime.state_lock);
  return runtime.session != nullptr && runtime.session->writer.has_thread();
}

void note_working_directory() { runtime.first_directory = working_directory(); }

void free_runtime() {
  with_metadata([] { runtime.from_program.clear(); });
}

std::optional<SharedDescriptor> hold_runtime_for_fork() {
  if (!runtime.metadata_lock.try_lock_for(Mutex::kPatience)) return std::nullopt;
  runtime.forking_thread = current_tid();
  const Holding held(runtime.state_lock, kLockPatience);
  return held && runtime.session != nullptr ? runtime.session->output.shared_descriptor() : SharedDescriptor{};
}

bool holds_runtime_for_fork() { return runtime.forking_thread == current_tid(); }

void release_runtime_after_fork() {
  runtime.forking_thread = 0;
  runtime.metadata_lock.unlock();
}

void reset_runtime_in_child() {
  for (Mutex* mutex : {&runtime.control, &runtime.state_lock, &runtime.metadata_lock}) new (mutex) Mutex;
  runtime.forking_thread = 0;
  runtime.dying_until = 0;
  set_impatient(false);
  // None of the session's memory is here. Another thread may have been about to publish it.
  runtime.session = nullptr;
  if (runtime.state != State::recording) return;
  remove_signal_handlers();
  publish(State::inherited);
}

}  // namespace tacho
