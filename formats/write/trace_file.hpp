// The rules for traces on a disk: none is overwritten, and the disk is never filled. A signal handler may call all of
// this.
#pragma once

#include <cerrno>
#include <cstdint>
#include <string_view>

#include "formats/write/remainder.hpp"
#include "platform/file.hpp"

namespace tacho {

constexpr std::string_view kTraceExtension = ".tacho";

constexpr std::string_view stem_of(std::string_view path) {
  return path.ends_with(kTraceExtension) ? path.substr(0, path.size() - kTraceExtension.size()) : path;
}

// "<stem>.<label>.tacho"
template <class... Parts>
Path sibling_of(std::string_view path, const Parts&... label) {
  return Path::of(stem_of(path), '.', label..., kTraceExtension);
}

// "<stem>.<prefix><n>.tacho", where n is one above the highest in the folder, so that a higher number is a newer file.
Path next_numbered(std::string_view path, std::string_view prefix = "");

// The hidden name under which a file of this recording is written before it takes its place at `path`.
Path partial_for(std::string_view path, std::uint64_t recording);

// Renames whatever is at the path to next_numbered().
bool set_aside(const Path& path);

// Whether the file can grow from `size` by this much within the process's limit and what the disk can spare.
bool has_room(const File& file, std::uint64_t size, std::uint64_t more);

// Truncates the file to `length`, and writes that length into its header.
bool mark_finished(const File& file, std::uint64_t recording, std::uint64_t length);

class FileSink final : public ByteSink {
 public:
  explicit FileSink(const File& file, std::uint64_t size = 0) : file_(file), size_(size) {}

  bool append(Bytes bytes) override;
  void rewind(std::uint64_t size) override { size_ = size; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }

 private:
  const File& file_;
  std::uint64_t size_;
};

// Whether a new trace may have this path, once any file that is there has been set aside. If not, `error` says why.
bool may_take_path(const Path& path, Message& error);

// Renames a complete file to `path`. Any file that is there already is set aside first.
bool put_in_place(const Path& partial, const Path& path);

// Writes a captured remainder as a trace that appears under its name only when it is whole. On failure, `error` says
// why.
bool save_trace(const Buffer& buffer, Remainder& remainder, const Ending& ending, const Path& path, Message& error);

// Saves a snapshot of a buffer that is still being recorded to. `bool capture(Remainder&, Ending&)` is called again if
// the recorder overwrites the whole history while it is being copied.
template <class Capture>
bool save_live_buffer(const Buffer& buffer, const Capture& capture, std::string_view reason, const Path& path,
                      Message& error) {
  constexpr int kMaxCaptures = 10;
  Remainder remainder(buffer);
  Ending ending{.kind = "snapshot", .detail = reason};
  for (int captures = 1; capture(remainder, ending); ++captures) {
    if (save_trace(buffer, remainder, ending, path, error)) return true;
    if (!remainder.was_overtaken() || captures == kMaxCaptures) return false;
  }
  error.assign("cannot take a snapshot: ", Errno{errno});
  return false;
}

}  // namespace tacho
