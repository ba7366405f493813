#include "analysis/live/live_source.hpp"

#include <algorithm>

#include "formats/crc32.hpp"
#include "formats/read/vector_sink.hpp"
#include "formats/write/recovery.hpp"

namespace tacho {
namespace {

// The scheduler's events take up to 100 ms to reach the buffer, and all take up to a second to reach the file.
constexpr Nanos kBufferDelay = 300 * kMillisecond;
constexpr Nanos kFileDelay = 1200 * kMillisecond;

// Fills a buffer from an offset, and returns whether there were that many bytes.
using ReadAt = std::function<bool(std::uint64_t offset, std::span<std::uint8_t> into)>;

// Takes the whole chunks from `offset` on, and moves that past them.
void take_chunks(const ReadAt& read, std::uint64_t& offset, Nanos most, LiveUpdate& update) {
  std::vector<std::pair<std::uint64_t, ChunkHeader>> found;
  std::array<std::uint8_t, ChunkHeader::kSize> bytes{};
  while (read(offset, bytes)) {
    const std::optional<ChunkHeader> header = ChunkHeader::decode(bytes);
    if (!header || header->payload_size > kMaxChunkBytes ||
        !read(offset + header->chunk_size() - 1, std::span(bytes).first(1)))
      break;
    found.emplace_back(offset, *header);
    offset += header->chunk_size();
    if (header->kind == ChunkKind::events) update.seen_alive = std::max(update.seen_alive, header->last);
  }
  for (const auto& [at, header] : found) {
    const bool is_events = header.kind == ChunkKind::events;
    if (is_events && update.chunks.empty() && header.last < update.seen_alive - most) continue;
    std::vector<std::uint8_t> chunk(header.chunk_size());
    const Bytes payload = Bytes(chunk).subspan(ChunkHeader::kSize);
    if (!read(at, chunk) || crc32(payload) != header.payload_crc) continue;
    Recording recording;
    recording.id = header.recording;
    if (header.kind == ChunkKind::about && read_about(payload, recording)) update.recording = std::move(recording);
    if (!is_events) continue;
    auto file = std::make_shared<OpenedFile>();
    file->bytes.emplace(std::move(chunk));
    update.chunks.push_back({file, {file.get(), 0, header, 0}});
  }
}

class BufferSource final : public LiveSource {
 public:
  BufferSource(BufferFile file, const Buffer& buffer) : file_(std::move(file)), buffer_(buffer) {}

  // The buffer's file is removed when the trace is finished, but its last events stay in this process's mapping.
  LiveUpdate poll(Nanos most) override {
    LiveUpdate update{.has_ended = !file_.buffer() || !file_.owner_alive(), .delay = kBufferDelay};
    Remainder remainder(buffer_);
    std::vector<std::uint8_t> bytes;
    VectorSink sink(bytes);
    const Ending ending = update.has_ended ? Ending::of_dead_process(buffer_) : Ending{"running"};
    if (!remainder.capture_from_outside() || !remainder.finish({.history = taken_.head}, ending, sink)) return update;

    const auto read = [&](std::uint64_t offset, std::span<std::uint8_t> into) {
      if (offset + into.size() <= bytes.size()) std::copy_n(bytes.data() + offset, into.size(), into.data());
      return offset + into.size() <= bytes.size();
    };
    std::uint64_t offset = 0;
    update.seen_alive = buffer_.header().seen_alive;
    take_chunks(read, offset, most, update);
    taken_ = remainder.committed();
    const auto unwritten = std::ranges::find_if(
        update.chunks, [this](const LiveChunk& any) { return any.place.header.sequence >= taken_.chunks; });
    update.unwritten.assign(unwritten, update.chunks.end());
    update.chunks.erase(unwritten, update.chunks.end());
    return update;
  }

 private:
  BufferFile file_;
  Buffer buffer_;
  History::End taken_{};
};

class FileSource final : public LiveSource {
 public:
  FileSource(std::string path, File file) : path_(std::move(path)), file_(std::move(file)) {}

  LiveUpdate poll(Nanos most) override {
    LiveUpdate update{.delay = kFileDelay};
    const bool is_written = file_.locked_by_another(File::Lock::owner);
    const auto read = [this](std::uint64_t offset, std::span<std::uint8_t> into) {
      return file_.read_at(offset, into) == into.size();
    };
    take_chunks(read, offset_, most, update);
    if (update.recording) is_rotated_ = update.recording->ending_detail == "rotated";
    if (is_written) return update;

    // After a rotation, the path soon names the next file.
    File next = File::open(path_.c_str(), File::Access::read);
    const std::optional<FileStatus> status = next ? next.status() : std::nullopt;
    const bool is_other = status && !status->same_file(file_.status().value_or(*status));
    update.has_ended = !is_rotated_ || (status && !is_other);
    if (update.has_ended || !is_other) return update;
    file_ = std::move(next);
    offset_ = FileHeader::kSize;
    update.recording.reset();
    return update;
  }

 private:
  std::string path_;
  File file_;
  std::uint64_t offset_ = FileHeader::kSize;
  bool is_rotated_ = false;
};

}  // namespace

std::unique_ptr<LiveSource> follow_buffer(BufferFile file) {
  const std::optional<Buffer> buffer = file.buffer();
  if (!buffer) throw UnreadableTrace("the recording has just ended");
  return std::make_unique<BufferSource>(std::move(file), *buffer);
}

std::unique_ptr<LiveSource> follow_trace(const std::string& path) {
  File file = File::open(path.c_str(), File::Access::read);
  const std::optional<FileStatus> status = file ? file.status() : std::nullopt;
  if (!status) throw UnreadableTrace(Message::of(path, ": ", Errno{errno}).c_str());
  std::array<std::uint8_t, FileHeader::kSize> start{};
  const std::optional<FileHeader> header = FileHeader::decode(Bytes(start).first(file.read_at(0, start)));
  if (!header || header->version > kFormatVersion)
    throw UnreadableTrace(path + ": it is not a trace that this tacho can follow");

  const Path named = buffer_of_trace(file);
  Message error;
  std::optional<BufferFile> buffer =
      named.empty() ? std::nullopt : BufferFile::open(named.c_str(), status->owner, error);
  const std::optional<Buffer> contents = buffer ? buffer->buffer() : std::nullopt;
  if (buffer && contents && contents->header().recording == header->recording) return follow_buffer(std::move(*buffer));
  return std::make_unique<FileSource>(path, std::move(file));
}

}  // namespace tacho
