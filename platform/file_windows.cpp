// Every file is opened so that others may read, write, rename and remove it meanwhile, as they may on Linux.
#include <cerrno>

#include "platform/file.hpp"
#include "platform/sync.hpp"
#include "platform/user_windows.hpp"

namespace tacho {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr std::size_t kMaxAtOnce = 1 << 30;

File open_with(const WidePath& path, DWORD access, DWORD disposition, DWORD flags,
               SECURITY_ATTRIBUTES* security = nullptr) {
  File file = own_handle(CreateFileW(path.c_str(), access, kShareAll, security, disposition, flags, nullptr));
  if (!file) fail_with_last_error();
  return file;
}

DWORD flags_for(File::Links links) {
  return FILE_FLAG_BACKUP_SEMANTICS | (links == File::Links::refuse ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
}

bool succeeded(BOOL result) { return result != 0 || fail_with_last_error(); }

OVERLAPPED place_at(std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return place;
}

// On Windows, a locked byte cannot be read by others, so the lock bytes lie past the end of any file.
OVERLAPPED place_of(File::Lock lock) { return place_at((1ULL << 62) + static_cast<std::uint64_t>(lock)); }

bool is_refused(HANDLE file, File::Lock lock, DWORD flags) {
  OVERLAPPED place = place_of(lock);
  return LockFileEx(file, flags | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place) == 0 &&
         GetLastError() == ERROR_LOCK_VIOLATION;
}

// Other reparse points, such as a cloud's placeholders, are ordinary files.
bool is_link(HANDLE file, DWORD attributes) {
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         GetFileInformationByHandleEx(file, FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
         IsReparseTagNameSurrogate(tag.ReparseTag) != 0;
}

std::optional<DiskSpace> space_in(const wchar_t* folder) {
  ULARGE_INTEGER available{};
  ULARGE_INTEGER total{};
  if (GetDiskFreeSpaceExW(folder, &available, &total, nullptr) == 0 || total.QuadPart == 0) return std::nullopt;
  return DiskSpace{.total = total.QuadPart, .available = available.QuadPart};
}

}  // namespace

File::~File() {
  if (*this) CloseHandle(handle_of(*this));
}

File File::open(const char* path, Access access, Links links) {
  constexpr std::array<DWORD, 3> kRights = {GENERIC_READ, GENERIC_WRITE, GENERIC_READ | GENERIC_WRITE};
  const DWORD rights = kRights[static_cast<std::size_t>(access)];
  const WidePath wide(path);
  if (!wide.is_device()) return open_with(wide, rights, OPEN_EXISTING, flags_for(links));

  // A pipe's server may learn who we are, but not act as us.
  File device = open_with(wide, rights, OPEN_EXISTING, SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION);
  if (!device && (GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PIPE_BUSY)) errno = ENXIO;
  if (DWORD mode = PIPE_NOWAIT; device) SetNamedPipeHandleState(handle_of(device), &mode, nullptr, nullptr);
  return device;
}

File File::create(const char* path, std::uint32_t mode) {
  NewFileSecurity security(mode);
  // The attribute keeps a buffer's pages from being written to the disk while there is memory for them.
  const DWORD attributes = std::string_view(path).ends_with(".buffer") ? FILE_ATTRIBUTE_TEMPORARY : 0;
  return open_with(WidePath(path), GENERIC_READ | GENERIC_WRITE, CREATE_NEW, attributes | FILE_FLAG_OPEN_REPARSE_POINT,
                   security.attributes());
}

// Programs on Windows do not depend on the numbers of their handles.
void File::renumber(int /*lowest*/) {}
int first_discreet_descriptor() { return 0; }

std::optional<FileStatus> File::status() const {
  errno = EBADF;
  if (!*this) return std::nullopt;
  if (GetFileType(handle_of(*this)) != FILE_TYPE_DISK) return FileStatus{};
  BY_HANDLE_FILE_INFORMATION info{};
  if (!succeeded(GetFileInformationByHandle(handle_of(*this), &info))) return std::nullopt;
  const auto join = [](DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; };
  const auto plain =
      (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileStatus::Kind::directory : FileStatus::Kind::regular;
  return FileStatus{.kind = is_link(handle_of(*this), info.dwFileAttributes) ? FileStatus::Kind::other : plain,
                    .size = join(info.nFileSizeHigh, info.nFileSizeLow),
                    // Wine loses the volume of a file that has been renamed while open.
                    .device = is_under_wine() ? 0 : info.dwVolumeSerialNumber,
                    .inode = join(info.nFileIndexHigh, info.nFileIndexLow),
                    .owner = owner_of(handle_of(*this)),
                    .mode = 0600,
                    .modified = nanos_since_1970(static_cast<std::int64_t>(
                        join(info.ftLastWriteTime.dwHighDateTime, info.ftLastWriteTime.dwLowDateTime)))};
}

std::optional<DiskSpace> File::disk_space() const {
  std::array<wchar_t, sizeof(Path)> path;
  const DWORD size =
      GetFinalPathNameByHandleW(handle_of(*this), path.data(), static_cast<DWORD>(path.size()), FILE_NAME_OPENED);
  if (size == 0 || size >= path.size()) return std::nullopt;
  path[std::wstring_view(path.data(), size).rfind(L'\\') + 1] = L'\0';
  return space_in(path.data());
}

std::size_t File::read_at(std::uint64_t offset, std::span<std::uint8_t> into) const {
  std::size_t done = 0;
  for (DWORD got = 1; *this && got != 0 && done < into.size(); done += got) {
    OVERLAPPED place = place_at(offset + done);
    const auto size = static_cast<DWORD>(std::min(into.size() - done, kMaxAtOnce));
    if (!succeeded(ReadFile(handle_of(*this), into.data() + done, size, &got, &place))) break;
  }
  return done;
}

bool File::write_at(std::uint64_t offset, Bytes bytes) const {
  DWORD written = 0;
  for (std::size_t done = 0; done < bytes.size(); done += written) {
    OVERLAPPED place = place_at(offset + done);
    const auto size = static_cast<DWORD>(std::min(bytes.size() - done, kMaxAtOnce));
    if (!succeeded(WriteFile(handle_of(*this), bytes.data() + done, size, &written, &place)) || written == 0)
      return false;
  }
  return true;
}

std::optional<std::size_t> File::write_some(Bytes bytes, std::int64_t timeout) const {
  for (Timeout waiting(timeout);; sleep_for(1'000'000)) {
    // A non-blocking pipe may accept nothing of a write that does not fit whole, so try smaller pieces.
    for (std::size_t size = std::min(bytes.size(), kMaxAtOnce); size > 0; size /= 4) {
      DWORD written = 0;
      if (!succeeded(WriteFile(handle_of(*this), bytes.data(), static_cast<DWORD>(size), &written, nullptr)))
        return std::nullopt;
      if (written != 0) return written;
    }
    if (waiting.expired()) return 0;
  }
}

bool File::resize(std::uint64_t size) const {
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  return succeeded(SetFileInformationByHandle(handle_of(*this), FileEndOfFileInfo, &end, sizeof end));
}

bool File::sync() const { return succeeded(FlushFileBuffers(handle_of(*this))); }

bool File::try_lock(Lock lock) const {
  // locked_by_another() briefly takes the lock in shared mode, so retry while that may be the cause.
  for (Timeout waiting(1'000'000'000); is_refused(handle_of(*this), lock, LOCKFILE_EXCLUSIVE_LOCK); sleep_for(1)) {
    errno = EACCES;
    if (locked_by_another(lock) || waiting.expired()) return false;
  }
  return true;
}

bool File::locked_by_another(Lock lock) const {
  if (!*this) return false;
  if (is_refused(handle_of(*this), lock, 0)) return true;
  OVERLAPPED place = place_of(lock);
  UnlockFileEx(handle_of(*this), 0, 1, 0, &place);
  return false;
}

Directory::Directory(const char* path)
    : file_(open_with(WidePath(path), GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)) {}

const char* Directory::next() {
  // The end of the buffer holds the name that is returned.
  const std::span<char> name = std::span(buffer_).last(3 * 255 + 3);
  for (;;) {
    if (at_ == size_) {
      const auto room = static_cast<DWORD>(buffer_.size() - name.size());
      if (!file_ || GetFileInformationByHandleEx(handle_of(file_), FileIdBothDirectoryInfo, buffer_.data(), room) == 0)
        return nullptr;
      at_ = 0;
      size_ = room;
    }
    const auto& entry = *reinterpret_cast<const FILE_ID_BOTH_DIR_INFO*>(buffer_.data() + at_);
    at_ = entry.NextEntryOffset == 0 ? size_ : at_ + entry.NextEntryOffset;
    const std::string_view text = to_utf8({entry.FileName, entry.FileNameLength / sizeof(wchar_t)}, name);
    name[text.size()] = '\0';
    if (text != "." && text != "..") return name.data();
  }
}

// A folder cannot be locked. The lock is a named event instead, which exists for as long as its creator keeps it.
bool Directory::exclude_others(std::int64_t timeout) const {
  const FileStatus folder = file_.status().value_or(FileStatus{});
  const auto name = FixedText<64>::of("tacho-folder-", Hex{folder.device}, '-', Hex{folder.inode});
  for (Timeout waiting(timeout); !waiting.expired(); sleep_for(1'000'000)) {
    File event = own_handle(CreateEventA(nullptr, TRUE, FALSE, name.c_str()));
    if (event && GetLastError() == ERROR_ALREADY_EXISTS) continue;
    exclusion_ = std::move(event);
    return true;
  }
  return false;
}

std::optional<FileStatus> file_status(const char* path, File::Links links) {
  const WidePath wide(path);
  // Opening a pipe would connect to it.
  if (wide.is_device()) return FileStatus{};
  File file = open_with(wide, FILE_READ_ATTRIBUTES | READ_CONTROL, OPEN_EXISTING, flags_for(links));
  if (file || errno != EACCES) return file ? file.status() : std::nullopt;

  // For another user's file, the folder's access list may still allow reading the attributes, but not the owner.
  file = open_with(wide, FILE_READ_ATTRIBUTES, OPEN_EXISTING, flags_for(links));
  std::optional<FileStatus> status = file ? file.status() : std::nullopt;
  if (status) status->owner = 0;
  return status;
}

std::optional<DiskSpace> disk_space_at(const char* path) {
  return space_in(WidePath(Path::of(folder_in_path(path)).c_str()).c_str());
}

bool create_folder(const char* path) { return succeeded(CreateDirectoryW(WidePath(path).c_str(), nullptr)); }

bool remove_file(const char* path) {
  const WidePath wide(path);
  // DeleteFileW() may fail for a mapped file. The fallback deletes the file when its last handle is closed.
  return succeeded(DeleteFileW(wide.c_str())) ||
         (errno == EACCES &&
          open_with(wide, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT));
}

bool resize_file(const char* path, std::uint64_t size) {
  const File file = File::open(path, File::Access::write);
  return file && file.resize(size);
}

bool rename_file(const char* from, const char* to) {
  return succeeded(MoveFileExW(WidePath(from).c_str(), WidePath(to).c_str(), 0));
}

std::string_view read_small_file(const char* path, std::span<char> buffer) {
  const File file = File::open(path, File::Access::read);
  return {buffer.data(), file.read_at(0, {reinterpret_cast<std::uint8_t*>(buffer.data()), buffer.size()})};
}

std::uint64_t file_size_limit() { return ~0ULL; }
std::uint64_t mount_namespace() { return 0; }

Path working_directory() { return WidePath(".").shown(); }

Path path_outside_emulator(const char* path) {
  static constinit SystemFunction<char * CDECL(const wchar_t*)> unix_name{L"kernel32.dll", "wine_get_unix_file_name"};
  char* const name = unix_name.get() != nullptr ? unix_name.get()(WidePath(path).c_str()) : nullptr;
  if (name == nullptr) return {};
  const Path outside = Path::of(name);
  HeapFree(GetProcessHeap(), 0, name);
  return outside;
}

void warn(std::string_view message) {
  const auto line = FixedText<sizeof(Message) + 16>::of("tacho: ", message, '\n');
  std::array<wchar_t, sizeof line> wide{};
  const int size = MultiByteToWideChar(CP_UTF8, 0, line.c_str(), -1, wide.data(), static_cast<int>(wide.size()));
  HANDLE output = GetStdHandle(STD_ERROR_HANDLE);
  DWORD done = 0;
  // A console has a code page of its own, and a program with a window may have no standard error at all.
  if (WriteConsoleW(output, wide.data(), static_cast<DWORD>(std::max(size - 1, 0)), &done, nullptr) == 0 &&
      WriteFile(output, line.c_str(), static_cast<DWORD>(line.view().size()), &done, nullptr) == 0) {
    OutputDebugStringW(wide.data());
  }
}

}  // namespace tacho
