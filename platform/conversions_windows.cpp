#include <cerrno>

#include "platform/windows.hpp"

namespace tacho {
namespace {

struct Error {
  DWORD code;
  int number;
};

constexpr std::array<Error, 23> kErrors = {{
    {ERROR_FILE_NOT_FOUND, ENOENT},    {ERROR_PATH_NOT_FOUND, ENOENT},
    {ERROR_INVALID_DRIVE, ENOENT},     {ERROR_BAD_NETPATH, ENOENT},
    {ERROR_BAD_NET_NAME, ENOENT},      {ERROR_DELETE_PENDING, ENOENT},
    {ERROR_DIRECTORY, ENOTDIR},        {ERROR_INVALID_NAME, EINVAL},
    {ERROR_BAD_PATHNAME, EINVAL},      {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
    {ERROR_ACCESS_DENIED, EACCES},     {ERROR_SHARING_VIOLATION, EACCES},
    {ERROR_LOCK_VIOLATION, EACCES},    {ERROR_WRITE_PROTECT, EROFS},
    {ERROR_FILE_EXISTS, EEXIST},       {ERROR_ALREADY_EXISTS, EEXIST},
    {ERROR_DISK_FULL, ENOSPC},         {ERROR_HANDLE_DISK_FULL, ENOSPC},
    {ERROR_NOT_ENOUGH_MEMORY, ENOMEM}, {ERROR_COMMITMENT_LIMIT, ENOMEM},
    {ERROR_BROKEN_PIPE, EPIPE},        {ERROR_NO_DATA, EPIPE},
    {ERROR_PIPE_NOT_CONNECTED, EPIPE},
}};

constexpr std::wstring_view kLong = L"\\\\?\\";
constexpr std::wstring_view kLongShare = L"\\\\?\\UNC\\";

// Windows requires a folder's path to leave room for an 8.3 file name within MAX_PATH.
constexpr std::size_t kLongestPlain = MAX_PATH - 13;

}  // namespace

bool fail_with_last_error() {
  const auto* const known =
      std::ranges::find(kErrors.data(), kErrors.data() + kErrors.size(), GetLastError(), &Error::code);
  errno = known != kErrors.data() + kErrors.size() ? known->number : EIO;
  return false;
}

std::string_view to_utf8(std::wstring_view text, std::span<char> into) {
  for (text = text.substr(0, into.size()); !text.empty();) {
    const int size = WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()), into.data(),
                                         static_cast<int>(into.size()), nullptr, nullptr);
    if (size > 0) return {into.data(), static_cast<std::size_t>(size)};
    text.remove_suffix(text.size() > 1 && IS_LOW_SURROGATE(text.back()) ? 2 : 1);
  }
  return {};
}

WidePath::WidePath(const char* path) : start_(kLongShare.size()) {
  decltype(chars_) given;
  wchar_t* const full = chars_.data() + start_;
  const auto room = static_cast<DWORD>(chars_.size() - start_);
  const bool converted =
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given.data(), static_cast<int>(given.size())) > 1;
  const DWORD size = converted ? GetFullPathNameW(given.data(), room, full, nullptr) : 0;
  if (size == 0 || size >= room) *full = L'\0';

  const std::wstring_view text = full;
  if (text.size() <= kLongestPlain || text.starts_with(kLong) || is_device()) return;
  const bool share = text.starts_with(L"\\\\");
  const std::wstring_view prefix = share ? kLongShare : kLong;
  start_ = start_ + (share ? 2 : 0) - prefix.size();
  prefix.copy(chars_.data() + start_, prefix.size());
}

Path WidePath::shown() const {
  std::wstring_view text = c_str();
  const bool share = text.starts_with(kLongShare);
  if (share || (text.starts_with(kLong) && text.find(L':') == kLong.size() + 1)) {
    text.remove_prefix((share ? kLongShare : kLong).size());
  }
  std::array<char, sizeof(Path)> room;
  return Path::of(share ? "\\\\" : "", to_utf8(text, room));
}

}  // namespace tacho
