// A first pass over a trace: checks each chunk, finds the damage, and then hands the events chunks out by time.
//
// It does not list the chunks, whose number has no bound. It keeps the earliest time in each of a fixed number of runs
// of the file, and looks at a run's chunk headers again when the merge reaches that time.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/read/chunk_decoder.hpp"
#include "formats/read/recording.hpp"
#include "formats/read/trace_bytes.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

// What is gone, a sentence each. Past a screenful they are only counted.
class Damage {
 public:
  void add(std::string sentence);
  [[nodiscard]] const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  std::vector<std::string> sentences_;
  std::uint64_t count_ = 0;
};

class ChunkIndex {
 public:
  // A segment that follows a missing piece of its stream.
  struct Resumption {
    std::uint64_t missing_from;  // the index of the first event that is missing
    Nanos time;                  // of the first open scope that began in that piece; else the segment's start
  };

  struct Entry {
    Nanos time;  // no event of the chunk, restored ones included, is earlier
    std::uint64_t offset;
    std::uint32_t payload_size;
    std::uint32_t recording;  // its position in recordings()

    bool operator>(const Entry& other) const { return std::pair(time, offset) > std::pair(other.time, other.offset); }
  };

  // Throws UnreadableTrace.
  ChunkIndex(TraceBytes& bytes, ChunkDecoder& decoder, Damage& damage, const TraceReader::Progress& progress);

  [[nodiscard]] const std::deque<Recording>& recordings() const { return recordings_; }
  [[nodiscard]] std::uint64_t events_bytes() const { return events_bytes_; }

  // The earliest chunk that has not been taken; null if there is none.
  const Entry* peek();
  void take() { waiting_.pop(); }

  [[nodiscard]] const Resumption* resumption(std::uint64_t chunk_offset, std::size_t segment) const;

 private:
  struct Run {
    Nanos time;
    std::uint64_t begin;
    std::uint64_t end;
  };

  struct Sequence {
    std::optional<std::uint64_t> first;
    std::uint64_t next = 0;
  };

  void scan(const TraceReader::Progress& progress);
  std::optional<ChunkHeader> intact_chunk_at(std::uint64_t offset);
  std::uint64_t find_signature(std::uint64_t from);
  void accept(std::uint64_t offset, const ChunkHeader& header);
  void add_to_runs(std::uint64_t offset, const ChunkHeader& header);
  void note_missing(const Recording& recording, std::uint64_t from, std::uint64_t to);
  void check_ending(bool was_finished);
  void keep_pids_apart();
  void find_resumptions(ChunkDecoder& decoder);

  // Calls `visit(const Entry&)` for each events chunk of a run.
  template <class Visit>
  void walk(const Run& run, const Visit& visit);

  TraceBytes& bytes_;
  Damage& damage_;
  std::deque<Recording> recordings_;
  std::vector<Sequence> sequences_;
  std::unordered_map<std::uint64_t, std::uint32_t> recording_numbers_;

  std::vector<Run> runs_;  // in file order at first, then latest first
  std::uint64_t chunks_per_run_ = 1;
  std::uint64_t chunks_in_last_run_ = 0;
  std::uint64_t events_bytes_ = 0;
  std::uint64_t wasted_bytes_ = 0;
  bool has_gaps_ = false;
  std::map<std::uint64_t, std::uint64_t> skips_;  // from where a chunk should be to the next usable one
  std::map<std::pair<std::uint64_t, std::size_t>, Resumption> resumptions_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting_;
};

}  // namespace tacho
