#include "sdk/buffer/collector_stream.hpp"

#include <algorithm>

namespace tacho {

std::size_t CollectorStream::make_room(std::size_t least) {
  const auto room = [&] { return Block::capacity(block().units) - Block::State{block().state}.used(); };

  if (const Unit full = stream_.block(); room() < least || site_bytes_ > context_.buffer.layout().max_event_bytes) {
    // This thread is the writer, so it must make room itself. If it cannot, it takes a block from the pool's reserve.
    for (Timeout waiting(100 * kMillisecond); !stream_.next_block(context_, least, Pool::Need::ordinary);) {
      if (consumer_->drain_history() && context_.compressor.compress_sealed()) continue;
      if (stream_.next_block(context_, least, Pool::Need::urgent)) break;
      // An assisting thread may be about to free the sealed blocks, so wait for it.
      if (!context_.compressor.has_sealed_blocks() || !context_.compressor.history_has_room() || waiting.expired())
        return 0;
      sleep_for(100 * kMicrosecond);
    }
    context_.pool.release_block(full);
    if (std::exchange(site_bytes_, 0) != 0) sites_in_block_.fill(0);
  }
  to_ = block().words() + Block::State{block().state}.used();
  return room();
}

std::size_t CollectorStream::open_batch(std::size_t wanted) {
  constexpr std::size_t kEventWords = kTimedWords + 2 + words_for(kMaxName) + kMaxValues;
  constexpr std::size_t kSmallestBatch = 9;  // a block with room for fewer events is sealed
  return std::min(wanted, make_room(std::min(wanted, kSmallestBatch) * kEventWords) / kEventWords);
}

void CollectorStream::set_paused(bool paused, Nanos time) {
  if (paused == (pause_change_count_ % 2 == 1)) return;
  pause_changes_[pause_change_count_ % pause_changes_.size()] = time;
  ++pause_change_count_;
}

bool CollectorStream::was_paused(Nanos time) const {
  const std::size_t count = pause_change_count_;
  std::size_t before = count;
  while (before > 0 && count - before < pause_changes_.size() &&
         pause_changes_[(before - 1) % pause_changes_.size()] > time)
    --before;
  return before % 2 == 1;
}

bool CollectorStream::write(const Record& record) {
  const std::size_t words = record.words();
  if (record.site == 0 || words * sizeof(Word) > context_.buffer.layout().max_event_bytes || make_room(words) == 0)
    return false;
  if (std::exchange(sites_in_block_[record.site % sites_in_block_.size()], record.site) != record.site) {
    site_bytes_ += context_.buffer.site(record.site).size();
  }
  add_head(record.site, record.time);
  to_ = record.write_fields(to_);
  close_batch(true);
  return true;
}

void CollectorStream::add_record(const Record& record) {
  if (was_paused(record.time) || write(record)) return;
  ++lost_;
  ++context_.buffer.header().lost;
}

void CollectorStream::add_lost(Nanos time, std::uint64_t count) {
  if (was_paused(time) && pause_change_count_ % 2 == 1) return;
  lost_ += count;
  context_.buffer.header().lost += count;
  write({site(kLostSite), time, {count}});
}

void CollectorStream::add_head(SiteId site, Nanos time) {
  if (base_ < 0 || static_cast<std::uint64_t>(time - base_) >> 32 != 0) {
    base_ = time;
    *to_++ = record_head(kRebase);
    *to_++ = static_cast<Word>(time);
  }
  *to_++ = record_head(site, static_cast<std::uint64_t>(time - base_));
}

void CollectorStream::add(SiteId site, Nanos time, std::initializer_list<Word> values) {
  if (site == 0) return;
  add_head(site, time);
  to_ = std::ranges::copy(values, to_).out;
}

void CollectorStream::add_named(SiteId site, Nanos time, std::string_view name, std::initializer_list<Word> values) {
  if (site == 0) return;
  add_head(site, time);
  to_ = std::ranges::copy(values, RecordText{name.substr(0, kMaxName)}.write(to_)).out;
}

void CollectorStream::close_batch(bool has_changes) {
  block().state.store(static_cast<std::uint64_t>(to_ - block().words()), std::memory_order_release);
  has_changes_ |= has_changes;
}

}  // namespace tacho
