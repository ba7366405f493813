#include "formats/write/size_cap.hpp"

#include <cerrno>
#include <tuple>

#include "formats/write/trace_file.hpp"

namespace tacho {
namespace {

bool is_label(std::string_view label) {
  const bool hex = label.starts_with("recovered-");
  for (const std::string_view prefix : {"pid-", "snapshot-", "recovered-"}) {
    if (label.starts_with(prefix)) label.remove_prefix(prefix.size());
  }
  std::uint64_t number = 0;
  return parse_number(label, number, hex ? 16 : 10);
}

bool are_labels(std::string_view text) {
  if (!take_until(text, ".").empty()) return false;
  while (!text.empty()) {
    if (!is_label(take_until(text, "."))) return false;
  }
  return true;
}

// A time contains a dash, so kAnyNumber may match up to 15 digits and dashes. Each length is tried.
bool is_stem_and_labels(std::string_view stem, std::string_view name) {
  for (; !stem.empty() && stem.front() != kAnyNumber; stem.remove_prefix(1), name.remove_prefix(1)) {
    if (!name.starts_with(stem.front())) return false;
  }
  if (stem.empty()) return are_labels(name);
  for (std::size_t size = std::min({name.find_first_not_of("0123456789-"), name.size(), std::size_t{15}}); size > 0;
       --size) {
    if (is_stem_and_labels(stem.substr(1), name.substr(size))) return true;
  }
  return false;
}

bool is_trace(const File& file) {
  std::array<std::uint8_t, kFileSignature.size()> start{};
  return as_text(Bytes(start).first(file.read_at(0, start))) == kFileSignature;
}

// Whether a file name is the family's stem, then labels that Tacho adds, then the extension.
bool in_family(std::string_view family_name, std::string_view name) {
  return is_stem_and_labels(stem_of(family_name), stem_of(name)) &&
         (name.ends_with(kTraceExtension) || !family_name.ends_with(kTraceExtension));
}

}  // namespace

bool make_room_under_cap(const BufferHeader& header, std::string_view trace, std::uint64_t bytes) {
  const std::string_view family(header.family.data(), strnlen(header.family.data(), header.family.size()));
  while (header.max_size != 0) {
    std::uint64_t total = bytes;
    Path path;
    FixedText<256> oldest;
    std::int64_t oldest_time = 0;
    Directory folder(path.assign(folder_in_path(trace)).c_str());
    while (const char* name = folder.next()) {
      if (!in_family(family, name)) continue;
      const auto status = file_status(path.assign(folder_in_path(trace), name).c_str(), File::Links::refuse);
      if (!status || status->kind != FileStatus::Kind::regular || status->owner != effective_user()) continue;
      const File file = File::open(path.c_str(), File::Access::read, File::Links::refuse);
      if (!is_trace(file)) continue;
      total += status->size;

      // File times are coarse, so ties are broken by name: a shorter or lower name has a lower number.
      const auto age = [](std::int64_t time, std::string_view text) { return std::tuple(time, text.size(), text); };
      if (name != name_in_path(trace) && !file.locked_by_another(File::Lock::owner) &&
          (oldest.empty() || age(status->modified, name) < age(oldest_time, oldest))) {
        oldest.assign(name);
        oldest_time = status->modified;
      }
    }
    if (total <= header.max_size) break;
    if (oldest.empty() || !(remove_file(path.assign(folder_in_path(trace), oldest).c_str()) || errno == ENOENT))
      return false;
  }
  return true;
}

}  // namespace tacho
