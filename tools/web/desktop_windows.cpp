#include <cstdlib>
#include <system_error>

#include "platform/windows.hpp"
#include "tools/web/desktop.hpp"

// Must come after <windows.h>.
#include <shellapi.h>
#include <winsock2.h>

namespace tacho {

// The "shell" of this call is the desktop: no command interpreter sees the address. BROWSER names one program.
void open_browser(const std::string& url) {
  const std::wstring address(url.begin(), url.end());  // it is ASCII
  const wchar_t* browser = _wgetenv(L"BROWSER");
  const bool chosen = browser != nullptr && *browser != L'\0';
  SHELLEXECUTEINFOW request{};
  request.cbSize = sizeof request;
  request.fMask = SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI;
  request.lpFile = chosen ? browser : address.c_str();
  request.lpParameters = chosen ? address.c_str() : nullptr;
  request.nShow = SW_SHOWNORMAL;
  if (!ShellExecuteExW(&request)) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category(), "cannot run a browser");
  }
}

void prepare_listener(std::uintptr_t socket) {
  const BOOL yes = TRUE;
  setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, reinterpret_cast<const char*>(&yes), sizeof yes);
}

// Windows hides a command line from other users.
bool is_from_another_user(int /*client_port*/, int /*server_port*/) { return false; }

// No file's name holds a quotation mark here.
std::string shell_word(const std::string& text) { return '"' + text + '"'; }

}  // namespace tacho
