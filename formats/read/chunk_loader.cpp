#include "formats/read/chunk_loader.hpp"

#include "formats/read/scratch.hpp"

namespace tacho {
namespace {

// With this many chunks ahead for each thread, none has to wait for work.
constexpr std::size_t kChunksPerThread = 2;

// These take a few hundred megabytes when they are decoded.
constexpr std::uint64_t kMostEventsAhead = 16'000'000;

}  // namespace

// Decoded chunks are used again, because fresh memory would cost more in page faults than the decoding does.
struct ChunkLoader::Spares {
  std::mutex mutex;
  std::vector<std::unique_ptr<DecodedChunk>> chunks;
};

ChunkLoader::ChunkLoader(Trace& trace, std::vector<PlannedChunk> plan)
    : trace_(trace),
      plan_(std::move_iterator(plan.begin()), std::move_iterator(plan.end())),
      spares_(std::make_shared<Spares>()) {}

ChunkLoader::~ChunkLoader() {
  for (const Decoding& decoding : ahead_) trace_.pool().wait(decoding.done);
}

void ChunkLoader::decode_ahead() {
  const std::size_t most = kChunksPerThread * trace_.pool().size();
  while (ahead_.size() < plan_.size() && ahead_.size() < most && events_ahead_ < kMostEventsAhead) {
    const PlannedChunk& planned = plan_[ahead_.size()];
    events_ahead_ += planned.place->header.events;
    std::unique_ptr<DecodedChunk> chunk;
    if (const std::lock_guard lock(spares_->mutex); !spares_->chunks.empty()) {
      chunk = std::move(spares_->chunks.back());
      spares_->chunks.pop_back();
    } else {
      chunk = std::make_unique<DecodedChunk>();
    }
    const auto keep_as_spare = [spares = spares_, most](DecodedChunk* done) {
      std::unique_ptr<DecodedChunk> owned(done);
      if (const std::lock_guard lock(spares->mutex); spares->chunks.size() < 2 * most)
        spares->chunks.push_back(std::move(owned));
    };
    Decoding& decoding = ahead_.emplace_back(Decoding{{chunk.release(), keep_as_spare}});
    decoding.done = trace_.pool().start([&planned, &decoding] {
      Scratch<std::vector<std::uint8_t>> room;
      decoding.is_sound = decoding.chunk->directory.read(planned.place->payload(*room)) &&
                          decode_segments(*decoding.chunk, planned.request);
    });
  }
}

std::shared_ptr<const DecodedChunk> ChunkLoader::take() {
  decode_ahead();
  trace_.pool().wait(ahead_.front().done);
  Decoding decoding = std::move(ahead_.front());
  ahead_.pop_front();
  last_taken_ = std::move(plan_.front());
  plan_.pop_front();
  const ChunkPlace& place = *last_taken_.place;
  events_ahead_ -= place.header.events;
  decoding.done.get();
  decode_ahead();
  if (const auto total = static_cast<double>(++taken_ + plan_.size()); total > 1) trace_.show_progress(taken_ / total);
  if (!decoding.is_sound) {
    place.file->damage.add_malformed(place.offset, true);
    return nullptr;
  }
  for (const DecodedSegment& segment : decoding.chunk->segments) {
    if (segment.malformed) place.file->damage.add_malformed(place.offset, false);
  }
  decoding.chunk->look_up_names(trace_.vocabulary());
  return std::move(decoding.chunk);
}

}  // namespace tacho
