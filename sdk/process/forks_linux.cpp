#include "sdk/process/forks.hpp"

#include <algorithm>
#include <atomic>
#include <new>

#include "collectors/counters/thread_counters.hpp"
#include "platform/process.hpp"
#include "sdk/process/memory_owner.hpp"
#include "sdk/process/signal_actions.hpp"
#include "sdk/session/runtime.hpp"
#include "sdk/session/thread_state.hpp"
#include "sdk/settings/metadata.hpp"
#include "sdk/write/live_recording.hpp"

namespace tacho {
namespace {

// What a child needs to know about its parent's session, whose memory it does not inherit.
struct AtFork {
  SharedDescriptor descriptor{};
  ThreadState* interrupted = nullptr;
  Session* session = nullptr;
  std::span<std::uint8_t> buffer;
};

constinit AtFork at_fork;                              // belongs to the thread that holds the metadata's lock
constinit std::atomic<std::uint32_t> forking_pid = 0;  // 0 except during a fork; publishes nothing

// After a fork in a signal handler, the child returns to the record that the handler interrupted. Zeroed memory takes
// the place of the session, so that the write does no harm.
void absorb_interrupted_write(const AtFork& fork) {
  replace_with_zeroes(fork.buffer);
  replace_with_zeroes({reinterpret_cast<std::uint8_t*>(fork.session), round_up(sizeof(LiveRecording), page_size())});
  ThreadState& thread = *fork.interrupted;
  thread.session = fork.session;
  thread.lane = thread.lanes.data();
  for (Lane& lane : thread.lanes) {
    lane.block = reinterpret_cast<Block*>(fork.buffer.data());
    lane.levels = &thread.hidden;
    lane.thread = &thread;
  }
}

bool is_unnoticed_child() {
  if (const std::atomic<std::uint32_t>* owner = memory_owner) return *owner == 0;
  // Before the first recording, only the fork handlers can tell.
  const std::uint32_t parent = forking_pid;
  return parent != 0 && parent != current_pid();
}

}  // namespace

void before_fork() {
  const SignalsBlocked blocked;
  if (!process_metadata.mutex.try_lock_for(Mutex::kDefaultTimeout)) return;
  process_metadata.forking_thread = current_tid();
  forking_pid = current_pid();
  if (Session* session = retain_active_session(kHandlerLockTimeout).session) {
    at_fork.descriptor = LiveRecording::of(*session).output().shared_descriptor();
    session->release();
  }
  ThreadState* thread = current_lane->thread;
  // A counted scope also uses the thread's state while its lane is not busy.
  if (thread != nullptr && thread->session != nullptr &&
      (std::ranges::any_of(thread->lanes, &Lane::busy) || (thread->counted != nullptr && in_signal_handler()))) {
    at_fork.interrupted = thread;
    at_fork.session = thread->session;
    at_fork.buffer = thread->session->buffer().memory();
  }
}

void after_fork_in_parent() {
  const SignalsBlocked blocked;
  if (process_metadata.forking_thread != current_tid()) return;
  forking_pid = 0;
  at_fork = {};
  process_metadata.forking_thread = 0;
  process_metadata.mutex.unlock();
}

void after_fork_in_child() {
  const SignalsBlocked blocked;
  // One of the program's own fork handlers has recorded already, and so noticed the fork.
  if (memory_owner != nullptr && *memory_owner != 0 && has_recorded_here()) return;

  const AtFork fork = std::exchange(at_fork, {});
  forking_pid = 0;
  fork.descriptor.close_if_still_ours();
  if (fork.interrupted != nullptr) absorb_interrupted_write(fork);
  if (memory_owner != nullptr) *memory_owner = current_pid();
  forget_thread_states();
  ThreadEvents::close_all_in_forked_child();
  WaitingTimeReader::close_all();
  if (current_lane != &inside_lane) current_lane = &fresh_lane;
  new (&process_metadata.mutex) Mutex;
  process_metadata.forking_thread = 0;
  if (reset_runtime_in_child()) unwatch_signals();
}

bool notice_fork() {
  if (!is_unnoticed_child()) return false;
  const ErrnoKept kept;
  after_fork_in_child();
  return true;
}

}  // namespace tacho
