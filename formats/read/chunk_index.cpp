#include "formats/read/chunk_index.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "formats/bytes.hpp"
#include "formats/crc32.hpp"
#include "formats/read/scratch.hpp"

namespace tacho {
namespace {

// How much is checked in parallel before the results are looked at.
constexpr std::size_t kBatchBytes = 32 << 20;
constexpr std::size_t kBatchChunks = 4096;
constexpr std::size_t kMaxRecordings = kMaxListed;

// With more files than this, each is open only while it is being read.
constexpr std::size_t kFilesKeptOpen = 64;

// How far into a file without a header to look for a chunk, before saying that it is no trace.
constexpr std::uint64_t kSearchLimit = 2 * kMaxChunkBytes;

std::string bytes_text(std::uint64_t from, std::uint64_t to) {
  return "bytes " + std::to_string(from) + " to " + std::to_string(to - 1);
}

class ChunkScanner {
 public:
  ChunkScanner(std::shared_ptr<OpenedFile> file, const TraceBytes& bytes, ThreadPool& pool)
      : bytes_(bytes), pool_(pool), damage_(file->damage) {
    index_.files.push_back(std::move(file));
  }

  ChunkIndex scan(const Progress& progress);

 private:
  struct Sequence {
    std::optional<std::uint64_t> first;
    std::uint64_t next = 0;
  };

  void check_batch(std::uint64_t offset);
  std::optional<ChunkHeader> intact_chunk_at(std::uint64_t offset);
  std::uint64_t find_signature(std::uint64_t from);
  void accept(std::uint64_t offset, const ChunkHeader& header);
  void note_missing(const Recording& recording, std::uint64_t from, std::uint64_t to);
  void check_ending(bool was_finished);

