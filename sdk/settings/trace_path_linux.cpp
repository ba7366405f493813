#include <unistd.h>

#include "sdk/settings/trace_path.hpp"

namespace tacho {

// Another user's link could point anywhere, so it is treated as an earlier file.
void resolve(Path& path) {
  constexpr int kMaxLinks = 8;
  for (int links = 0; links < kMaxLinks && !is_stream(path); ++links) {
    const std::optional<FileStatus> link = file_status(path.c_str(), File::Links::refuse);
    if (!link || link->kind != FileStatus::Kind::other || (link->owner != effective_user() && link->owner != 0)) return;
    std::array<char, sizeof(Path)> target{};
    if (readlink(path.c_str(), target.data(), target.size() - 1) <= 0) return;
    path = Path::of(target[0] == '/' ? "" : folder_in_path(path), target.data());
  }
}

bool is_stream(const Path& path) {
  const std::string_view text = path;
  const std::optional<FileStatus> status = file_status(path.c_str());
  return (status && status->kind == FileStatus::Kind::other) || text.starts_with("/dev/std") ||
         text.starts_with("/dev/fd/") || (text.starts_with("/proc/") && folder_in_path(text).ends_with("/fd/"));
}

}  // namespace tacho
