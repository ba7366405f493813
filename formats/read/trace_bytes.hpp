// The bytes of a trace: those of its file, and for an unfinished one those that a recovery would add.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "formats/chunk.hpp"
#include "platform/file.hpp"

namespace tacho {

// Nothing can be read: the file is missing, no trace, or of a newer version. what() names the cause but not the file.
class UnreadableTrace : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class TraceBytes {
 public:
  // Throws UnreadableTrace.
  explicit TraceBytes(const std::filesystem::path& path);

  // Chunks that are in no file.
  explicit TraceBytes(std::vector<std::uint8_t> chunks) : from_buffer_(std::move(chunks)) {}

  // Gives up the file's descriptor. Each read then opens the file again, and gives nothing if it has been replaced.
  void close() { file_ = {}; }

  // Gives fewer bytes at the end. They may be in `room`, which grows as needed. Any thread may call this.
  Bytes read(std::uint64_t offset, std::size_t size, std::vector<std::uint8_t>& room) const;

  [[nodiscard]] std::uint64_t size() const { return from_file_ + from_buffer_.size(); }
  [[nodiscard]] std::uint64_t file_size() const { return file_size_; }
  [[nodiscard]] const std::optional<FileHeader>& header() const { return header_; }  // nothing if it is damaged
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] bool uses_buffer() const { return file_size_ > 0 && !from_buffer_.empty(); }

  // Where an unfinished trace's buffer should have been, if it is not there.
  [[nodiscard]] const std::string& missing_buffer() const { return missing_buffer_; }

 private:
  void check_version();
  void add_buffer(std::uint32_t owner);

  [[nodiscard]] File reopen() const;

  std::string path_;
  File file_;
  FileStatus status_;
  std::uint64_t file_size_ = 0;
  std::uint64_t from_file_ = 0;
  std::vector<std::uint8_t> from_buffer_;
  std::optional<FileHeader> header_;
  bool running_ = false;
  std::string missing_buffer_;
};

}  // namespace tacho