  const TraceBytes& bytes_;
  ThreadPool& pool_;
  Damage& damage_;
  ChunkIndex index_;
  std::deque<Recording>& recordings_ = index_.recordings;
  std::vector<Sequence> sequences_;  // by recording
  std::unordered_map<std::uint64_t, std::uint32_t> recording_numbers_;
  std::map<std::uint64_t, std::optional<ChunkHeader>> checked_;  // by offset; nothing where the payload is damaged
  std::uint64_t checked_bytes_ = 0;
  std::vector<std::uint8_t> room_;
};

// Follows the headers from this offset on, and checks their payloads.
void ChunkScanner::check_batch(std::uint64_t offset) {
  std::vector<decltype(checked_)::value_type*> batch;
  for (const std::uint64_t end = offset + kBatchBytes; offset < end && batch.size() < kBatchChunks;) {
    const std::optional<ChunkHeader> header = ChunkHeader::decode(bytes_.read(offset, ChunkHeader::kSize, room_));
    if (!header || header->payload_size > kMaxChunkBytes || offset + header->chunk_size() > bytes_.size()) break;
    const auto [entry, is_new] = checked_.try_emplace(offset, header);
    if (!is_new) break;
    batch.push_back(&*entry);
    offset += header->chunk_size();
    checked_bytes_ += header->payload_size;
  }
  pool_.for_each(batch.size(), [&](std::size_t number) {
    Scratch<std::vector<std::uint8_t>> room;
    auto& [at, header] = *batch[number];
    const Bytes payload = bytes_.read(at + ChunkHeader::kSize, header->payload_size, *room);
    if (payload.size() != header->payload_size || crc32(payload) != header->payload_crc) header.reset();
  });
}

std::optional<ChunkHeader> ChunkScanner::intact_chunk_at(std::uint64_t offset) {
  checked_.erase(checked_.begin(), checked_.lower_bound(offset));
  if (!checked_.contains(offset)) check_batch(offset);
  return checked_[offset];
}

std::uint64_t ChunkScanner::find_signature(std::uint64_t from) {
  constexpr std::size_t kWindow = 64 * 1024;
  // False headers that overlap would have the same bytes checked again and again.
  const bool hopeless = checked_bytes_ > 3 * bytes_.size() + 4 * kMaxChunkBytes;
  const std::uint64_t limit = bytes_.header() || !recordings_.empty() ? bytes_.size() : kSearchLimit;
  for (; from < std::min(limit, bytes_.size()) && !hopeless; from += kWindow) {
    const Bytes window = bytes_.read(from, kWindow + ChunkHeader::kSize, room_);
    for (std::size_t at = 0; (at = as_text(window).find(kChunkSignature, at)) < kWindow; ++at) {
      if (ChunkHeader::decode(window.subspan(at))) return from + at;
    }
  }
  return bytes_.size();
}

ChunkIndex ChunkScanner::scan(const Progress& progress) {
  const bool has_signature = as_text(bytes_.read(0, kFileSignature.size(), room_)) == kFileSignature;
  std::uint64_t intact_until = bytes_.header() ? FileHeader::kSize : 0;
  for (std::uint64_t offset = intact_until; offset < bytes_.size();) {
    const std::optional<ChunkHeader> header = intact_chunk_at(offset);
    if (!header) {
      offset = find_signature(offset + 1);
      continue;
    }
    if (offset > intact_until) damage_.add(bytes_text(intact_until, offset) + " are damaged");
    accept(offset, *header);
    intact_until = offset += header->chunk_size();
    if (progress) progress(static_cast<double>(offset) / static_cast<double>(bytes_.size()));
  }

  if (recordings_.empty()) {
    throw UnreadableTrace(has_signature ? "it is a Tacho trace that is cut or damaged before its first whole chunk"
                                        : "it is not a Tacho trace");
  }
  const std::uint64_t length = bytes_.header() ? bytes_.header()->length : 0;
  if (length > bytes_.size()) {
    damage_.add("the file is truncated: it has " + std::to_string(bytes_.size()) + " of its " + std::to_string(length) +
                " bytes, and what followed byte " + std::to_string(intact_until) + " is gone");
  } else if (intact_until < bytes_.size() && !bytes_.running()) {
    damage_.add(bytes_text(intact_until, bytes_.size()) + ", at the end of the file, are damaged or truncated");
  }
  check_ending(length != 0 || !bytes_.header());
  for (Recording& recording : recordings_) {
    index_.has_gaps |= recording.uncut_start || !recording.gaps.empty();
    recording.files = {index_.files.front().get()};
  }
  return std::move(index_);
}

void ChunkScanner::accept(std::uint64_t offset, const ChunkHeader& header) {
  if (header.kind != ChunkKind::about && header.kind != ChunkKind::events) return;
  const auto refuse = [&](const std::string& why) {
    damage_.add("the chunk at byte " + std::to_string(offset) + " " + why);
  };

  if (!recording_numbers_.contains(header.recording)) {
    if (recordings_.size() == kMaxRecordings) return refuse("is past the limit of 65,536 recordings");
    recording_numbers_[header.recording] = static_cast<std::uint32_t>(recordings_.size());
    recordings_.emplace_back().id = header.recording;
    recordings_.back().number = recording_numbers_[header.recording];
    sequences_.emplace_back();
  }
  const std::uint32_t number = recording_numbers_[header.recording];
  Recording& recording = recordings_[number];
  if (header.kind == ChunkKind::about) {
    if (!read_about(bytes_.read(offset + ChunkHeader::kSize, header.payload_size, room_), recording))
      refuse("is malformed");
    return;
  }

  Sequence& sequence = sequences_[number];
  if (header.first < 0 || header.last < header.first || static_cast<std::uint64_t>(header.last) > kMaxTime) {
    return refuse("is malformed");
  }
  if (sequence.first && header.sequence < sequence.next) return refuse("is out of order or repeats an earlier one");
  if (sequence.first) note_missing(recording, sequence.next, header.sequence);
  index_.has_gaps |= header.sequence != sequence.next;
  sequence = {sequence.first.value_or(header.sequence), header.sequence + 1};
  recording.first_event = std::min(recording.first_event.value_or(header.first), header.first);
  recording.last_event = std::max(recording.last_event.value_or(header.last), header.last);
  index_.chunks.push_back({index_.files.front().get(), offset, header, number});
}

void ChunkScanner::note_missing(const Recording& recording, std::uint64_t from, std::uint64_t to) {
  if (from >= to) return;
  const std::string chunks = to - from == 1
                                 ? "chunk " + std::to_string(from) + " is"
                                 : "chunks " + std::to_string(from) + " to " + std::to_string(to - 1) + " are";
  const std::string whose = recordings_.size() > 1 ? " from process " + std::to_string(recording.pid) : "";
  damage_.add("events " + chunks + " missing" + whose);
}

void ChunkScanner::check_ending(bool was_finished) {
  for (std::size_t number = 0; number < recordings_.size(); ++number) {
    Recording& recording = recordings_[number];
    const Sequence& sequence = sequences_[number];
    // A ring's first about chunk is written before it is known how much will be overwritten.
    if (recording.mode == "ring" && recording.ending == EndingKind::unknown)
      recording.first_sequence = sequence.first.value_or(0);
    note_missing(recording, recording.first_sequence, sequence.first.value_or(recording.next_sequence));
    if (sequence.first) note_missing(recording, sequence.next, recording.next_sequence);
    recording.read_from_buffer = bytes_.uses_buffer();
    if (recording.ending != EndingKind::unknown) continue;

    if (was_finished) {
      if (damage_.sentences().empty()) damage_.add("the last chunk, which says how the recording ended, is missing");
    } else if (bytes_.running()) {
      recording.ending = EndingKind::running;
    } else {
      recording.ending = EndingKind::killed;
      recording.lacks_buffer = true;
      const std::string& buffer = bytes_.missing_buffer();
      recording.notes.push_back("The trace is unfinished and its buffer" + (buffer.empty() ? "" : " " + buffer) +
                                " cannot be read, so the events that had not reached the file are missing.");
    }
  }
}

void append(ChunkIndex& all, ChunkIndex more) {
  const auto first = static_cast<std::uint32_t>(all.recordings.size());
  for (Recording& recording : more.recordings) all.recordings.emplace_back(std::move(recording)).number += first;
  for (const ChunkPlace& place : more.chunks) all.chunks.emplace_back(place).recording += first;
  all.has_gaps |= more.has_gaps;
}

}  // namespace

ChunkIndex index_chunks(std::shared_ptr<OpenedFile> file, ThreadPool& pool, const Progress& progress) {
  if (!file->bytes) file->bytes.emplace(std::u8string(file->path.begin(), file->path.end()));
  const TraceBytes& bytes = *file->bytes;
  return ChunkScanner(std::move(file), bytes, pool).scan(progress);
}

ChunkIndex index_files(std::span<const std::string> paths, ThreadPool& pool, const Progress& progress) {
  ChunkIndex all;
  for (const std::string& path : paths) all.files.emplace_back(std::make_shared<OpenedFile>())->path = path;
  std::vector<ChunkIndex> indexes(paths.size());
  const std::thread::id caller = std::this_thread::get_id();
  const bool has_few = paths.size() < 2 * pool.size();
  const auto index_one = [&](std::size_t number) {
    OpenedFile& file = *all.files[number];
    const auto show = [&](double done) {
      if (progress && std::this_thread::get_id() == caller) progress((number + done) / paths.size());
    };
    ThreadPool this_thread(1);
    try {
      indexes[number] = index_chunks(all.files[number], has_few ? pool : this_thread, show);
    } catch (const UnreadableTrace& error) {
      file.bytes.reset();
      file.damage.add(error.what());
    }
    if (paths.size() > kFilesKeptOpen && file.bytes) file.bytes->close();
  };
  // The threads share either the files, or the chunks of each file.
  ThreadPool this_thread(1);
  (has_few ? this_thread : pool).for_each(paths.size(), index_one);
  for (ChunkIndex& index : indexes) append(all, std::move(index));
  if (all.recordings.empty())
    throw UnreadableTrace(paths.front() + ": " + all.files.front()->damage.sentences().front());
  return all;
}

std::vector<std::string> Damage::sentences() const {
  const std::lock_guard lock(mutex_);
  return sentences_;
}

void Damage::add(std::string sentence) {
  constexpr std::size_t kListed = 20;
  const std::lock_guard lock(mutex_);
  if (++count_ > kListed) {
    sentences_.resize(kListed);
    sentence = "and " + std::to_string(count_ - kListed) + " more places are damaged";
  }
  sentences_.push_back(std::move(sentence));
}

void Damage::add_malformed(std::uint64_t chunk_offset, bool whole_chunk) {
  const std::lock_guard lock(mutex_);
  if (!malformed_.insert(chunk_offset).second) return;
  const std::string chunk = "the chunk at byte " + std::to_string(chunk_offset);
  add(whole_chunk ? chunk + " is malformed or past a limit" : "a segment of " + chunk + " is malformed");
}

}  // namespace tacho
