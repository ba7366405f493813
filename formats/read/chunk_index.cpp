#include "formats/read/chunk_index.hpp"

#include <algorithm>
#include <unordered_set>

#include "formats/crc32.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMaxRuns = 4096;
constexpr std::size_t kMaxRecordings = kMaxListed;

// How far into a file without a header to look for a chunk, before saying that it is no trace.
constexpr std::uint64_t kSearchLimit = 2 * kMaxChunkBytes;

std::string bytes_text(std::uint64_t from, std::uint64_t to) {
  return "bytes " + std::to_string(from) + " to " + std::to_string(to - 1);
}

}  // namespace

void Damage::add(std::string sentence) {
  constexpr std::size_t kListed = 20;
  if (++count_ > kListed) {
    sentences_.resize(kListed);
    sentence = "and " + std::to_string(count_ - kListed) + " more places are damaged";
  }
  sentences_.push_back(std::move(sentence));
}

ChunkIndex::ChunkIndex(TraceBytes& bytes, ChunkDecoder& decoder, Damage& damage, const TraceReader::Progress& progress)
    : bytes_(bytes), damage_(damage) {
  scan(progress);
  keep_pids_apart();
  has_gaps_ |=
      std::ranges::any_of(recordings_, [](const Recording& each) { return each.uncut_start || !each.gaps.empty(); });
  if (has_gaps_) find_resumptions(decoder);
  std::ranges::sort(runs_, std::greater(), [](const Run& run) { return std::pair(run.time, run.begin); });
}

std::optional<ChunkHeader> ChunkIndex::intact_chunk_at(std::uint64_t offset) {
  const std::optional<ChunkHeader> header = ChunkHeader::decode(bytes_.read(offset, ChunkHeader::kSize));
  if (!header || header->payload_size > kMaxChunkBytes || offset + header->chunk_size() > bytes_.size()) return {};
  const Bytes payload = bytes_.read(offset + ChunkHeader::kSize, header->payload_size);
  if (crc32(payload) == header->payload_crc && payload.size() == header->payload_size) return header;
  wasted_bytes_ += payload.size();
  return std::nullopt;
}

std::uint64_t ChunkIndex::find_signature(std::uint64_t from) {
  constexpr std::size_t kWindow = 64 * 1024;
  // False headers that overlap would have the same bytes checked again and again.
  const bool hopeless = wasted_bytes_ > 2 * bytes_.size() + 4 * kMaxChunkBytes;
  const std::uint64_t limit = bytes_.header() || !recordings_.empty() ? bytes_.size() : kSearchLimit;
  for (; from < std::min(limit, bytes_.size()) && !hopeless; from += kWindow) {
    const Bytes window = bytes_.read(from, kWindow + ChunkHeader::kSize);
    for (std::size_t at = 0; (at = as_text(window).find(kChunkSignature, at)) < kWindow; ++at) {
      if (ChunkHeader::decode(window.subspan(at))) return from + at;
    }
  }
  return bytes_.size();
}

