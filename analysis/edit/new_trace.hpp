// A trace file that is being made. It gets its name only when it is complete, and an earlier file of that name is
// renamed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/write/trace_file.hpp"

namespace tacho {

class NewTrace {
 public:
  // The path must not be one of the inputs. Every failure throws.
  NewTrace(const std::string& path, const std::vector<std::string>& inputs);
  NewTrace(const NewTrace&) = delete;
  NewTrace& operator=(const NewTrace&) = delete;
  ~NewTrace();

  void add(const Chunk& chunk);

  [[nodiscard]] bool empty() const { return !first_recording_; }
  void finish();

 private:
  [[noreturn]] void fail() const;

  Path path_;
  Path partial_;
  File file_;
  FileSink sink_{file_, FileHeader::kSize};
  std::optional<std::uint64_t> first_recording_;
};

}  // namespace tacho
