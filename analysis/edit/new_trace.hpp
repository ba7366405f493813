// A trace file that is being made. It gets its name only when it is complete, and an earlier file of that name is
// renamed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/read/trace.hpp"
#include "formats/write/trace_file.hpp"

namespace tacho {

class ChunkDestination {
 public:
  virtual void add(const Chunk& chunk) = 0;

  // Adds a chunk of another trace, under a new sequence number.
  virtual void add_copy(const ChunkPlace& place, std::uint64_t sequence) = 0;

 protected:
  ~ChunkDestination() = default;
};

class NewTrace final : public ChunkDestination {
 public:
  // The path must not be one of the source's files. Every failure throws.
  NewTrace(const std::string& path, const Trace& source);
  NewTrace(const NewTrace&) = delete;
  NewTrace& operator=(const NewTrace&) = delete;
  ~NewTrace();

  void add(const Chunk& chunk) override;
  void add_copy(const ChunkPlace& place, std::uint64_t sequence) override;

  [[nodiscard]] bool empty() const { return !first_recording_; }
  void finish();

 private:
  [[noreturn]] void fail() const;

  Path path_;
  Path partial_;
  File file_;
  FileSink sink_{file_, FileHeader::kSize};
  std::optional<std::uint64_t> first_recording_;
  std::vector<std::uint8_t> room_;
};

}  // namespace tacho
