#include "sdk/process/lifecycle.hpp"

#include <tacho/wait.h>

#include <new>
#include <tuple>

#include "collectors/common/tasks.hpp"
#include "collectors/counters/thread_counters.hpp"
#include "platform/compiler.hpp"
#include "platform/large_stack.hpp"
#include "sdk/process/forks.hpp"
#include "sdk/process/memory_owner.hpp"
#include "sdk/process/signals.hpp"
#include "sdk/session/description.hpp"
#include "sdk/session/thread_state.hpp"
#include "sdk/settings/metadata.hpp"
#include "sdk/write/buffer_recovery.hpp"
#include "sdk/write/live_recording.hpp"

namespace tacho {
namespace {

constexpr Nanos kStopTimeout = 5 * kSecond;

// The control lock guards these. A forked child starts its recording from its copy of the settings.
constinit Settings* last_settings = nullptr;
constinit Path first_directory;

// Makes the linker include every object file with public functions. Otherwise, if the program exports its symbols, a
// plugin with its own copy of the library would get some functions from each copy.
TACHO_KEPT constexpr std::tuple kSymbolOfEachPublicFile{&tacho_stop, &tacho_end, &tacho_emit, &tacho_record_wait};

bool read_settings(const tacho_options& options, bool from_first_directory, Message& error) {
  if (last_settings == nullptr) {
    last_settings =
        reinterpret_cast<Settings*>(Mapping::anonymous(sizeof(Settings), Mapping::Children::get_copy).release().data());
  }
  error.assign("there is no memory");
  if (last_settings == nullptr) return false;
  Settings& settings = *new (last_settings) Settings;
  settings.directory = from_first_directory && !first_directory.empty() ? first_directory : working_directory();
  if (!settings.read(options, error)) return false;

  process_metadata.with_lock([&] {
    process_metadata.from_settings.clear();
    for_each_item(std::exchange(settings.metadata, ""), ",", [](std::string_view item) {
      const std::string_view key = trim(take_until(item, "="));
      process_metadata.from_settings.set(key, trim(item));
      return true;
    });
  });
  return true;
}

// The caller holds the control lock.
bool open_recording(LiveRecording::Starter starter, Message& error) {
  last_settings->paused = is_paused_or(last_settings->paused);
  Mapped<LiveRecording> made = Mapped<LiveRecording>::make(*last_settings);
  error.assign("there is no memory");
  if (!made || !track_memory_owner()) return false;
  process_metadata.starting_thread = current_tid();
  const bool opened = made->start(starter, error);
  process_metadata.starting_thread = 0;
  if (!opened) return false;

  install_signal_handlers();
  LiveRecording& recording = *made.release();
  activate(recording);
  // Another thread may have set metadata before the session became active.
  publish_description(recording);
  recording_started(recording.writer.has_thread());
  return true;
}

bool start_is_due() { return runtime_state() == RuntimeState::undecided || runtime_state() == RuntimeState::inherited; }
bool is_left_off() { return runtime_state() == RuntimeState::undecided && !Settings::wanted_by_environment(); }

void start_if_due() {
  prepare_process();
  const TimedLock held(control_lock());
  if (!start_is_due()) return;

  Message error;
  const bool has_settings = runtime_state() == RuntimeState::inherited || read_settings({}, true, error);
  if (has_settings && !last_settings->trace.empty() && open_recording(LiveRecording::Starter::first_event, error))
    return;
  if (last_settings == nullptr || !last_settings->trace.empty()) warn(Message::of(error, "; nothing is recorded"));
  switch_off();
}

}  // namespace

ActiveSession find_recording(bool may_start) {
  if (may_start && is_left_off()) {
    if (const TimedLock held(control_lock()); runtime_state() == RuntimeState::undecided) switch_off();
  }
  if (may_start && start_is_due()) on_large_stack([] { start_if_due(); });
  ActiveSession active = retain_active_session();
  // A thread that cached the current epoch would not come here again, and so would never start the recording.
  if (active.session == nullptr) active.epoch = 0;
  return active;
}

bool start_recording(const tacho_options& options, Message& error) {
  prepare_process();
  const TimedLock held(control_lock());
  if (Session* session = active_session()) {
    error.assign("a recording to ", Quoted{LiveRecording::of(*session).output().path()},
                 " is under way; stop it first");
    return false;
  }
  // The inherited settings are about to be replaced.
  if (runtime_state() == RuntimeState::inherited) switch_off();
  if (!read_settings(options, false, error)) return false;
  error.assign("no path was given, and TACHO_TRACE has none");
  return !last_settings->trace.empty() && open_recording(LiveRecording::Starter::function, error);
}

void stop_recording(std::string_view detail, const SignalsBlocked& blocked) {
  const TimedLock held(control_lock(), 4 * kStopTimeout);
  // A child of vfork() shares this memory, but the recording is not its own.
  if (!held || (runtime_state() == RuntimeState::recording && !has_recorded_here())) return;
  Session* session = active_session();
  // At exit, stay on if nothing has recorded yet, since a later destructor may record the first event.
  if (session != nullptr || !detail.empty()) switch_off();
  if (session == nullptr) return;

  LiveRecording& recording = LiveRecording::of(*session);
  const bool crashed = detail.empty() && recording.crash.is_in_handler(blocked);
  const bool visits_ended = recording.close(kStopTimeout);
  const bool finished = recording.finish({crashed ? "signal" : "exit", {}, detail}, kStopTimeout);
  remove_signal_handlers();
  ThreadEvents::close_all();
  WaitingTimeReader::close_all();
  if (!finished)
    return warn(
        Message::of("gave up waiting for ", Quoted{recording.output().path()}, "; tacho recover may finish it"));
  if (!recording.complaint().empty()) warn(recording.complaint());
  recording.join();
  if (!visits_ended) return;
  recording.release_memory();
  recording.release();
}

void do_writer_work(Session& session) {
  on_large_stack([&] {
    if (LiveRecording::of(session).work_here()) recording_started(true);
  });
}

void recover_buffers_of_children() {
  if (is_left_off()) return;
  on_large_stack([] {
    const Path folder = last_settings != nullptr ? last_settings->absolute(last_settings->buffer_dir)
                                                 : Settings::buffer_dir_in_environment(first_directory);
    recover_dead_buffers(folder, [] {});
  });
}

void note_working_directory() { first_directory = working_directory(); }

void end_thread() {
  EntryGuard guard;
  if (guard.lane()->thread == nullptr) return;
  ThreadState& thread = *std::exchange(guard.lane(), &ended_lane)->thread;
  if (const Session::Visit session(thread.session); session) {
    if (!thread.continues && session->collectors.thread_ending()) session->writer.hurry();
    if (thread.stream.is_open()) session->buffer().stream(thread.stream.slot())->set_name(own_name());
    thread.end_stream();
    session->notify_writer();
  }
  destroy_thread_state(thread);
}

}  // namespace tacho
