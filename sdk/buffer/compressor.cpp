#include "sdk/buffer/compressor.hpp"

#include <algorithm>

#include "formats/buffer/history.hpp"
#include "formats/write/segment_encoder.hpp"
#include "platform/cpu_set.hpp"
#include "sdk/buffer/block_queue.hpp"

namespace tacho {

using Reach = ChunkEncoder::Reach;

// Held in reserve and freed at the end, so that a process that has used up RLIMIT_AS can still finish its trace.
constexpr std::size_t kSpareAddressSpace = 4 << 20;
// A chunk starts with a new anchor, unless the last is newer than this.
constexpr Nanos kAnchorInterval = 2 * kMillisecond;
constexpr Nanos kLongestSweep = 60 * kSecond;
// How long a sweep waits for an assisting thread that is encoding a stream.
constexpr Nanos kClaimTimeout = 300 * kMillisecond;

// A chunk that is being encoded, and the streams that are claimed for it.
struct Compressor::Batch {
  struct Claim {
    Unit stream;
    bool ended;
    Checkpoint* before;
    Checkpoint* after;
  };

  Batch(const Buffer& buffer, Watcher* watcher) : encoder(buffer, watcher) {}  // NOLINT(*-member-init): stays untouched

  [[nodiscard]] std::span<Claim> claims() { return std::span(all_claims).first(count); }

