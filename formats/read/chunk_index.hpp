// A first pass over a trace: checks each chunk, finds the damage, and lists the recordings and their events chunks.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "formats/read/recording.hpp"
#include "formats/read/thread_pool.hpp"
#include "formats/read/trace_bytes.hpp"

namespace tacho {

// Gets the share of some work that is done, from 0 to 1, many times a second.
using Progress = std::function<void(double)>;

// What is gone, a sentence each. Past a screenful they are only counted. Any thread may use it.
class Damage {
 public:
  void add(std::string sentence);

  // For a chunk whose checksum holds. Each counts once, however often it is read.
  void add_malformed(std::uint64_t chunk_offset, bool whole_chunk);

  [[nodiscard]] std::vector<std::string> sentences() const;

 private:
  mutable std::recursive_mutex mutex_;  // guards all that follows
  std::vector<std::string> sentences_;
  std::uint64_t count_ = 0;
  std::set<std::uint64_t> malformed_;
};

struct OpenedFile {
  std::string path;                 // as the user gave it
  std::optional<TraceBytes> bytes;  // absent if nothing of it can be read
  Damage damage = {};
};

struct ChunkPlace {
  OpenedFile* file;
  std::uint64_t offset;
  ChunkHeader header;
  std::uint32_t recording;  // its position in ChunkIndex::recordings

  // The bytes may be in `room`. Any thread may call this.
  Bytes payload(std::vector<std::uint8_t>& room) const {
    return file->bytes ? file->bytes->read(offset + ChunkHeader::kSize, header.payload_size, room) : Bytes();
  }
};

struct ChunkIndex {
  std::vector<std::shared_ptr<OpenedFile>> files;
  std::deque<Recording> recordings;  // never empty
  std::vector<ChunkPlace> chunks;    // the intact events chunks; those of a recording are in their order
  bool has_gaps = false;             // a piece of some stream may be missing
};

// Throws UnreadableTrace.
ChunkIndex index_chunks(std::shared_ptr<OpenedFile> file, ThreadPool& pool, const Progress& progress);

// Lists what several files hold, in their order. A recording that is in several is listed for each. A file that cannot
// be read counts as damaged. Throws UnreadableTrace, which names a file, if none can be read.
ChunkIndex index_files(std::span<const std::string> paths, ThreadPool& pool, const Progress& progress);

}  // namespace tacho
