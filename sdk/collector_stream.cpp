#include "sdk/collector_stream.hpp"

#include <algorithm>

namespace tacho {

std::size_t CollectorStream::open_batch(std::size_t wanted) {
  constexpr std::size_t kEventWords = kTimedWords + 2 + words_for(kMaxName) + kMaxValues;
  const std::size_t least = std::min<std::size_t>(wanted, 9) * kEventWords;
  const auto room = [&] { return Block::capacity(block().units) - Block::State{block().state}.used(); };

  if (const Unit full = stream_.block(); room() < least) {
    // This thread is the writer, so no one else is going to make room. The reserve is its last resort.
    while (!stream_.next_block(context_, least, Pool::Need::ordinary)) {
      if (host_.chunk_done() && context_.compressor.compress_sealed()) continue;
      if (stream_.next_block(context_, least, Pool::Need::urgent)) break;
      return 0;
    }
    release_block(context_.buffer, context_.pool, full);
  }
  to_ = block().words() + Block::State{block().state}.used();
  return std::min(wanted, room() / kEventWords);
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

void CollectorStream::close_batch(bool news) {
  block().state.store(static_cast<std::uint64_t>(to_ - block().words()), std::memory_order_release);
  news_ |= news;
}

}  // namespace tacho
