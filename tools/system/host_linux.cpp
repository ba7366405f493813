#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "tools/system/host.hpp"

namespace tacho {

bool is_terminal(int descriptor) { return isatty(descriptor) != 0; }

std::FILE* binary_standard_input() { return stdin; }

std::string path_of_descriptor(int descriptor) {
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor);
  return access(path.c_str(), R_OK) == 0 ? path : "";
}

int open_output(const std::string& path) {
  constexpr mode_t kOwnerOnly = 0600;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, kOwnerOnly);
  // An earlier file keeps its mode through open(). File systems without modes refuse, and that is no failure.
  if (std::error_code absent; descriptor >= 0 && std::filesystem::is_regular_file(path, absent)) {
    fchmod(descriptor, kOwnerOnly);
  }
  return descriptor;
}

bool write_all(int descriptor, std::string_view bytes) {
  // SIGXFSZ is ignored, so that a file size limit is an ordinary error. Not so for messages: a later child would
  // inherit that.
  if (descriptor != kStandardError) std::signal(SIGXFSZ, SIG_IGN);
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool close_output(int descriptor) { return close(descriptor) == 0; }

bool may_create_in(const std::string& folder) { return access((folder + "/").c_str(), W_OK | X_OK) == 0; }

std::string make_private_folder() {
  std::string folder = std::filesystem::temp_directory_path() / "tacho-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::system_error(errno, std::generic_category(), folder);
  return folder;
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

}  // namespace tacho
