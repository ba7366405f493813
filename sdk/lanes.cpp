#include <algorithm>

#include "sdk/session.hpp"
#include "sdk/thread_state.hpp"

namespace tacho {

constinit Lane fresh_lane{}, ended_lane{}, inside_lane{};
#ifdef TACHO_TLS_BY_HAND
extern "C" {
// The linker sorts by name, and the template ends at .tls$ZZZ.
__attribute__((section(".tls$TACHO"), used)) Lane* tacho_current_lane = &fresh_lane;
}
#else
constinit thread_local Lane* current_lane = &fresh_lane;
#endif

void ThreadState::write(std::span<const Word> words, int scopes) const {
  const Block::State state = block_state();
  std::ranges::copy(words, lane->block->words() + state.used());
  lane->block->state.store(state.after(words.size(), scopes).bits, std::memory_order_release);
}

void ThreadState::change_lane(Unit pinned) {
  Lane& old = *lane;
  // A lane that is still stolen after all the others have been is one whose handler never returned.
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
  if (stolen.pinned != 0 && session_is_open) release_block(session->buffer(), session->pool, stolen.pinned);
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
  told_of_unmatched_end = false;
  lost = 0;
  starved_until = 0;
}

void ThreadState::stop_counting() {
  if (counted != nullptr) counted->reset();
  tried_counting = false;
}

void ThreadState::end_stream() {
  if (!stream.is_open()) return;
  // The time of the last record will do if the thread is long gone.
  if (tid == current_tid())
    write(std::array{record_head(kRebase), count(session->timeline.read(lane->last_agreement()).tick)});
  if (lost != 0) write(std::array{record_head(session->own_sites.lost), lost});
  write(std::array{record_head(session->own_sites.stream_end)});
  stream.close(session->streams);
  lane->block = nullptr;
  for (Lane& any : lanes) release_lane(any, true);
}

}  // namespace tacho
