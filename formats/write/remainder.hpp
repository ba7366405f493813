// The *remainder* of a recording is what its buffer holds and its file lacks. This class turns it into the chunks that
// finish a trace. The buffer is not changed, so the work can be repeated or interrupted. A signal handler may use it.
#pragma once

#include <cstdint>

#include "formats/buffer/buffer.hpp"
#include "formats/buffer/history.hpp"
#include "formats/write/about.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class ByteSink {
 public:
  // Sets errno when it fails.
  virtual bool append(Bytes bytes) = 0;
  // Drops what was appended after the first `size` bytes.
  virtual void rewind(std::uint64_t size) = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;

 protected:
  ~ByteSink() = default;
};

class Remainder {
 public:
  explicit Remainder(const Buffer& buffer) : buffer_(buffer), history_(buffer) {}

  // Encodes the events that are still in blocks. Fails if there is no memory, or a chunk was committed meanwhile.
  bool capture();

  // Like capture(), but from another process, while the recorder may be running. It retries, and eventually asks the
  // recorder to delay its commits.
  bool capture_from_outside();

  // Appends what a file with this progress lacks, then the last about chunk.
  bool finish(const FileProgress& file, const Ending& ending, ByteSink& sink);

  // Appends a whole trace of all that the buffer holds.
  bool write_trace(const Ending& ending, ByteSink& sink);

  // Whether finish() or write_trace() failed because a live recorder had overwritten all of the history since the
  // capture. Another capture may succeed.
  [[nodiscard]] bool was_overtaken() const { return overtaken_; }

  // The end of the history at the capture. The chunks from there on are not committed, and will be made anew.
  [[nodiscard]] History::End committed() const { return end_; }

  // The program's events that finish() would add.
  [[nodiscard]] std::uint64_t events_after(const FileProgress& file) const;

 private:
  enum class Copied { all, overwritten, failed };
  bool add_pending(Bytes bytes);
  Copied copy_history(std::uint64_t from, ByteSink& sink) const;
  bool append_about(const AboutFile& file, ByteSink& sink) const;

  Buffer buffer_;
  History history_;
  History::End end_{};
  std::uint64_t captured_tail_ = 0;
  bool overtaken_ = false;
  Mapping memory_;
  Bytes pending_;
  std::uint64_t pending_chunks_ = 0;
  std::uint64_t pending_events_ = 0;
};

}  // namespace tacho
