// States are allocated in slabs and reused, so that new threads need no mmap() and do not exhaust the mapping limit.
#include "sdk/session/thread_state.hpp"

#include "collectors/common/tasks.hpp"
#include "platform/signal_stack.hpp"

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

  const std::span<std::uint8_t> stacks = map_signal_stacks(slab->states.size()).release();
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

void ThreadState::write(std::span<const Word> words, int scopes) const {
  const Block::State state = block_state();
  std::ranges::copy(words, lane->block->words() + state.used());
  lane->block->state.store(state.after(words.size(), scopes).bits, std::memory_order_release);
}

void ThreadState::change_lane(Unit pinned) {
  Lane& old = *lane;
  // If every other lane is stolen too, reuse the next one: its signal handler must have jumped out and not returned.
  const auto after = [this](const Lane* from) {
    return &lanes[static_cast<std::size_t>(from - lanes.data() + 1) % lanes.size()];
  };
  Lane* next = after(&old);
  while (next != &old && next->stolen) next = after(next);
  if (next == &old) release_lane(*(next = after(&old)), true);

  *next = old;
  next->busy = false;
  old.gate = old.fast_gate = 0;
  old.stolen = old.busy;
  old.pinned = pinned;
  if (!old.busy) old.window = 0;
  lane = next;
}

void ThreadState::release_lane(Lane& stolen, bool session_is_open) {
  if (stolen.pinned != 0 && session_is_open) session->pool.release_block(stolen.pinned);
  stolen.pinned = 0;
  stolen.window = 0;
  stolen.stolen = stolen.busy = false;
}

void ThreadState::join(Session* next) {
  // A write that was interrupted may yet land in the old buffer, whose addresses must then stay.
  const bool interrupted = lane->busy || (counted != nullptr && counted->is_reading()) ||
                           std::ranges::any_of(lanes, [](const Lane& any) { return any.pinned != 0; });
  for (Lane& any : lanes) any.pinned = 0;
  change_lane(0);
  if (session != nullptr && !interrupted) session->release();

  session = next;
  *lane = {};
  lane->thread = this;
  lane->levels = &hidden;
  stream = {};
  meter.stop();
  meter.restart();
  hidden.clear();
  stop_counting();
  fibers.depth = 0;
  noted_unmatched_end = false;
  lost = 0;
  pool_full_until = 0;
}

void ThreadState::stop_counting() {
  if (counted != nullptr) counted->reset();
  tried_counting = false;
}

void ThreadState::end_stream() {
  if (!stream.is_open()) return;
  // For a thread that has exited, the end of the stream keeps the time of the last base.
  if (tid == current_tid())
    write(std::array{record_head(kRebase), count(session->timeline.read(lane->last_agreement()).tick)});
  if (lost != 0) write(std::array{record_head(session->own_sites.lost), lost});
  write(std::array{record_head(session->own_sites.stream_end)});
  stream.close(session->streams);
  lane->block = nullptr;
  for (Lane& any : lanes) release_lane(any, true);
}

ThreadState* create_thread_state() {
  ThreadState* thread = nullptr;
  {
    const TimedLock held(mutex);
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
  if (const TimedLock held(mutex); held) free_state(thread);
}

void reap_dead_threads(Session& session) {
  for (Slab* slab = slabs; slab != nullptr; slab = slab->next) {
    for (ThreadState& thread : slab->states) {
      const std::uint32_t tid = thread.tid;
      if (tid == 0 || !has_ended(tid)) continue;
      const TimedLock held(mutex, 0);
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
