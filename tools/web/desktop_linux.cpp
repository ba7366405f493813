#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>
#include <wordexp.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <sstream>
#include <system_error>
#include <vector>

#include "platform/text.hpp"
#include "tools/system/host.hpp"
#include "tools/web/desktop.hpp"

namespace tacho {
namespace {

// Empty if the command would need a shell.
std::vector<std::string> split_command(const std::string& command) {
  if (access(command.c_str(), X_OK) == 0) return {command};  // a path may hold spaces
  wordexp_t split;
  if (wordexp(command.c_str(), &split, WRDE_NOCMD) != 0) return {};
  std::vector<std::string> words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

// The browser outlives this process, so it shares neither its pipes nor its terminal's signals. Returns an errno.
int start_detached(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  const int error = posix_spawnp(nullptr, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

// By convention, BROWSER lists commands between colons, and %s in one stands for the address.
void open_browser(const std::string& url) {
  const std::string_view commands = variable("BROWSER").empty() ? "xdg-open" : variable("BROWSER");
  int error = EINVAL;
  for (std::string_view rest = commands; !rest.empty() && error != 0;) {
    std::vector<std::string> words = split_command(std::string(take_until(rest, ":")));
    if (words.empty()) continue;
    const auto place =
        std::ranges::find_if(words, [](const std::string& word) { return word.find("%s") != std::string::npos; });
    if (place == words.end()) {
      words.push_back(url);
    } else {
      place->replace(place->find("%s"), 2, url);
    }
    error = start_detached(std::move(words));
  }
  if (error != 0) throw std::system_error(error, std::generic_category(), fmt::format("cannot run {}", commands));
}

void prepare_listener(std::uintptr_t socket) {
  const int yes = 1;
  setsockopt(static_cast<int>(socket), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
}

// Root can read the trace anyway, and runs the relays of WSL and of containers.
bool is_from_another_user(int client_port, int server_port) {
  const std::string client = fmt::format(":{:04X}", client_port);
  const std::string server = fmt::format("{:08X}:{:04X}", htonl(INADDR_LOOPBACK), server_port);
  // An IPv6 socket can reach an IPv4 address too. That address is then the end of an IPv4-mapped IPv6 address.
  for (const char* path : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(path);
    for (std::string line; std::getline(table, line);) {
      std::string local;
      std::string remote;
      std::string other;
      uid_t owner = 0;
      std::istringstream(line) >> other >> local >> remote >> other >> other >> other >> other >> owner;
      if (local.ends_with(client) && remote.ends_with(server) && owner != 0 && owner != getuid() &&
          (getuid() != 0 || std::to_string(owner) != variable("SUDO_UID"))) {
        return true;
      }
    }
  }
  return false;
}

std::string shell_word(const std::string& text) {
  const auto plain = [](char byte) {
    return (lower(byte) >= 'a' && lower(byte) <= 'z') || (byte >= '+' && byte <= ':') || byte == '_';
  };
  if (std::ranges::all_of(text, plain)) return text;
  std::string word = "'";
  for (const char& byte : text) word += byte == '\'' ? "'\\''" : std::string_view(&byte, 1);
  return word + "'";
}

}  // namespace tacho
