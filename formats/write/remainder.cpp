#include "formats/write/remainder.hpp"

#include <algorithm>
#include <cerrno>

#include "formats/write/segment_encoder.hpp"

namespace tacho {
namespace {

constexpr std::size_t kFirstPendingBytes = 256 << 10;

}  // namespace

// The memory grows on demand, since a process may have no address space to spare. At exit, little is needed.
bool Remainder::add_pending(Bytes bytes) {
  const std::size_t used = kMaxAboutBytes + pending_.size();
  if (used + bytes.size() > memory_.size()) {
    Mapping larger = Mapping::anonymous(used + pending_.size() + bytes.size());
    if (!larger) return false;
    std::ranges::copy(pending_, larger.data() + kMaxAboutBytes);
    memory_ = std::move(larger);
  }
  std::ranges::copy(bytes, memory_.data() + used);
  pending_ = memory_.bytes().subspan(kMaxAboutBytes, pending_.size() + bytes.size());
  return true;
}

bool Remainder::capture() {
  const BufferLayout& layout = buffer_.layout();
  const std::size_t sites = std::min<std::size_t>(buffer_.header().sites_size, BufferLayout::kSitesBytes);
  pending_ = {};
  memory_ = Mapping::anonymous(kMaxAboutBytes + kFirstPendingBytes);
  const auto encoder = Mapped<ChunkEncoder>::make(buffer_);
  if (!memory_ || !encoder || !encoder->usable()) return false;

  captured_tail_ = history_.tail();
  overtaken_ = false;
  end_ = history_.end();
  pending_chunks_ = pending_events_ = 0;
  bool has_memory = true;
  const auto next_chunk = [&] {
    std::optional<Chunk> chunk = encoder->empty() ? std::nullopt : encoder->finish_chunk();
    if (chunk) {
      chunk->header.sequence = end_.chunks + pending_chunks_++;
      pending_events_ += chunk->header.events;
      has_memory = has_memory && add_pending(chunk->header.encode()) && add_pending(chunk->payload);
    }
    encoder->start_chunk();
  };

  // In a damaged buffer, many streams may share blocks. These bounds stop that: an intact pool never reaches them.
  const auto may_continue = [&] {
    return buffer_.header().chunks == end_.chunks && pending_events_ <= layout.units * kUnitBytes / sizeof(Word) &&
           pending_.size() < 2 * (layout.units * kUnitBytes + sites) + kMaxChunkBytes / 2 && has_memory;
  };

  encoder->start_chunk();
  for (Unit stream = buffer_.stream_after(0); stream != 0 && may_continue(); stream = buffer_.stream_after(stream)) {
    if (!encoder->cursor().load(buffer_, stream, end_.chunks)) continue;
    if (encoder->full()) next_chunk();
    while (!SegmentEncoder::add_stream(*encoder, ChunkEncoder::Reach::all_threads) && may_continue()) next_chunk();
  }
  next_chunk();
  errno = has_memory ? EAGAIN : ENOMEM;
  return has_memory && buffer_.header().chunks == end_.chunks;
}

bool Remainder::capture_from_outside() {
  constexpr int kTriesWithoutHold = 3;
  constexpr int kTries = 50;
  bool captured = false;
  for (int i = 0; i < kTries && !captured; ++i) {
    if (i >= kTriesWithoutHold) buffer_.header().hold = 1;
    captured = capture();
    if (i >= kTriesWithoutHold) buffer_.header().hold = 0;
  }
  return captured;
}

Remainder::Copied Remainder::copy_history(std::uint64_t from, ByteSink& sink) const {
  // The first piece is small, so that the copy gets ahead of a recorder that is overwriting the oldest chunks.
  for (std::uint64_t most = 16 << 10; from < end_.head; most *= 2) {
    const std::uint64_t size = std::min({end_.head - from, most, history_.capacity()});
    for (const Bytes piece : history_.at(from, size)) {
      if (!sink.append(piece)) return Copied::failed;
    }
    if (history_.tail() > from) return Copied::overwritten;
    from += size;
  }
  return Copied::all;
}

bool Remainder::append_about(const AboutFile& file, ByteSink& sink) const {
  return sink.append(make_about_chunk(buffer_, file, memory_.bytes().first(kMaxAboutBytes)));
}

bool Remainder::finish(const FileProgress& file, const Ending& ending, ByteSink& sink) {
  const bool file_has_events = file.first_sequence != file.next_sequence;
  const std::uint64_t size = sink.size();
  AboutFile about{
      .first_sequence = file.first_sequence, .next_sequence = end_.chunks + pending_chunks_, .ending = ending};

  // Each time that the recorder overwrites what is being copied, leave out more of the oldest chunks.
  for (std::uint64_t margin = 0;; margin = std::max(2 * margin, history_.capacity() / 64)) {
    const std::uint64_t tail = history_.tail();
    if (end_.head - std::min(tail, end_.head) > history_.capacity() || (file_has_events && tail > file.history)) {
      errno = ENODATA;
      return false;
    }
    const std::uint64_t cap = buffer_.layout().max_trace_bytes;
    const std::uint64_t room = cap - std::min<std::uint64_t>(cap, 2 * size + pending_.size() + cap / 16);
    const std::uint64_t earliest = std::max(tail + margin, cap == 0 ? 0 : end_.head - std::min(room, end_.head));
    std::uint64_t from = std::max(file.history, tail);
    if (!file_has_events) {
      about.first_sequence = end_.chunks;
      for (std::optional<ChunkHeader> oldest; from < end_.head;) {
        oldest = history_.header_at(from);
        if (oldest && from >= earliest) {
          about.first_sequence = oldest->sequence;
          break;
        }
        if (!oldest && history_.tail() > from) break;
        from = oldest ? from + oldest->chunk_size() : end_.head;
      }
    }
    overtaken_ = from >= end_.head && tail != captured_tail_ && (margin != 0 || tail >= end_.head);
    if (overtaken_) {
      errno = EAGAIN;
      return false;
    }
    const Copied copied = copy_history(from, sink);
    if (copied == Copied::failed) return false;
    if (copied == Copied::all) return sink.append(pending_) && append_about(about, sink);
    sink.rewind(size);
  }
}

bool Remainder::write_trace(const Ending& ending, ByteSink& sink) {
  // A trace also starts with an about chunk, in case the last one is damaged.
  const std::optional<ChunkHeader> oldest = history_.header_at(history_.tail());
  const std::uint64_t first = oldest ? oldest->sequence : end_.chunks;
  return sink.append(FileHeader{.recording = buffer_.header().recording}.encode()) &&
         append_about({.first_sequence = first, .next_sequence = first}, sink) && finish({}, ending, sink);
}

std::uint64_t Remainder::events_after(const FileProgress& file) const {
  std::uint64_t events = pending_events_;
  for (std::uint64_t at = std::max(file.history, history_.tail());
       at < end_.head && at - history_.tail() < history_.capacity();) {
    const std::optional<ChunkHeader> header = history_.header_at(at);
    if (!header) break;
    events += header->events;
    at += header->chunk_size();
  }
  return events;
}

}  // namespace tacho
