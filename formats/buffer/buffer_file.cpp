#include "formats/buffer/buffer_file.hpp"

#include <algorithm>
#include <cerrno>

#include "platform/clock.hpp"

namespace tacho {

FixedText<64> BufferFile::name_for(std::uint32_t user, std::uint32_t pid, std::uint64_t recording) {
  return FixedText<64>::of("tacho-", user, '-', pid, '-', Hex{recording}, ".buffer");
}

bool BufferFile::is_name(std::string_view name, std::optional<std::uint32_t> user) {
  return name.ends_with(".buffer") &&
         name.starts_with(user ? FixedText<32>::of("tacho-", *user, '-').view() : "tacho-");
}

bool BufferFile::is_in_use(const char* path) {
  return file_status(path, File::Links::refuse).value_or(FileStatus{}).kind == FileStatus::Kind::regular &&
         File::open(path, File::Access::read, File::Links::refuse).locked_by_another(File::Lock::owner);
}

std::optional<BufferFile> BufferFile::open(const char* path, std::uint32_t user, Message& error) {
  BufferFile opened;
  // Opening a device can have side effects, so check the file's type first.
  std::optional<FileStatus> status = file_status(path, File::Links::refuse);
  const auto trusted = [&] {
    return status->kind == FileStatus::Kind::regular && status->owner == user && (status->mode & 022) == 0;
  };
  if (status && trusted()) {
    opened.file_ = File::open(path, File::Access::read_write, File::Links::refuse);
    status = opened.file_ ? opened.file_.status() : std::nullopt;
  }
  if (status && !trusted()) {
    error.assign(Quoted{path}, " is not a file that only user ", user, " may write");
    return std::nullopt;
  }
  if (status) {
    // A live recorder's sites grow past the current end of the file.
    const std::size_t size = std::min(status->size, 3 * BufferLayout::kMaxBytes) + BufferLayout::kSitesBytes;
    opened.mapping_ = Mapping::of(opened.file_, size, Mapping::Sharing::read_write);
  }
  if (opened.mapping_) return opened;
  error.assign("cannot open ", Quoted{path}, ": ", Errno{errno});
  return std::nullopt;
}

std::optional<Buffer> BufferFile::buffer() const {
  // On a full tmpfs even reading a page that was never written raises SIGBUS, and read() does not.
  std::array<std::uint8_t, sizeof BufferHeader::kSignature> signature{};
  const std::optional<FileStatus> status = file_.status();
  if (!status || file_.read_at(0, signature) == 0 || signature == decltype(signature){}) return std::nullopt;
  const std::optional<Buffer> buffer = Buffer::in(mapping_.bytes().first(std::min(status->size, mapping_.size())));
  return buffer && buffer->header().useless == 0 ? buffer : std::nullopt;
}

bool BufferFile::is_abandoned() const {
  std::uint64_t signature = 0;
  const std::optional<FileStatus> status = file_.status();
  const std::size_t got = file_.read_at(0, {reinterpret_cast<std::uint8_t*>(&signature), sizeof signature});
  if (!status || owner_alive()) return false;
  // An empty file may be one that its recorder is about to lock.
  if (got == 0) return wall_now() - status->modified > 60 * kSecond;
  return signature == 0 || (signature == BufferHeader::kSignature && !buffer());
}

}  // namespace tacho
