// libc's wrappers are cancellation points, and sanitizers that watch them assume one table of descriptors for the whole
// process, so the calls that take a descriptor are made directly.
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "platform/file.hpp"
#include "platform/libc.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

template <class... Arguments>
long call(long number, Arguments... arguments) {
  long result = 0;
  do {
    result = syscall(number, arguments...);
  } while (result < 0 && errno == EINTR);
  return result;
}

File open_with(const char* path, int flags, std::uint32_t mode = 0) {
  return File(static_cast<int>(call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode)));
}

std::optional<FileStatus> status_from(long result, const struct stat& info) {
  if (result != 0) return std::nullopt;
  const auto other = S_ISDIR(info.st_mode) ? FileStatus::Kind::directory : FileStatus::Kind::other;
  return FileStatus{.kind = S_ISREG(info.st_mode) ? FileStatus::Kind::regular : other,
                    .size = static_cast<std::uint64_t>(info.st_size),
                    .device = info.st_dev,
                    .inode = info.st_ino,
                    .owner = info.st_uid,
                    .mode = info.st_mode & 07777,
                    .modified = info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
}

std::optional<DiskSpace> space_from(long result, const struct statfs& info) {
  if (result != 0 || info.f_blocks == 0) return std::nullopt;
  const auto block = static_cast<std::uint64_t>(info.f_frsize != 0 ? info.f_frsize : info.f_bsize);
  return DiskSpace{.total = info.f_blocks * block, .available = info.f_bavail * block};
}

struct flock range_of(File::Lock lock) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(lock);
  range.l_len = 1;
  return range;
}

// Going past RLIMIT_FSIZE would raise SIGXFSZ.
bool within_size_limit(std::uint64_t size) {
  if (size <= file_size_limit()) return true;
  errno = EFBIG;
  return false;
}

// A pipe with no reader would raise SIGPIPE, and a file at RLIMIT_FSIZE would raise SIGXFSZ.
long write_without_signal(int descriptor, const void* data, std::size_t size) {
  const SignalsBlocked blocked;
  sigset_t pending;
  sigpending(&pending);
  const long written = call(SYS_write, descriptor, data, size);
  const int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;
  if (written < 0 && (errno == EPIPE || errno == EFBIG) && sigismember(&pending, raised) == 0) {
    const ErrnoKept kept;
    const std::uint64_t just_this = 1ULL << (raised - 1);
    const timespec at_once{};
    call(SYS_rt_sigtimedwait, &just_this, nullptr, &at_once, sizeof just_this);
  }
  return written;
}

}  // namespace

File::~File() {
  if (descriptor_ < 0) return;
  const ErrnoKept kept;
  syscall(SYS_close, descriptor_);
}

File File::open(const char* path, Access access, Links links) {
  constexpr std::array kFlags = {O_RDONLY, O_WRONLY, O_RDWR};
  return open_with(path, kFlags[static_cast<std::size_t>(access)] | (links == Links::refuse ? O_NOFOLLOW : 0));
}

File File::create(const char* path, std::uint32_t mode) {
  File file = open_with(path, O_RDWR | O_CREAT | O_EXCL, mode);
  if (file) call(SYS_fchmod, file.descriptor_, mode);
  return file;
}

void File::renumber(int lowest) {
  if (descriptor_ >= lowest) return;
  if (File higher(static_cast<int>(call(SYS_fcntl, descriptor_, F_DUPFD_CLOEXEC, lowest))); higher) {
    *this = std::move(higher);
  }
}

std::optional<FileStatus> File::status() const {
  struct stat info {};
  return status_from(call(SYS_fstat, descriptor_, &info), info);
}

std::optional<DiskSpace> File::disk_space() const {
  struct statfs info {};
  return space_from(call(SYS_fstatfs, descriptor_, &info), info);
}

std::size_t File::read_at(std::uint64_t offset, std::span<std::uint8_t> into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const long got = call(SYS_pread64, descriptor_, into.data() + done, into.size() - done, offset + done);
    if (got <= 0) break;
    done += static_cast<std::size_t>(got);
  }
  return done;
}

