// Merges segments by time. Each has a cursor in a heap, from when its chunk is loaded until its last event.
#include "formats/read/trace_reader.hpp"

#include <algorithm>
#include <limits>

#include "formats/read/merge.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMaxLoadedBytes = 512 << 20;
constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

// In a running program, fewer open scopes of one name than this are taken for recursion.
constexpr std::uint64_t kPileOfScopes = 64;

// The share of the work that the first pass is.
constexpr double kIndexShare = 0.1;

}  // namespace

TraceReader::Merge::Merge(Shared& shared)
    : bytes(shared.bytes),
      vocabulary(shared.vocabulary),
      index(bytes, decoder, damage,
            shared.progress ? Progress([&](double done) { shared.progress(done * kIndexShare); }) : nullptr),
      progress_(shared.progress),
      tallies_(index.recordings().size()) {
  for (std::uint32_t number = 0; const Recording& recording : index.recordings()) {
    const auto add_final = [&](Cursor::Phase phase, Nanos time) {
      auto cursor = std::make_unique<Cursor>();
      cursor->phase = phase;
      cursor->time = time;
      cursor->order = ~0ULL;
      cursor->recording = number;
      push(std::move(cursor));
    };
    if (recording.crash) add_final(Cursor::Phase::crash, recording.crash->time);
    add_final(Cursor::Phase::lost,
              std::max({recording.start, recording.end.value_or(0), recording.last_event.value_or(0)}));
    ++number;
  }
}

const Event* TraceReader::Merge::next_slowly() {
  if (std::exchange(ended_threads_, false)) threads_.forget_ended();
  while (!given_up_) {
    if (current_ && current_->phase == Cursor::Phase::events && !current_->has_event) retire();
    if ((!current_ || current_->time >= others_from_) && !pick_earliest()) break;
    if (step(*current_)) return &event_;
  }
  return nullptr;
}

void TraceReader::Merge::push(std::unique_ptr<Cursor> cursor) {
  const Nanos time = cursor->time;
  others_from_ = std::min(others_from_, time);
  if (!cursor->gives_own_event()) barrier_ = std::min(barrier_, time);
  std::vector<HeapEntry>& heap = cursor->gives_own_event() ? own_events_ : all_else_;
  heap.push_back({time, std::move(cursor)});
  std::push_heap(heap.begin(), heap.end(), std::greater());
}

bool TraceReader::Merge::pick_earliest() {
  const auto first_in = [](const std::vector<HeapEntry>& heap) { return heap.empty() ? kNever : heap.front().time; };
  if (current_) push(std::move(current_));
  while (next_chunk_ <= std::min(first_in(own_events_), first_in(all_else_)) && !given_up_) {
    const ChunkIndex::Entry* unloaded = index.peek();
    if (unloaded == nullptr) {
      next_chunk_ = kNever;
      break;
    }
    if (std::exchange(next_chunk_, unloaded->time) != unloaded->time) continue;
    const ChunkIndex::Entry entry = *unloaded;
    index.take();
    load(entry);
  }

  const bool own = !own_events_.empty() && (all_else_.empty() || all_else_.front() > own_events_.front());
  std::vector<HeapEntry>& heap = own ? own_events_ : all_else_;
  if (heap.empty() || given_up_) return false;
  std::pop_heap(heap.begin(), heap.end(), std::greater());
  current_ = std::move(heap.back().cursor);
  heap.pop_back();
  barrier_ = std::min(first_in(all_else_), next_chunk_);
  others_from_ = std::min(first_in(own_events_), barrier_);
  return true;
}

void TraceReader::Merge::load(const ChunkIndex::Entry& entry) {
  loaded_payload_ += entry.payload_size;
  if (progress_) {
    const double done = static_cast<double>(loaded_payload_) / static_cast<double>(index.events_bytes() + 1);
    progress_(kIndexShare + (1 - kIndexShare) * done);
  }
  auto decoded =
      decoder.decode(bytes.read(entry.offset + ChunkHeader::kSize, entry.payload_size), ChunkDecoder::Part::everything);
  if (!decoded)
    return damage.add("the chunk at byte " + std::to_string(entry.offset) + " is malformed or past a limit");

  const std::size_t footprint = decoded->footprint + decoded->segments.size() * sizeof(Cursor);
  loaded_bytes_ += footprint;
  const std::shared_ptr<const DecodedChunk> chunk(decoded.release(), [this, footprint](const DecodedChunk* done) {
    loaded_bytes_ -= footprint;
    delete done;
  });
  if (loaded_bytes_ > kMaxLoadedBytes) return give_up("512 MiB of chunks that overlap in time");

  for (std::size_t number = 0; number < chunk->segments.size(); ++number) {
    auto cursor = std::make_unique<Cursor>();
    cursor->order = entry.offset * kMaxListed + number;
    cursor->recording = entry.recording;
    cursor->chunk = chunk;
    cursor->segment = &chunk->segments[number];
    cursor->resumption = index.resumption(entry.offset, number);
    cursor->time = cursor->resumption != nullptr ? cursor->resumption->time : cursor->segment->start;
    push(std::move(cursor));
  }
}

