#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <set>
#include <stdexcept>
#include <system_error>

#include "tools/system/buffers.hpp"

namespace tacho {
namespace {

struct MappedBuffers {
  std::string task;  // a folder of /proc
  std::set<std::string> paths;
};

// A main thread that has exited shows no mappings, so use any thread that shows some.
MappedBuffers mapped_buffers(std::size_t pid) {
  std::error_code error;
  MappedBuffers found;
  for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), error)) {
    std::ifstream maps(task.path() / "maps");
    if (!maps && errno == EACCES) {
      throw std::runtime_error(fmt::format("process {} may not be inspected; run this as its user or as root", pid));
    }
    for (std::string line; std::getline(maps, line);) {
      found.task = task.path();
      const std::size_t path = line.find('/');
      if (path != std::string::npos && BufferFile::is_name(name_in_path(line))) found.paths.insert(line.substr(path));
    }
    if (!found.task.empty()) return found;
  }
  throw std::runtime_error(fmt::format("there is no process {}; if it has died, try `tacho recover`", pid));
}

}  // namespace

std::vector<BufferFile> buffers_of_process(std::size_t pid) {
  const MappedBuffers mapped = mapped_buffers(pid);
  const std::uint32_t its_user = file_status(mapped.task.c_str()).value_or(FileStatus()).owner;
  Message error = Message::of(
      "it was started without TACHO_TRACE, has not reached its first trace point, or keeps its events in private "
      "memory");
  std::vector<BufferFile> buffers;
  for (const std::string& shown : mapped.paths) {
    // The path is shown from the process's root if it has its own mounts, and from ours after a mere chroot.
    std::string path = mapped.task + "/root" + shown;
    if (!file_status(path.c_str())) path = shown;
    const bool ours = file_status(path.c_str()).value_or(FileStatus()).owner == effective_user();
    std::optional<BufferFile> file = BufferFile::open(path.c_str(), ours ? effective_user() : its_user, error);
    if (file && file->owner_alive() && file->buffer()) buffers.push_back(std::move(*file));
  }
  if (buffers.empty()) throw std::runtime_error(fmt::format("process {} has no buffer to use: {}", pid, error.view()));
  return buffers;
}

}  // namespace tacho
