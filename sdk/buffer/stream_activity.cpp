#include "sdk/buffer/stream_activity.hpp"

#include <algorithm>

#include "formats/buffer/history.hpp"

namespace tacho {
namespace {

// The open block at the end of a stream's chain; null if the stream has ended.
const Block* open_block_after(const Buffer& buffer, const Block* block) {
  for (Unit next = 0; block != nullptr && (next = block->next.load(std::memory_order_acquire)) != 0;)
    block = next == Block::kLast ? nullptr : buffer.block(next);
  return block;
}

}  // namespace

void StreamActivity::find_streams() {
  const Buffer& buffer = streams_.buffer;
  chunks_ = buffer.header().chunks;
  next_id_ = streams_.next_id;
  count_ = open_streams_ = 0;
  for (Unit unit = buffer.stream_after(0); unit != 0; unit = buffer.stream_after(unit)) {
    const StreamSlot& slot = *buffer.stream(unit);
    const Unit first = slot.first_block(chunks_);
    const Block* block = open_block_after(buffer, buffer.block(first));
    if (block == nullptr) continue;
    ++open_streams_;
    if (slot.tid == 0 || count_ == threads_.size()) continue;
    blocks_[count_] = block;
    threads_[count_++].tid = slot.tid;
  }
}

bool StreamActivity::read(std::span<const ThreadActivity>& threads) {
  // Blocks and slots are freed only by a commit.
  const TimedLock held(streams_.compressor.commit_lock(), 0);
  if (!held) return false;
  const Buffer& buffer = streams_.buffer;
  if (chunks_ != buffer.header().chunks || next_id_ != streams_.next_id || open_streams_ != streams_.streams) {
    find_streams();
  }

  for (std::size_t i = 0; i < count_; ++i) {
    if (const Block* open = open_block_after(buffer, blocks_[i])) blocks_[i] = open;
    threads_[i].last_event = blocks_[i]->last_event.load(std::memory_order_relaxed);
    threads_[i].in_scope = Block::State{blocks_[i]->state.load(std::memory_order_relaxed)}.depth() != 0;
  }
  threads = std::span(threads_).first(count_);
  return true;
}

Nanos StreamActivity::last_announcement(Nanos now) {
  State expected = State::announced;
  if (state_.compare_exchange_strong(expected, State::seen_by_writer)) announced_at_ = now;
  return announced_at_;
}

bool StreamActivity::wake_at_next_announcement() {
  State expected = State::seen_by_writer;
  return state_.compare_exchange_strong(expected, State::writer_asleep) || expected == State::writer_asleep;
}

// Each term only grows, so the sum changes with any of them.
std::uint64_t StreamActivity::generation() const {
  const History history(streams_.buffer);
  return history.end().head / (history.kept_bytes() / 4) + streams_.buffer.header().file.load().first_sequence +
         pauses_;
}

bool StreamActivity::is_paused() const { return streams_.buffer.header().paused != 0; }

}  // namespace tacho
