#include "sdk/forks.hpp"

#include <algorithm>
#include <atomic>
#include <new>

#include "collectors/counters/thread_counters.hpp"
#include "platform/process.hpp"
#include "sdk/process_life.hpp"
#include "sdk/runtime.hpp"
#include "sdk/session.hpp"
#include "sdk/thread_state.hpp"

namespace tacho {
namespace {

// What a child needs to know, and could not find out.
struct AtFork {
  SharedDescriptor descriptor{};
  ThreadState* interrupted = nullptr;
  Session* session = nullptr;
  std::span<std::uint8_t> buffer;
};

constinit AtFork at_fork;                              // belongs to the thread that holds the runtime
constinit std::atomic<std::uint32_t> forking_pid = 0;  // 0 but during a fork; publishes nothing
// The process that this memory belongs to. It reads as 0 in a forked child, and as the parent in a child of vfork().
constinit std::atomic<std::atomic<std::uint32_t>*> memory_owner = nullptr;

// A fork in a signal handler returns to the write that it interrupted, which needs somewhere to land.
void catch_interrupted_write(const AtFork& fork) {
  replace_with_zeroes(fork.buffer);
  replace_with_zeroes({reinterpret_cast<std::uint8_t*>(fork.session), round_up(sizeof(Session), page_size())});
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
  // Before the first recording there is no mapping to tell by.
  const std::uint32_t parent = forking_pid;
  return parent != 0 && parent != current_pid();
}

}  // namespace

void before_fork() {
  const SignalsBlocked blocked;
  const std::optional<SharedDescriptor> descriptor = hold_runtime_for_fork();
  if (!descriptor) return;
  forking_pid = current_pid();
  at_fork.descriptor = *descriptor;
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
  if (!holds_runtime_for_fork()) return;
  forking_pid = 0;
  at_fork = {};
  release_runtime_after_fork();
}

void after_fork_in_child() {
  const SignalsBlocked blocked;
  // One of the program's own fork handlers has recorded already, and so noticed the fork.
  if (memory_owner != nullptr && *memory_owner != 0 && has_recorded_here()) return;

  const AtFork fork = std::exchange(at_fork, {});
  forking_pid = 0;
  fork.descriptor.close_if_still_ours();
  if (fork.interrupted != nullptr) catch_interrupted_write(fork);
  if (memory_owner != nullptr) *memory_owner = current_pid();
  forget_thread_states();
  ThreadEvents::close_all_in_forked_child();
  WaitingTimeReader::close_all();
  if (current_lane != &inside_lane) current_lane = &fresh_lane;
  reset_runtime_in_child();
}

bool watch_for_raw_forks() {
  if (memory_owner == nullptr) {
    Mapping page = Mapping::anonymous(1, Mapping::Children::get_zeroes);
    if (!page) return false;
    memory_owner = new (page.release().data()) std::atomic<std::uint32_t>(current_pid());
  }
  return true;
}

bool is_child_of_vfork() { return memory_owner != nullptr && *memory_owner != current_pid(); }

void notice_fork(Lane*& lane) {
  if (!is_unnoticed_child()) return;
  after_fork_in_child();
  lane = &fresh_lane;
}

}  // namespace tacho
