#include "formats/write/size_cap.hpp"

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "formats/write/trace_file.hpp"
#include "platform/mapping.hpp"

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

enum class Standing { no_trace, in_use, removable };

Standing standing_of(const Path& path) {
  const File file = File::open(path.c_str(), File::Access::read, File::Links::refuse);
  std::array<std::uint8_t, kFileSignature.size()> start{};
  if (as_text(Bytes(start).first(file.read_at(0, start))) != kFileSignature) return Standing::no_trace;
  return file.locked_by_another(File::Lock::owner) ? Standing::in_use : Standing::removable;
}

// Whether a file name is the family's stem, then labels that Tacho adds, then the extension.
bool in_family(std::string_view family_name, std::string_view name) {
  return is_stem_and_labels(stem_of(family_name), stem_of(name)) &&
         (name.ends_with(kTraceExtension) || !family_name.ends_with(kTraceExtension));
}

struct FamilyFile {
  std::int64_t modified;
  std::uint64_t size;
  FixedText<256> name;

  // File times are coarse, so ties are broken by name: a shorter or lower name has a lower number.
  [[nodiscard]] auto age() const { return std::tuple(modified, name.view().size(), name.view()); }
};

struct Census {
  std::uint64_t bytes = 0;
  std::span<FamilyFile> oldest;  // the oldest first
};

// A folder may have many thousands of files, so only large ones are opened to see whether they are traces.
Census take_census(const BufferHeader& header, std::string_view trace, std::span<FamilyFile> room) {
  constexpr std::uint64_t kLargeShare = 64;
  const std::string_view family(header.family.data(), strnlen(header.family.data(), header.family.size()));
  const std::uint32_t user = effective_user();
  Census census{0, room.first(0)};
  Path path;
  Directory folder(path.assign(folder_in_path(trace)).c_str());
  while (const char* name = folder.next()) {
    if (!in_family(family, name)) continue;
    const auto status = file_status(path.assign(folder_in_path(trace), name).c_str(), File::Links::refuse);
    if (!status || status->kind != FileStatus::Kind::regular || status->owner != user || status->size == 0) continue;
    if (status->size > header.max_size / kLargeShare && standing_of(path) == Standing::no_trace) continue;
    census.bytes += status->size;
    if (name == name_in_path(trace)) continue;

    // The last place in the room is for the newest file, which is then dropped.
    census.oldest = room.first(census.oldest.size() + 1);
    census.oldest.back() = {status->modified, status->size, FixedText<256>::of(name)};
    std::ranges::push_heap(census.oldest, {}, &FamilyFile::age);
    if (census.oldest.size() < room.size()) continue;
    std::ranges::pop_heap(census.oldest, {}, &FamilyFile::age);
    census.oldest = room.first(room.size() - 1);
  }
  std::ranges::sort_heap(census.oldest, {}, &FamilyFile::age);
  return census;
}

}  // namespace

bool make_room_under_cap(const BufferHeader& header, std::string_view trace, std::uint64_t bytes) {
  if (header.max_size == 0) return true;
  constexpr std::size_t kFilesAtOnce = 1024;
  const auto room = Mapped<std::array<FamilyFile, kFilesAtOnce>>::make();
  for (bool removed_any = static_cast<bool>(room); std::exchange(removed_any, false);) {
    Census census = take_census(header, trace, *room);
    for (const FamilyFile& each : census.oldest) {
      if (census.bytes + bytes <= header.max_size) break;
      const Path path = Path::of(folder_in_path(trace), each.name);
      const Standing standing = standing_of(path);
      if (standing == Standing::in_use) continue;
      if (standing == Standing::removable && !remove_file(path.c_str()) && errno != ENOENT) continue;
      removed_any |= standing == Standing::removable;
      census.bytes -= each.size;
    }
    if (census.bytes + bytes <= header.max_size) return true;
  }
  errno = kOverCap;
  return false;
}

}  // namespace tacho