bool File::write_at(std::uint64_t offset, Bytes bytes) const {
  if (!within_size_limit(offset + bytes.size())) return false;
  for (std::size_t done = 0; done < bytes.size();) {
    const long written = call(SYS_pwrite64, descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (written <= 0) return false;
    done += static_cast<std::size_t>(written);
  }
  return true;
}

std::optional<std::size_t> File::write_some(Bytes bytes, std::int64_t timeout) const {
  pollfd writable{.fd = descriptor_, .events = POLLOUT, .revents = 0};
  timespec limit = as_timespec(timeout);
  call(SYS_ppoll, &writable, 1, &limit, nullptr, 0);
  const long written = write_without_signal(descriptor_, bytes.data(), bytes.size());
  if (written < 0 && errno != EAGAIN) return std::nullopt;
  return std::max(written, 0L);
}

bool File::resize(std::uint64_t size) const {
  return within_size_limit(size) && call(SYS_ftruncate, descriptor_, size) == 0;
}

bool File::sync() const { return call(SYS_fdatasync, descriptor_) == 0; }

bool File::try_lock(Lock lock) const {
  struct flock range = range_of(lock);
  return call(SYS_fcntl, descriptor_, F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool File::locked_by_another(Lock lock) const {
  struct flock range = range_of(lock);
  return call(SYS_fcntl, descriptor_, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

Directory::Directory(const char* path) : file_(open_with(path, O_RDONLY | O_DIRECTORY)) {}

const char* Directory::next() {
  for (;;) {
    if (at_ == size_) {
      const long got = call(SYS_getdents64, file_.descriptor(), buffer_.data(), buffer_.size());
      if (got <= 0) return nullptr;
      at_ = 0;
      size_ = static_cast<std::size_t>(got);
    }
    const char* entry = buffer_.data() + at_;
    decltype(dirent::d_reclen) length = 0;
    std::memcpy(&length, entry + offsetof(dirent, d_reclen), sizeof length);
    at_ += length;
    const std::string_view name = entry + offsetof(dirent, d_name);
    if (name != "." && name != "..") return name.data();
  }
}

bool Directory::exclude_others(std::int64_t timeout) const {
  for (Timeout waiting(timeout); call(SYS_flock, file_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (waiting.expired()) return false;
    sleep_for(200'000);
  }
  return true;
}

std::optional<FileStatus> file_status(const char* path, File::Links links) {
  struct stat info {};
  const int flags = links == File::Links::refuse ? AT_SYMLINK_NOFOLLOW : 0;
  return status_from(call(SYS_newfstatat, AT_FDCWD, path, &info, flags), info);
}

std::optional<DiskSpace> disk_space_at(const char* path) {
  struct statfs info {};
  return space_from(call(SYS_statfs, path, &info), info);
}

bool create_folder(const char* path) { return call(SYS_mkdirat, AT_FDCWD, path, 0777) == 0; }

bool remove_file(const char* path) { return call(SYS_unlinkat, AT_FDCWD, path, 0) == 0; }

bool resize_file(const char* path, std::uint64_t size) {
  return within_size_limit(size) && call(SYS_truncate, path, size) == 0;
}

bool rename_file(const char* from, const char* to) {
  if (call(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, kRenameNoReplace) == 0) return true;
  if (errno != EINVAL && errno != ENOSYS) return false;
  // NFS and some other file systems do not support RENAME_NOREPLACE.
  if (file_status(to, File::Links::refuse)) {
    errno = EEXIST;
    return false;
  }
  return std::rename(from, to) == 0;
}

std::string_view read_small_file(const char* path, std::span<char> buffer) {
  const File file = File::open(path, File::Access::read);
  const long got = file ? call(SYS_read, file.descriptor(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<std::size_t>(std::max(got, 0L))};
}

std::uint64_t file_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::size_t descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

int first_discreet_descriptor() { return static_cast<int>(std::min<std::size_t>(descriptor_limit(), 1024) * 3 / 4); }

std::uint64_t mount_namespace() { return file_status("/proc/thread-self/ns/mnt").value_or(FileStatus{}).inode; }

std::uint32_t effective_user() { return geteuid(); }

Path working_directory() {
  std::array<char, sizeof(Path)> buffer{};
  return Path::of(call(SYS_getcwd, buffer.data(), buffer.size()) > 0 && buffer[0] == '/' ? buffer.data() : ".");
}

Path path_outside_emulator(const char* /*path*/) { return {}; }

void warn(std::string_view message) {
  const ErrnoKept kept;
  const auto line = FixedText<sizeof(Message) + 16>::of("tacho: ", message, '\n');
  write_without_signal(STDERR_FILENO, line.c_str(), line.view().size());
}

}  // namespace tacho
