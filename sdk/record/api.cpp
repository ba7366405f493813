// The public functions that control a recording.
#include <tacho/tacho.h>

#include <algorithm>

#include "platform/large_stack.hpp"
#include "sdk/process/lifecycle.hpp"
#include "sdk/record/slow_path.hpp"
#include "sdk/session/description.hpp"
#include "sdk/settings/metadata.hpp"
#include "sdk/write/live_recording.hpp"

using namespace tacho;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

namespace {

// Calls `act(Session&)` inside a Session::Visit, and returns its result; false if nothing records.
template <class Act>
bool with_session(const Act& act) {
  if (current_epoch() == 0) return false;
  const EntryGuard guard;
  bool result = false;
  if (!guard.nested())
    visit_and_release(retain_active_session().session, [&](Session& session) { result = act(session); });
  return result;
}

void pause_or_resume(bool paused) {
  const EntryGuard guard;
  if (!guard.nested()) set_paused(paused);
}

}  // namespace

bool tacho_detail_start(const tacho_options* options, std::size_t size, tacho_error* error) noexcept {
  // A program that was built with an older header has fewer options.
  tacho_options known;
  if (options != nullptr) std::memcpy(static_cast<void*>(&known), options, std::min(size, sizeof known));
  const EntryGuard guard;
  Message reason = Message::of("start() was called from inside Tacho");
  bool started = false;
  if (!guard.nested()) on_large_stack([&] { started = start_recording(known, reason); });
  if (started) reason.assign();
  if (error != nullptr) {
    error->message[reason.view().copy(error->message, sizeof error->message - 1)] = '\0';
  } else if (!started) {
    warn(reason);
  }
  return started;
}

bool tacho_start(const char* path) noexcept {
  const tacho_options options{.path = path};
  return tacho_start_with(&options, nullptr);
}

void tacho_stop() noexcept {
  const EntryGuard guard;
  if (!guard.nested()) stop_recording("stop", guard.blocked());
}

bool tacho_flush() noexcept {
  return with_session([](Session& session) { return LiveRecording::of(session).flush(); });
}

std::int64_t tacho_now() noexcept { return monotonic_now(); }

void tacho_pause() noexcept { pause_or_resume(true); }
void tacho_resume() noexcept { pause_or_resume(false); }

bool tacho_snapshot(const char* path) noexcept {
  return path != nullptr && with_session([path](Session& session) {
           // The flush collects the context switches up to this instant.
           LiveRecording::of(session).flush();
           Message error;
           bool saved = false;
           on_large_stack([&] { saved = save_snapshot(session, Path::of(path), "", error); });
           if (!saved) warn(error);
           return saved;
         });
}

void tacho_trigger(const char* reason) noexcept {
  with_session([reason](Session& session) {
    session.triggers.schedule().fire(text_or_empty(reason), monotonic_now());
    return true;
  });
}

void tacho_detail_set_thread_name(tacho_text name) noexcept {
  {
    const EntryGuard guard;
    if (guard.nested()) return;
    set_own_given_name(text_or_empty(name));
  }
  if (current_epoch() == 0) return;
  if (SlowPath slow(SlowPath::Start::never); slow) {
    slow.thread().name_is_pending = true;
    slow.make_room(0, Effect::none);
  }
}

void tacho_detail_set_metadata(tacho_text key, tacho_text value) noexcept {
  const EntryGuard guard;
  if (guard.nested()) return;
  watch_forks();
  bool changed = false;
  process_metadata.with_lock(
      [&] { changed = process_metadata.from_program.set(text_or_empty(key), text_or_empty(value)); });
  if (changed) visit_and_release(retain_active_session().session, publish_description);
}

void tacho_set_thread_name(const char* name) noexcept { tacho_detail_set_thread_name(tacho_dynamic(name)); }

void tacho_set_metadata(const char* key, const char* value) noexcept {
  tacho_detail_set_metadata(tacho_dynamic(key), tacho_dynamic(value));
}
