// A trace file that is being made. It appears under its name only when it is whole, and sets aside what was there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/write/trace_file.hpp"

namespace tacho {

class NewTrace {
 public:
  // The path may be none of the inputs. Every failure throws.
  NewTrace(const std::string& path, const std::vector<std::string>& inputs);
  NewTrace(const NewTrace&) = delete;
  NewTrace& operator=(const NewTrace&) = delete;
  ~NewTrace();

  // Fills in the header's size and CRC.
  void add(ChunkHeader header, Bytes payload);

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