  ChunkEncoder encoder;
  std::size_t count = 0;
  std::array<Claim, ChunkEncoder::kMaxSegments> all_claims;
};

Compressor::Compressor(Storage& storage, Pool& pool, TickTimeline& timeline, EventCount& progress)
    : storage_(storage), buffer_(storage.buffer()), pool_(pool), timeline_(timeline), progress_(progress) {}

Compressor::~Compressor() = default;

bool Compressor::create(const std::atomic<std::uint64_t>& keep_from, Watcher* watcher) {
  keep_from_ = &keep_from;
  watcher_ = watcher;
  slots_in_use_ = std::clamp<std::size_t>(1 + CpuSet::of_this_thread().count(), 2, slots_.size());
  spare_ = Mapping::anonymous(kSpareAddressSpace);
  queue_ = Mapped<BlockQueue>::make();
  slots_[0].batch = Mapped<Batch>::make(buffer_, watcher_);
  if (!queue_ || !slots_[0].batch || !slots_[0].batch->encoder.usable()) return false;
  set_threshold(slots_[0].batch->encoder.events_wanted());
  return true;
}

std::size_t Compressor::max_sealed_units() const {
  const std::uint64_t cap = buffer_.layout().max_trace_bytes;
  return cap == 0 ? pool_.units() : cap / kUnitBytes;
}

void Compressor::set_threshold(std::size_t events) {
  const auto units = static_cast<std::ptrdiff_t>(
      std::min({events * sizeof(Word) / kUnitBytes, pool_.units() / 4, max_sealed_units() / 3}));
  if (threshold_ != units) threshold_ = units;
}

void Compressor::release_writers_encoder() {
  spare_ = {};
  if (const TimedLock held(slots_[0].taken, 0); held) slots_[0].batch = {};
}

void Compressor::release_memory() {
  for (EncoderSlot& slot : slots_) slot.batch = {};
}

void Compressor::announce(Unit stream) { queue_->push(stream); }

bool Compressor::history_has_room() const {
  const History history(buffer_);
  const std::uint64_t head = history.end().head;
  const std::uint64_t unwritten = head - std::min(keep_from_->load(), head);
  const std::uint64_t cap = buffer_.layout().max_trace_bytes;
  return unwritten + 2 * buffer_.layout().chunk_bytes <= history.capacity() && (cap == 0 || unwritten <= cap / 2);
}

Compressor::Batch* Compressor::start_batch(EncoderSlot& slot) {
  if (closed_ || !history_has_room()) return nullptr;
  if (!slot.batch) slot.batch = Mapped<Batch>::make(buffer_, watcher_);
  if (!slot.batch || !slot.batch->encoder.usable()) return nullptr;
  timeline_.anchor(kAnchorInterval);
  slot.batch->encoder.start_chunk();
  slot.batch->count = 0;
  return slot.batch.get();
}

Compressor::Added Compressor::add_stream(Batch& batch, Unit stream, Reach reach) {
  if (batch.encoder.full() || batch.count == batch.all_claims.size()) return Added::chunk_full;
  if (!pool_.claim(stream)) return Added::claimed_elsewhere;

  StreamCursor& cursor = batch.encoder.cursor();
  const std::uint64_t chunks = buffer_.header().chunks;
  const std::size_t segments = batch.encoder.segments();
  bool all = true;
  bool moved = false;
  if (buffer_.is_stream(stream) && cursor.load(buffer_, stream, chunks)) {
    // A block may be sealed after a sweep has encoded all its events. It adds no segment, but must still be freed.
    const Unit first_block = cursor.position.block;
    all = SegmentEncoder::add_stream(batch.encoder, reach);
    if (reach == Reach::everything) batch.encoder.report_open_scopes(all ? Nanos{kMaxTime} : cursor.position.last_time);
    moved = batch.encoder.segments() != segments || cursor.position.block != first_block;
  }

  if (!moved) {
    pool_.unclaim(stream);
  } else {
    StreamSlot& slot = *buffer_.stream(stream);
    const std::size_t valid = slot.valid_checkpoint(chunks);
    Checkpoint& after = slot.checkpoints[1 - valid];
    const std::size_t details = cursor.ended ? 0 : cursor.details_size(buffer_);
    const bool spills = details > after.inline_details.size();
    cursor.store(buffer_, after,
                 spills ? pool_.allocate(round_up(details, kUnitBytes) / kUnitBytes, Pool::Need::urgent) : 0);
    batch.all_claims[batch.count++] = {stream, cursor.ended, &slot.checkpoints[valid], &after};
  }
  return all ? Added::all : Added::chunk_full;
}

// Another process that reads the buffer may ask for commits to wait. The wait is bounded, since that process may die.
void Compressor::wait_while_held() const {
  for (Timeout waiting(100 * kMillisecond); buffer_.header().hold != 0; sleep_for(kMillisecond / 2)) {
    if (waiting.expired()) buffer_.header().hold = 0;
  }
}

bool Compressor::publish(Batch& batch, const Chunk& chunk) {
  const TimedLock held(committing_);
  if (!held || closed_) return false;
  wait_while_held();
  const History history(buffer_);
  const History::End end = history.end();
  if (!storage_.reserve(Storage::kHistory, std::min(end.head + chunk.header.chunk_size(), history.capacity())) ||
      !history.stage(chunk, *keep_from_)) {
    return false;
  }
  for (const Batch::Claim& claim : batch.claims()) claim.after->chunks = end.chunks + 1;
  history.commit();
  free_encoded(batch);
  return true;
}

void Compressor::free_encoded(Batch& batch) {
  for (const Batch::Claim& claim : batch.claims()) {
    if (claim.ended) buffer_.mark_stream(claim.stream, false);
    const Unit keep = claim.ended ? Block::kLast : claim.after->position.block;
    for (Unit unit = claim.before->position.block; unit != keep;) {
      const Block& block = *buffer_.block(unit);
      const Unit next = block.next;
      const std::uint32_t units = block.units;
      pool_.release_block(unit);
      // A thread's last block may be encoded an instant before the thread seals it. The count is right once it has.
      sealed_units_ -= units;
      unit = next == 0 ? keep : next;
    }
    if (claim.before->spill != 0) pool_.free(claim.before->spill, claim.before->spill_units);
    if (claim.ended) pool_.free(claim.stream, 1);
  }
}

bool Compressor::commit(Batch& batch) {
  set_threshold(batch.encoder.events_wanted());
  timeline_.anchor();
  const std::optional<Chunk> chunk = batch.encoder.finish_chunk();
  const bool published = chunk && publish(batch, *chunk);
  for (const Batch::Claim& claim : batch.claims()) {
    if (!published && claim.after->spill != 0) pool_.free(claim.after->spill, claim.after->spill_units);
    pool_.unclaim(claim.stream);
  }
  if (published) progress_.advance();
  return published;
}

Compressor::AssistSlot::AssistSlot(Compressor& compressor, Unit stream) : compressor_(compressor), stream_(stream) {
  const std::span<EncoderSlot> slots = std::span(compressor.slots_).first(compressor.slots_in_use_).subspan(1);
  for (EncoderSlot& slot : slots) {
    if (held_.emplace((slot_ = &slot)->taken, 0)) return;
  }
  slot_ = &slots[current_tid() % slots.size()];
  held_.emplace(slot_->taken);
}

bool Compressor::compress_sealed() {
  const TimedLock held(slots_[0].taken, 0);
  return held && compress_sealed(slots_[0], 0);
}

bool Compressor::compress_sealed(EncoderSlot& slot, Unit first) {
  Batch* batch = start_batch(slot);
  if (batch == nullptr) return false;

  const auto has_room_after = [&](Unit stream) {
    return add_stream(*batch, stream, Reach::sealed_blocks) != Added::chunk_full;
  };
  bool room = first == 0 || has_room_after(first);
  for (Unit stream = 0; room && (stream = queue_->pop()) != 0;) {
    room = has_room_after(stream);
    if (!room) announce(stream);
  }
  if (batch->count == 0) {
    const Unit from = scan_from_;
    for (const auto& [after, last] : {std::pair(from, Block::kLast), std::pair(Unit{0}, from)}) {
      for (Unit stream = after; room && (stream = buffer_.stream_after(stream)) != 0 && stream <= last;) {
        room = has_room_after(scan_from_ = stream);
      }
    }
  }
  return batch->count != 0 && commit(*batch);
}

Compressor::SweepResult Compressor::sweep(bool with_collectors, HistoryConsumer& consumer) {
  const TimedLock held(slots_[0].taken);
  Batch* batch = held ? start_batch(slots_[0]) : nullptr;
  if (batch == nullptr) return SweepResult::incomplete;

  const Nanos began = monotonic_now();
  bool any = false;
  bool all = true;
  const auto next_batch = [&] {
    any |= batch->count != 0;
    all &= batch->count == 0 || commit(*batch);
    batch = consumer.drain_history() && monotonic_now() - began < kLongestSweep ? start_batch(slots_[0]) : nullptr;
  };
  const auto sweep_stream = [&](Unit stream) {
    for (Timeout waiting(kClaimTimeout); batch != nullptr;) {
      const std::size_t claims = batch->count;
      const Added added = add_stream(*batch, stream, Reach::everything);
      if (added == Added::all) return;
      if (added == Added::claimed_elsewhere) {
        all &= !waiting.expired();
        if (!all) return;
        sleep_for(100 * kMicrosecond);
        continue;
      }
      // A thread may record as fast as this encodes, so move on once its events are newer than the sweep's start.
      const bool caught_up = batch->count > claims && batch->encoder.cursor().position.last_time > began;
      next_batch();
      if (caught_up || !all) return;
    }
  };

  // The collectors' stream is opened first, and so has the lowest slot.
  const Unit collectors = buffer_.stream_after(0);
  for (Unit stream = collectors; batch != nullptr && (stream = buffer_.stream_after(stream)) != 0;)
    sweep_stream(stream);
  const bool threads_had_events = any || (batch != nullptr && batch->count != 0);
  if (with_collectors || threads_had_events) sweep_stream(collectors);
  if (batch == nullptr) return SweepResult::incomplete;
  next_batch();
  if (!all) return SweepResult::incomplete;
  return threads_had_events ? SweepResult::everything : SweepResult::no_thread_events;
}

}  // namespace tacho
