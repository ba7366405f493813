// A first pass over a trace: checks each chunk, finds the damage, and lists the recordings and their events chunks.
#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "formats/read/recording.hpp"
#include "formats/read/thread_pool.hpp"
#include "formats/read/trace_bytes.hpp"

namespace tacho {

// Gets the share of some work that is done, from 0 to 1, many times a second.
using Progress = std::function<void(double)>;

// What is gone, a sentence each. Past a screenful they are only counted.
class Damage {
 public:
  void add(std::string sentence);

  // For a chunk whose checksum holds. Each counts once, however often it is read.
  void add_malformed(std::uint64_t chunk_offset, bool whole_chunk);

  [[nodiscard]] const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  std::vector<std::string> sentences_;
  std::uint64_t count_ = 0;
  std::set<std::uint64_t> malformed_;
};

struct ChunkPlace {
  std::uint64_t offset;
  ChunkHeader header;
  std::uint32_t recording;  // its position in ChunkIndex::recordings
};

struct ChunkIndex {
  std::deque<Recording> recordings;  // never empty
  std::vector<ChunkPlace> chunks;    // the intact events chunks, in file order
  bool has_gaps = false;             // a piece of some stream may be missing
};

// Throws UnreadableTrace.
ChunkIndex index_chunks(const TraceBytes& bytes, ThreadPool& pool, Damage& damage, const Progress& progress);

}  // namespace tacho
