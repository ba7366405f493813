#include "analysis/edit/open_traces.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "analysis/edit/pieces.hpp"
#include "formats/bytes.hpp"

namespace tacho {
namespace {

std::vector<std::string> traces_in_folder(const std::string& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> found;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::recursive_directory_iterator(); ++entry) {
    std::string path = entry->path().string();
    if (name_in_path(path).starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code gone; entry->is_regular_file(gone) && looks_like_trace(path)) {
      found.push_back(std::move(path));
    }
  }
  if (found.empty()) throw UnreadableTrace(folder + ": it is a directory, and there is no trace in it");
  std::ranges::sort(found);
  return found;
}

}  // namespace

bool starts_as_trace(const std::string& path) {
  std::array<std::uint8_t, kFileSignature.size()> start{};
  const File file = File::open(path.c_str(), File::Access::read);
  return file && file.read_at(0, start) == start.size() && as_text(start) == kFileSignature;
}

bool looks_like_trace(const std::string& path) { return path.ends_with(".tacho") || starts_as_trace(path); }

std::vector<std::string> find_traces(std::span<const std::string> paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const std::optional<FileStatus> status = file_status(path.c_str());
    if (!status) throw UnreadableTrace(Message::of(path, ": ", Errno{errno}).c_str());
    if (status->kind == FileStatus::Kind::directory) {
      std::ranges::move(traces_in_folder(path), std::back_inserter(files));
    } else {
      files.push_back(path);
    }
  }
  return files;
}

std::unique_ptr<Trace> open_traces(std::span<const std::string> files, OpenOptions options) {
  if (files.empty()) throw UnreadableTrace("no trace was named");
  const auto make_index = [&](ThreadPool& pool, const Progress& progress) {
    return join_pieces(index_files(files, pool, progress), pool.size());
  };
  return std::make_unique<Trace>(make_index, std::move(options));
}

}  // namespace tacho
