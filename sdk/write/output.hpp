// Writes the history's chunks to the trace, and finishes it. One thread at a time may use it, with signals blocked.
//
// A write that fails is tried again later from the same byte, so the trace goes on once a full disk has room.
#pragma once

#include <atomic>
#include <cstdint>

#include "formats/write/remainder.hpp"
#include "sdk/buffer/storage.hpp"

namespace tacho {

// The trace's descriptor, where it is in the program's table. A forked child must close it, or it would hold the lock.
struct SharedDescriptor {
  std::int64_t number;  // 0 if there is none
  std::uint64_t device;
  std::uint64_t inode;

  void close_if_still_ours() const;
};

class TraceSink final : ByteSink {
 public:
  TraceSink(const Settings& settings, Storage& storage, EventCount& progress);
  TraceSink(const TraceSink&) = delete;
  TraceSink& operator=(const TraceSink&) = delete;
  ~TraceSink() { close(); }

  // Creates the trace. Without `own_descriptors`, the program may close our descriptor, so it is checked before use.
  bool open(bool own_descriptors, Message& error);
  void close();

  // Lets the next write_waiting() add an about chunk, however recent the last one is.
  void expedite_about() { last_about_ = 0; }

  // Writes all that is waiting. Returns false if the output has failed, or took nothing for `timeout`.
  bool write_waiting(Nanos timeout);

  // Goes back to what the buffer says is in the file, after the thread that was writing has been terminated.
  void forget_unfinished_write();

  // Adds the captured remainder and ends the trace. What cannot be written counts as lost, and `complaint` says so.
  void finish(Remainder& remainder, const Ending& ending, Message& complaint);

  [[nodiscard]] const Path& path() const { return path_; }
  // Removes the oldest traces until this much more fits under TACHO_MAX_SIZE, and returns whether it does.
  bool make_room(std::uint64_t bytes) const;
  // Does that for the next part of this trace.
  void make_room_ahead() { static_cast<void>(has_room_for(0)); }
  [[nodiscard]] bool is_file() const { return !stream_; }

  // Any thread may call these three functions.
  [[nodiscard]] SharedDescriptor shared_descriptor() const { return shared_.load(); }
  [[nodiscard]] const std::atomic<std::uint64_t>& keep_from() const { return keep_from_; }
  [[nodiscard]] bool failing() const { return error_ != 0; }

 private:
  bool create_file();
  void adopt(File file);
  bool usable();
  [[nodiscard]] bool still_ours() const;

  bool queue_next(std::uint64_t goal);
  bool queue_chunk(const ChunkHeader& chunk);
  [[nodiscard]] Bytes about(const Ending& ending);
  bool has_room_for(std::size_t bytes);
  bool rotate();
  void publish_path() const;
  bool write_queued(Nanos timeout);
  bool write(Bytes& bytes, Nanos timeout);
  bool write_ending(const Ending& ending);
  bool mark_finished();

  bool append(Bytes bytes) override;
  void rewind(std::uint64_t size) override { size_ = size; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }

  const Settings& settings_;
  Storage& storage_;
  const Buffer& buffer_;
  EventCount& progress_;

  Path path_;
  File file_;
  FileStatus identity_;
  bool stream_ = false;
  bool own_descriptors_ = false;

  FileProgress written_;  // whole chunks
  FileProgress queued_;   // as it will be once `queue_` is written
  std::array<Bytes, 2> queue_;
  std::uint64_t size_ = 0;
  std::uint64_t cap_checked_until_ = 0;
  std::uint64_t about_version_ = ~0ULL;
  std::size_t about_size_ = 0;
  Nanos last_write_ = 0;
  Nanos last_about_ = 0;
  std::array<std::uint8_t, FileHeader::kSize> file_header_{};
  Mapping about_room_;

  std::atomic<std::uint64_t> keep_from_ = 0;  // publishes that the chunks before it are no longer read
  std::atomic<int> error_ = 0;
  Versioned<SharedDescriptor> shared_{};
};

}  // namespace tacho
