#include "formats/read/trace_bytes.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>

#include "formats/read/vector_sink.hpp"
#include "formats/write/recovery.hpp"

namespace tacho {
namespace {

struct Compression {
  std::string_view signature;
  const char* name;
  const char* command;  // writes the original to standard output
};

constexpr std::array<Compression, 6> kCompressions = {{
    {"\x1f\x8b", "gzip", "gzip -dc"},
    {"\x28\xb5\x2f\xfd", "zstd", "zstd -dc"},
    {"\xfd\x37zXZ", "xz", "xz -dc"},
    {"BZh", "bzip2", "bzip2 -dc"},
    {"\x04\x22\x4d\x18", "lz4", "lz4 -dc"},
    {"PK\x03\x04", "zip", "unzip -p"},
}};

// Compressors store some chunks as they are, so such a file could otherwise pass for a damaged trace.
void refuse_if_compressed(Bytes start) {
  for (const auto& [signature, name, command] : kCompressions) {
    if (!as_text(start).starts_with(signature)) continue;
    throw UnreadableTrace(
        Message::of("it is compressed with ", name, "; unpack it, or try: ", command, " FILE | tacho COMMAND -")
            .c_str());
  }
}

}  // namespace

TraceBytes::TraceBytes(const std::filesystem::path& path)
    : path_(reinterpret_cast<const char*>(path.u8string().c_str())),
      file_(File::open(path_.c_str(), File::Access::read)) {
  // The lock before the size: what a process wrote before it let go is all there.
  running_ = file_ && file_.locked_by_another(File::Lock::owner);
  const std::optional<FileStatus> status = file_ ? file_.status() : std::nullopt;
  if (!status) throw UnreadableTrace(Message::of(Errno{errno}).c_str());
  if (status->kind == FileStatus::Kind::directory) throw UnreadableTrace("it is a directory, not a trace");
  if (status->kind == FileStatus::Kind::other) throw UnreadableTrace("it is a device, not a trace");
  if (status->size == 0) throw UnreadableTrace("it is empty, not a Tacho trace");
  status_ = *status;
  from_file_ = file_size_ = status->size;
  check_version();

  if (header_ && header_->length != 0) {
    running_ = false;
    from_file_ = file_size_ = file_.status().value_or(*status).size;
  } else if (header_) {
    add_buffer(status->owner);
  }
}

void TraceBytes::check_version() {
  std::vector<std::uint8_t> room;
  const Bytes start = read(0, FileHeader::kSize, room);
  header_ = FileHeader::decode(start);
  ByteReader in(start);
  if (as_text(in.bytes(kFileSignature.size())) != kFileSignature) return refuse_if_compressed(start);
  const auto version = in.fixed<std::uint32_t>();
  if (version <= kFormatVersion) return;

  // A header that would be whole as one of our version has only had its version damaged.
  const FileHeader ours{.recording = in.fixed<std::uint64_t>(), .length = in.fixed<std::uint64_t>()};
  const bool damaged =
      !header_ && version > 0xff && std::ranges::equal(Bytes(ours.encode()).subspan(12), start.subspan(12));
  if (damaged) return;
  throw UnreadableTrace("its format is version " + std::to_string(version) + ", newer than version " +
                        std::to_string(kFormatVersion) + " that this tacho reads; use a later release");
}

void TraceBytes::add_buffer(std::uint32_t owner) {
  const Path path = buffer_of_trace(file_);
  Message error;
  const std::optional<BufferFile> file = path.empty() ? std::nullopt : BufferFile::open(path.c_str(), owner, error);
  const std::optional<Buffer> buffer = file ? file->buffer() : std::nullopt;
  if (!buffer || buffer->header().recording != header_->recording) {
    missing_buffer_ = path.view();
    // Someone may have finished the trace just now.
    from_file_ = file_size_ = file_.status().value_or(FileStatus{}).size;
    return;
  }

  running_ = file->owner_alive();
  const FileProgress progress = buffer->header().file.load();
  const FileStatus status = file_.status().value_or(FileStatus{});
  // The buffer may belong to the file before or after this one in a rotation. A dead process's goes with a copy too.
  if (status.inode != progress.inode && (running_ || status.size < progress.file_size)) return;

  // A stream that is too busy to be caught between two commits is at most a moment ahead of its file.
  Remainder remainder(*buffer);
  VectorSink sink(from_buffer_);
  const bool file_has_events = progress.first_sequence != progress.next_sequence;
  if ((file_has_events ? remainder.capture() : remainder.capture_from_outside()) &&
      remainder.finish(progress, running_ ? Ending{"running"} : Ending::of_dead_process(*buffer), sink)) {
    from_file_ = std::min(progress.file_size, status.size);
  } else {
    from_buffer_.clear();
  }
}

File TraceBytes::reopen() const {
  File file = File::open(path_.c_str(), File::Access::read);
  return file && file.status().value_or(FileStatus{}).same_file(status_) ? std::move(file) : File();
}

Bytes TraceBytes::read(std::uint64_t offset, std::size_t size, std::vector<std::uint8_t>& room) const {
  if (offset >= this->size()) return {};
  size = std::min(size, this->size() - offset);
  if (offset >= from_file_) return Bytes(from_buffer_).subspan(offset - from_file_, size);

  if (room.size() < size) room.resize(size);
  const std::size_t in_file = std::min(size, from_file_ - offset);
  const std::span into = std::span(room).first(in_file);
  const std::size_t got = file_ ? file_.read_at(offset, into) : reopen().read_at(offset, into);
  if (got < in_file) return Bytes(room).first(got);
  std::copy_n(from_buffer_.data(), size - in_file, room.data() + in_file);
  return Bytes(room).first(size);
}

}  // namespace tacho
