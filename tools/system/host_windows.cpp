// The command's manifest makes UTF-8 its code page, so the narrow functions take any name.
#include <fcntl.h>
#include <io.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "platform/clock.hpp"
#include "platform/file.hpp"
#include "platform/process.hpp"
#include "platform/user_windows.hpp"
#include "tools/system/host.hpp"

namespace tacho {

// _isatty() would also take NUL for a terminal.
bool is_terminal(int descriptor) {
  DWORD mode = 0;
  return GetConsoleMode(reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)), &mode) != 0;
}

std::FILE* binary_standard_input() {
  _setmode(kStandardInput, _O_BINARY);
  return stdin;
}

std::string path_of_descriptor(int /*descriptor*/) { return {}; }

int open_output(const std::string& path) {
  NewFileSecurity security(0600);
  HANDLE file = CreateFileW(WidePath(path.c_str()).c_str(), GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                            security.attributes(), CREATE_ALWAYS, 0, nullptr);
  if (file != INVALID_HANDLE_VALUE) return _open_osfhandle(reinterpret_cast<std::intptr_t>(file), _O_NOINHERIT);
  fail_with_last_error();
  return -1;
}

bool write_all(int descriptor, std::string_view bytes) {
  auto* const output = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  DWORD written = 0;
  // A console has a code page of its own, which is shared with the shell and with a program that is being recorded.
  if (is_terminal(descriptor) && !bytes.empty()) {
    std::wstring wide(bytes.size(), L'\0');
    const auto size = static_cast<int>(bytes.size());
    const auto units = static_cast<DWORD>(MultiByteToWideChar(CP_UTF8, 0, bytes.data(), size, wide.data(), size));
    return WriteConsoleW(output, wide.data(), units, &written, nullptr) != 0 || fail_with_last_error();
  }
  for (; !bytes.empty(); bytes.remove_prefix(written)) {
    const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), 1 << 30));
    if (WriteFile(output, bytes.data(), size, &written, nullptr) == 0) return fail_with_last_error();
  }
  return true;
}

bool close_output(int descriptor) { return _close(descriptor) == 0; }

bool may_create_in(const std::string& folder) {
  const File opened = own_handle(CreateFileW(WidePath(folder.c_str()).c_str(), FILE_ADD_FILE,
                                             FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                             OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  return opened || fail_with_last_error();
}

// The temporary folder is the user's own.
std::string make_private_folder() {
  const auto folder = Path::of(default_buffer_folder(), "tacho-", current_pid(), '-', monotonic_now());
  if (CreateDirectoryW(WidePath(folder.c_str()).c_str(), nullptr) != 0) return folder.c_str();
  fail_with_last_error();
  throw std::system_error(errno, std::generic_category(), folder.c_str());
}

void set_variable(const char* name, const std::string& value) { SetEnvironmentVariableA(name, value.c_str()); }

}  // namespace tacho
