// Files without the heap and without cancellation points. A signal handler may call all of this. Failures set errno.
#pragma once

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "platform/text.hpp"

namespace tacho {

#ifdef _WIN32
constexpr bool kOnWindows = true;
constexpr int kOverCap = EFBIG;  // values of errno
constexpr int kReplaced = ENOENT;
#else
constexpr bool kOnWindows = false;
constexpr int kOverCap = EDQUOT;
constexpr int kReplaced = ESTALE;
#endif

// Paths are UTF-8 on Windows. Tacho itself writes the first of these separators.
constexpr std::string_view kSeparators = kOnWindows ? "\\/" : "/";

using Bytes = std::span<const std::uint8_t>;

struct FileStatus {
  enum class Kind { regular, directory, other };
  Kind kind = Kind::other;
  std::uint64_t size = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint32_t owner = 0;
  std::uint32_t mode = 0;
  std::int64_t modified = 0;  // nanoseconds since 1970

  [[nodiscard]] bool same_file(const FileStatus& other) const { return device == other.device && inode == other.inode; }
};

struct DiskSpace {
  std::uint64_t total = 0;
  std::uint64_t available = 0;

  // Tacho leaves a disk its last 64 MiB or 5%, whichever is less.
  [[nodiscard]] bool can_spare(std::uint64_t bytes) const {
    return available >= bytes + std::min<std::uint64_t>(64 << 20, total / 20);
  }
};

// Owns a descriptor, which never survives exec and never blocks in open().
class File {
 public:
  enum class Access { read, write, read_write };
  enum class Links { follow, refuse };

  // A file's locks are independent, and last until its descriptor and all mappings made from it are gone.
  enum class Lock { owner, recovery };

  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(other.release()) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  static File open(const char* path, Access access, Links links = Links::follow);
  // Fails if the path exists. The file gets `mode` whatever the umask.
  static File create(const char* path, std::uint32_t mode);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

  // Moves the descriptor to a number of at least `lowest`, if one is free.
  void renumber(int lowest);

  [[nodiscard]] std::optional<FileStatus> status() const;
  [[nodiscard]] std::optional<DiskSpace> disk_space() const;

  // Returns how many bytes there were, which is fewer at the end of the file or on an error.
  [[nodiscard]] std::size_t read_at(std::uint64_t offset, std::span<std::uint8_t> into) const;
  [[nodiscard]] bool write_at(std::uint64_t offset, Bytes bytes) const;
  // For a pipe: writes what it takes within the time, and raises no SIGPIPE. Nothing if it fails.
  [[nodiscard]] std::optional<std::size_t> write_some(Bytes bytes, std::int64_t timeout) const;
  [[nodiscard]] bool resize(std::uint64_t size) const;
  [[nodiscard]] bool sync() const;

  // False only if someone else holds the lock. On a file system without locks, it always succeeds.
  [[nodiscard]] bool try_lock(Lock lock) const;
  [[nodiscard]] bool locked_by_another(Lock lock) const;

 private:
  int descriptor_ = -1;
};

#ifdef _WIN32
// A File owns any kind of handle. Only the low 32 bits of one are significant.
inline File own_handle(void* handle) {
  return File(handle == nullptr ? -1 : static_cast<int>(reinterpret_cast<std::intptr_t>(handle)));
}
inline void* handle_of(const File& file) { return reinterpret_cast<void*>(std::intptr_t{file.descriptor()}); }
#endif

// The names in a directory, without "." and "..".
class Directory {
 public:
  explicit Directory(const char* path);

  // Valid until the next call; null at the end.
  const char* next();

  // Locks the directory against other Tacho processes until this object is destroyed. Returns false if that timed out.
  bool exclude_others(std::int64_t timeout) const;

 private:
  File file_;
  mutable File exclusion_;  // where a directory cannot be locked itself
  alignas(8) std::array<char, 2048> buffer_{};
  std::size_t at_ = 0;
  std::size_t size_ = 0;
};

std::optional<FileStatus> file_status(const char* path, File::Links links = File::Links::follow);
std::optional<DiskSpace> disk_space_at(const char* path);
bool create_folder(const char* path);
bool remove_file(const char* path);
bool resize_file(const char* path, std::uint64_t size);
// Fails with EEXIST rather than replace a file.
bool rename_file(const char* from, const char* to);

// The start of a file, such as one of /proc; empty if it cannot be read.
std::string_view read_small_file(const char* path, std::span<char> buffer);

// The largest file that this process may write.
std::uint64_t file_size_limit();

std::size_t descriptor_limit();
// A high number from which to allocate Tacho's descriptors, so that the program's own keep their untraced numbers.
int first_discreet_descriptor();

// A number for this process's view of the file systems; 0 if it is not known.
std::uint64_t mount_namespace();

std::uint32_t effective_user();
Path working_directory();

// The same file's path on the Linux machine, for a program under Wine; else empty.
Path path_outside_emulator(const char* path);

// Writes "tacho: MESSAGE" as one line on standard error.
void warn(std::string_view message);

constexpr std::string_view name_in_path(std::string_view path) {
  return path.substr(path.find_last_of(kSeparators) + 1);
}

// The result includes the final slash.
constexpr std::string_view folder_in_path(std::string_view path) {
  return name_in_path(path) == path ? "./" : path.substr(0, path.find_last_of(kSeparators) + 1);
}

// Whether it starts at a root or a drive, and so not in the working directory.
constexpr bool is_rooted(std::string_view path) {
  return path.find_first_of(kSeparators) == 0 || (kOnWindows && path.find(':') == 1);
}

// What goes between a folder's path and a name in it.
constexpr std::string_view separator_after(std::string_view folder) {
  return kSeparators.substr(0, !folder.empty() && name_in_path(folder).empty() ? 0 : 1);
}

}  // namespace tacho
