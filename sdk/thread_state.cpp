// States come in slabs and are used again, so that a new thread costs no mapping and threads do not use up the
// process's.
#include "sdk/thread_state.hpp"

#include "collectors/common/tasks.hpp"
#include "sdk/session.hpp"
#include "sdk/signal_stack.hpp"

namespace tacho {
namespace {

struct Slab {
  Slab* next;
  std::array<ThreadState, 16> states;
};

constinit Mutex mutex;                         // taken after the writer's, and before the pool's
constinit std::atomic<Slab*> slabs = nullptr;  // publishes each slab's `next`
constinit ThreadState* free_states = nullptr;
constinit std::span<ThreadState> unused_states;  // of the newest slab
constinit std::span<std::uint8_t> unused_stacks;

bool add_slab() {
  Mapping memory = Mapping::anonymous(sizeof(Slab), Mapping::Children::get_zeroes);
  if (!memory) return false;
  auto* slab = reinterpret_cast<Slab*>(memory.release().data());

  // A child that was forked in a handler is still on its stack.
  const auto stacks =
      Mapping::anonymous(page_size() + slab->states.size() * kSignalStackBytes, Mapping::Children::get_copy).release();
  if (!stacks.empty()) forbid_access(stacks.first(page_size()));
  slab->next = slabs;
  slabs = slab;
  unused_states = slab->states;
  unused_stacks = stacks.subspan(stacks.empty() ? 0 : page_size());
  return true;
}

void free_state(ThreadState& thread) {
  thread.stop_counting();
  thread.tid = 0;
  if (thread.session != nullptr) std::exchange(thread.session, nullptr)->release();
  thread.next_free = std::exchange(free_states, &thread);
}

}  // namespace

ThreadState* create_thread_state() {
  ThreadState* thread = nullptr;
  {
    const Holding held(mutex);
    if (!held || (free_states == nullptr && unused_states.empty() && !add_slab())) return nullptr;
    if (free_states != nullptr) {
      thread = std::exchange(free_states, free_states->next_free);
    } else {
      thread = std::exchange(unused_states, unused_states.subspan(1)).data();
      const std::size_t stack_size = std::min(kSignalStackBytes, unused_stacks.size());
      thread->signal_stack = std::exchange(unused_stacks, unused_stacks.subspan(stack_size)).first(stack_size);
    }
    thread->lanes = {};
    thread->lane = thread->lanes.data();
    thread->epoch = 0;
    thread->join(nullptr);
    thread->tid = current_tid();
  }
  install_signal_stack(thread->signal_stack);
  return thread;
}

void destroy_thread_state(ThreadState& thread) {
  thread.meter.stop();
  if (!remove_signal_stack(thread.signal_stack)) thread.signal_stack = {};
  if (const Holding held(mutex); held) free_state(thread);
}

void reap_dead_threads(Session& session) {
  for (Slab* slab = slabs; slab != nullptr; slab = slab->next) {
    for (ThreadState& thread : slab->states) {
      const std::uint32_t tid = thread.tid;
      if (tid == 0 || !has_ended(tid)) continue;
      const Holding held(mutex, 0);
      if (!held || thread.tid != tid) continue;
      if (thread.session == &session) thread.end_stream();
      if (thread.counted != nullptr) thread.counted->abandon_events();
      free_state(thread);
    }
  }
}

void forget_thread_states() {
  new (&mutex) Mutex;
  slabs = nullptr;
  free_states = nullptr;
  unused_states = {};
}

}  // namespace tacho
