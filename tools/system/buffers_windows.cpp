#include <fmt/format.h>

#include <stdexcept>

#include "tools/system/buffers.hpp"

namespace tacho {

std::vector<BufferFile> buffers_of_process(std::size_t pid) {
  const std::string folder = buffer_folder();
  const std::string prefix = fmt::format("tacho-{}-{}-", effective_user(), pid);
  Message error = Message::of("none of this user's is in ", folder,
                              ". It may have died, have another TACHO_BUFFER_DIR, or not have started to record");
  std::vector<BufferFile> buffers;
  Directory entries(folder.c_str());
  while (const char* name = entries.next()) {
    if (!std::string_view(name).starts_with(prefix) || !BufferFile::is_name(name)) continue;
    std::optional<BufferFile> file = BufferFile::open(Path::of(folder, '/', name).c_str(), effective_user(), error);
    if (file && file->owner_alive() && file->buffer()) buffers.push_back(std::move(*file));
  }
  if (buffers.empty()) throw std::runtime_error(fmt::format("process {} has no buffer to use: {}", pid, error.view()));
  return buffers;
}

}  // namespace tacho
