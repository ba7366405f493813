#include <system_error>

#include "platform/file.hpp"
#include "platform/windows.hpp"
#include "tools/system/child.hpp"

namespace tacho {
namespace {

// Quotes an argument for the C runtime's parser, in which backslashes are special only before a quote.
std::string quoted(const std::string& argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"") == std::string::npos) return argument;
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char letter : argument) {
    if (letter == '"') text.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace

EndedChild run_child(const std::vector<std::string>& command, bool output_to_stderr) {
  std::string line;
  for (const std::string& argument : command) line += (line.empty() ? "" : " ") + quoted(argument);

  // The console sends its events to the child too. Ignoring them outright would be inherited.
  SetConsoleCtrlHandler([](DWORD event) -> BOOL { return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT; }, TRUE);
  STARTUPINFOA startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  startup.hStdOutput = GetStdHandle(output_to_stderr ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE);
  startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  PROCESS_INFORMATION child{};
  if (CreateProcessA(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup, &child) == 0) {
    if (GetLastError() == ERROR_BAD_EXE_FORMAT) {
      errno = ENOEXEC;
    } else {
      fail_with_last_error();
    }
    throw std::system_error(errno, std::generic_category(), "cannot run " + command.front());
  }
  const File process = own_handle(child.hProcess);
  const File thread = own_handle(child.hThread);
  DWORD status = 0;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  return {static_cast<std::uint32_t>(child.dwProcessId), static_cast<int>(status)};
}

// Windows has no signals to pass on: a crashed program's exit status is its exception code.
int exit_like_child(int wait_status) { return wait_status; }

}  // namespace tacho