void ChunkIndex::scan(const TraceReader::Progress& progress) {
  const bool has_signature = as_text(bytes_.read(0, kFileSignature.size())) == kFileSignature;
  std::uint64_t intact_until = bytes_.header() ? FileHeader::kSize : 0;
  for (std::uint64_t offset = intact_until; offset < bytes_.size();) {
    const std::optional<ChunkHeader> header = intact_chunk_at(offset);
    if (!header) {
      offset = find_signature(offset + 1);
      continue;
    }
    if (offset > intact_until) {
      damage_.add(bytes_text(intact_until, offset) + " are damaged");
      skips_[intact_until] = offset;
    }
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
}

void ChunkIndex::accept(std::uint64_t offset, const ChunkHeader& header) {
  if (header.kind != ChunkKind::about && header.kind != ChunkKind::events) return;
  const auto refuse = [&](const std::string& why) {
    damage_.add("the chunk at byte " + std::to_string(offset) + " " + why);
    skips_[offset] = offset + header.chunk_size();
  };

  if (!recording_numbers_.contains(header.recording)) {
    if (recordings_.size() == kMaxRecordings) return refuse("is past the limit of 65,536 recordings");
    recording_numbers_[header.recording] = static_cast<std::uint32_t>(recordings_.size());
    recordings_.emplace_back().id = header.recording;
    sequences_.emplace_back();
  }
  const std::uint32_t number = recording_numbers_[header.recording];
  Recording& recording = recordings_[number];
  if (header.kind == ChunkKind::about) {
    if (!read_about(bytes_.read(offset + ChunkHeader::kSize, header.payload_size), recording)) refuse("is malformed");
    return;
  }

  Sequence& sequence = sequences_[number];
  if (header.first < 0 || header.last < header.first || static_cast<std::uint64_t>(header.last) > kMaxTime) {
    return refuse("is malformed");
  }
  if (sequence.first && header.sequence < sequence.next) return refuse("is out of order or repeats an earlier one");
  if (sequence.first) note_missing(recording, sequence.next, header.sequence);
  has_gaps_ |= header.sequence != sequence.next;
  sequence = {sequence.first.value_or(header.sequence), header.sequence + 1};
  recording.first_event = std::min(recording.first_event.value_or(header.first), header.first);
  recording.last_event = std::max(recording.last_event.value_or(header.last), header.last);
  add_to_runs(offset, header);
}

void ChunkIndex::add_to_runs(std::uint64_t offset, const ChunkHeader& header) {
  events_bytes_ += header.payload_size;
  if (runs_.empty() || chunks_in_last_run_ == chunks_per_run_) {
    if (runs_.size() == kMaxRuns) {
      for (std::size_t i = 0; i < kMaxRuns; i += 2) {
        runs_[i / 2] = {std::min(runs_[i].time, runs_[i + 1].time), runs_[i].begin, runs_[i + 1].end};
      }
      runs_.resize(kMaxRuns / 2);
      chunks_per_run_ *= 2;
    }
    runs_.push_back({header.first, offset, offset});
    chunks_in_last_run_ = 0;
  }
  ++chunks_in_last_run_;
  runs_.back().time = std::min(runs_.back().time, header.first);
  runs_.back().end = offset + header.chunk_size();
}

void ChunkIndex::note_missing(const Recording& recording, std::uint64_t from, std::uint64_t to) {
  if (from >= to) return;
  const std::string chunks = to - from == 1
                                 ? "chunk " + std::to_string(from) + " is"
                                 : "chunks " + std::to_string(from) + " to " + std::to_string(to - 1) + " are";
  const std::string whose = recordings_.size() > 1 ? " from process " + std::to_string(recording.pid) : "";
  damage_.add("events " + chunks + " missing" + whose);
}

void ChunkIndex::check_ending(bool was_finished) {
  for (std::size_t number = 0; number < recordings_.size(); ++number) {
    Recording& recording = recordings_[number];
    const Sequence& sequence = sequences_[number];
    // A ring's first about chunk is written before it is known how much will be overwritten.
    if (recording.mode == "ring" && recording.ending.empty()) recording.first_sequence = sequence.first.value_or(0);
    note_missing(recording, recording.first_sequence, sequence.first.value_or(recording.next_sequence));
    if (sequence.first) note_missing(recording, sequence.next, recording.next_sequence);
    recording.read_from_buffer = bytes_.uses_buffer();
    if (!recording.ending.empty()) continue;

    if (was_finished) {
      if (damage_.sentences().empty()) damage_.add("the last chunk, which says how the recording ended, is missing");
    } else if (bytes_.running()) {
      recording.ending = "running";
    } else {
      recording.ending = "killed";
      recording.lacks_buffer = true;
      const std::string& buffer = bytes_.missing_buffer();
      recording.notes.push_back("The trace is unfinished and its buffer" + (buffer.empty() ? "" : " " + buffer) +
                                " cannot be read, so the events that had not reached the file are missing.");
    }
  }
}

void ChunkIndex::keep_pids_apart() {
  std::unordered_set<std::uint32_t> taken;
  std::uint32_t spare = kFirstSparePid;
  for (Recording& recording : recordings_) {
    while (!taken.insert(recording.pid).second) recording.pid = spare++;
  }
}

template <class Visit>
void ChunkIndex::walk(const Run& run, const Visit& visit) {
  for (std::uint64_t offset = run.begin; offset < run.end;) {
    if (const auto skip = skips_.find(offset); skip != skips_.end()) {
      offset = skip->second;
      continue;
    }
    const std::optional<ChunkHeader> header = ChunkHeader::decode(bytes_.read(offset, ChunkHeader::kSize));
    const auto number = header ? recording_numbers_.find(header->recording) : recording_numbers_.end();
    const bool events = header && header->kind == ChunkKind::events;
    if (!header || (events && (number == recording_numbers_.end() || header->payload_size > kMaxChunkBytes))) {
      return damage_.add(bytes_text(offset, run.end) + " changed while they were being read");
    }
    if (events) visit(Entry{header->first, offset, header->payload_size, number->second});
    offset += header->chunk_size();
  }
}

void ChunkIndex::find_resumptions(ChunkDecoder& decoder) {
  struct Seen {
    std::uint64_t next_index = 0;
    Nanos start = 0;
  };
  std::map<std::pair<std::uint32_t, std::uint64_t>, Seen> streams;

  for (Run& run : runs_) {
    walk(run, [&](const Entry& entry) {
      const auto chunk = decoder.decode(bytes_.read(entry.offset + ChunkHeader::kSize, entry.payload_size),
                                        ChunkDecoder::Part::directory);
      for (std::size_t number = 0; chunk && number < chunk->segments.size(); ++number) {
        const Segment& segment = chunk->segments[number];
        if (segment.of_collector()) continue;
        Seen& seen = streams[{entry.recording, segment.stream}];
        const auto restored = std::ranges::find_if(
            segment.open, [&](const ListedScope& scope) { return scope.index >= seen.next_index; });
        if (segment.first_index > seen.next_index) {
          const Nanos begin = restored == segment.open.end() ? segment.start : restored->begin;
          const Nanos time = std::min(std::max(begin, seen.start), segment.start);
          resumptions_[{entry.offset, number}] = {seen.next_index, time};
          run.time = std::min(run.time, time);
          std::optional<Nanos>& first = recordings_[entry.recording].first_event;
          first = std::min(first.value_or(time), time);
        }
        seen = {segment.first_index + segment.events, segment.start};
      }
    });
  }
}

const ChunkIndex::Resumption* ChunkIndex::resumption(std::uint64_t chunk_offset, std::size_t segment) const {
  const auto found = resumptions_.find({chunk_offset, segment});
  return found == resumptions_.end() ? nullptr : &found->second;
}

const ChunkIndex::Entry* ChunkIndex::peek() {
  for (; !runs_.empty() && (waiting_.empty() || runs_.back().time <= waiting_.top().time); runs_.pop_back()) {
    walk(runs_.back(), [this](Entry entry) {
      for (auto at = resumptions_.lower_bound({entry.offset, 0});
           at != resumptions_.end() && at->first.first == entry.offset; ++at) {
        entry.time = std::min(entry.time, at->second.time);
      }
      waiting_.push(entry);
    });
  }
  return waiting_.empty() ? nullptr : &waiting_.top();
}

}  // namespace tacho