void TraceReader::Merge::give_up(const std::string& limit) {
  damage.add("reading stopped at the limit of " + limit);
  given_up_ = true;
  others_from_ = 0;
}

void TraceReader::Merge::activate(Cursor& cursor) {
  const Segment& segment = *cursor.segment;
  if (!segment.of_collector()) {
    Stream& stream = streams_[{cursor.recording, segment.stream}];
    if (stream.active != nullptr && stream.active != &cursor) {
      stream.queued.insert(stream.queued.begin(), std::move(current_));
      return;
    }
    stream.active = &cursor;
    cursor.stream = &stream;
  }

  loaded_bytes_ += sizeof(SegmentDecoder);
  if (loaded_bytes_ > kMaxLoadedBytes) give_up("512 MiB of chunks that overlap in time");
  cursor.decoder =
      std::make_unique<SegmentDecoder>(*cursor.chunk, segment, cursor.stream != nullptr ? cursor.stream->last_time : 0);
  const bool restores = cursor.time < segment.start;
  const Nanos start = cursor.time;
  fetch(cursor);
  if (restores || !cursor.has_event) cursor.time = start;
  cursor.phase = segment.of_collector() ? Cursor::Phase::events : Cursor::Phase::binding;
}

void TraceReader::Merge::retire() {
  const std::unique_ptr<Cursor> cursor = std::move(current_);
  loaded_bytes_ -= sizeof(SegmentDecoder);
  if (cursor->decoder->malformed()) {
    damage.add("a segment of the chunk at byte " + std::to_string(cursor->order / kMaxListed) + " is malformed");
  }
  Stream* stream = cursor->stream;
  if (stream == nullptr) return;
  stream->active = nullptr;
  stream->last_time = std::max(stream->last_time, cursor->decoder->time());
  if (!stream->queued.empty()) {
    stream->active = stream->queued.back().get();
    push(std::move(stream->queued.back()));
    stream->queued.pop_back();
  } else if (stream->thread == nullptr && !stream->started) {
    streams_.erase({cursor->recording, cursor->segment->stream});
  }
}

std::map<NameId, std::uint64_t> TraceReader::Merge::unended_scopes() const {
  std::map<NameId, std::uint64_t> unended = unended_;
  threads_.each([&](const Thread& thread) {
    const Recording& recording = *thread.recording;
    // A thread that was interrupted may well have open scopes, and one that crashed may have overflowed its stack.
    if (recording.crash && recording.crash->tid == thread.tid) return;
    const bool exited = recording.ending == "exit";
    const std::uint64_t fewest = !exited ? kPileOfScopes : thread.tid == recording.os_pid ? 1 : 2;
    std::map<NameId, std::uint64_t> open;
    for (const OpenScope& scope : thread.open) ++open[scope.name];
    for (const auto& [name, count] : open) {
      if (count >= fewest) unended[name] += count;
    }
  });
  std::erase_if(unended, [&](const auto& entry) { return vocabulary.name(entry.first).starts_with("tacho:"); });
  return unended;
}

TraceReader::TraceReader(const std::filesystem::path& path, Progress progress)
    : TraceReader(std::make_shared<Shared>(path, std::move(progress))) {}
TraceReader::TraceReader(std::shared_ptr<Shared> shared)
    : shared_(std::move(shared)), merge_(std::make_unique<Merge>(*shared_)) {}
TraceReader::~TraceReader() = default;

TraceReader TraceReader::another_pass() const { return TraceReader(shared_); }

const std::deque<Recording>& TraceReader::recordings() const { return merge_->index.recordings(); }
const Thread* TraceReader::find_thread(const Recording& recording, std::uint32_t tid) const {
  return merge_->find_thread(recording, tid);
}
std::string_view TraceReader::name(NameId id) const { return merge_->vocabulary.name(id); }
Name TraceReader::full_name(NameId id) const { return merge_->vocabulary.names()[id]; }
std::string TraceReader::label(NameId id) const { return merge_->vocabulary.names().label(id); }
const std::vector<std::string>& TraceReader::damage() const { return merge_->damage.sentences(); }
std::uint64_t TraceReader::breaks() const { return merge_->breaks; }
std::uint64_t TraceReader::interruptions(const Recording& recording) const { return merge_->interruptions(recording); }
bool TraceReader::has_strayed_scopes() const { return merge_->has_strayed_scopes(); }
std::map<NameId, std::uint64_t> TraceReader::unended_scopes() const { return merge_->unended_scopes(); }
std::uint32_t TraceReader::format_version() const { return merge_->bytes.header().value_or(FileHeader{}).version; }
std::uint64_t TraceReader::file_size() const { return merge_->bytes.file_size(); }

}  // namespace tacho
