#include "sdk/buffer/storage.hpp"

#include <algorithm>
#include <cerrno>

#include "formats/buffer/buffer_file.hpp"
#include "platform/process.hpp"
#include "platform/sandbox.hpp"

namespace tacho {
namespace {

constexpr std::size_t kSitesInFile = 1 << 20;
constexpr std::size_t kSitesInScarceSpace = 8 << 20;
constexpr std::size_t kMaxPool = 256 << 20;

// A stream gives 5/8 of the buffer to blocks, to absorb a slow writer. A ring gives 6/8 to the history, which is what
// it keeps.
BufferLayout layout_for(const Settings& settings) {
  const std::size_t pool =
      std::min(settings.buffer_bytes / 8 * (settings.ring ? 2 : 5), kMaxPool) / kUnitBytes * kUnitBytes;
  const std::size_t usable_pool = std::max<std::size_t>(pool, 40 * kUnitBytes);
  return {usable_pool, settings.buffer_bytes - usable_pool, settings.max_size / (settings.ring ? 2 : 4)};
}

// Untouched address space costs nothing, unless RLIMIT_AS is low enough for the program to need it.
bool address_space_is_scarce() { return address_space_limit().value_or(~0ULL) < (16ULL << 30); }

std::size_t mapped_size(const BufferLayout& layout) {
  return address_space_is_scarce() ? layout.sites + kSitesInScarceSpace : layout.size;
}

std::size_t header_size(const BufferLayout& layout) {
  return round_up(layout.stream_map + layout.units / 8 + 8, page_size());
}

}  // namespace

bool Storage::create(const Settings& settings, std::uint64_t recording) {
  const BufferLayout layout = layout_for(settings);
  if (!create_file(settings, recording, layout)) {
    why_private_.assign(Quoted{settings.buffer_dir}, " has no place for it: ", Errno{errno});
    if (file_.inode != 0) tacho::remove_file(path_.c_str());
    path_.assign();
    core_copy_ = {};
    memory_ = Mapping::anonymous(mapped_size(layout));
    if (!memory_) return false;
  }
  set_in_core_files((core_copy_ ? core_copy_ : memory_).bytes().subspan(layout.sites), false);
  buffer_ = Buffer::create(memory_.bytes(), layout);
  buffer_.header().recording = recording;
  buffer_.header().process = pid_namespace().value_or(recording);
  buffer_.header().mounts = mount_namespace();
  buffer_.header().file_mode = settings.file_mode;
  return true;
}

bool Storage::create_file(const Settings& settings, std::uint64_t recording, const BufferLayout& layout) {
  path_ = settings.absolute(settings.buffer_dir);
  folder_ = file_status(path_.c_str()).value_or(FileStatus{});
  path_.append(separator_after(path_), BufferFile::name_for(effective_user(), current_pid(), recording));
  File file = File::create(path_.c_str(), 0600);
  if (!file) return false;
  file_ = file.status().value_or(FileStatus{});
  file_.size = kMapsLazily ? layout.sites + kSitesInFile : layout.size;
  errno = ENOSPC;
  if (const auto space = file.disk_space();
      space && !space->can_spare(kMapsLazily ? layout.about + BufferLayout::kPage : layout.size))
    return false;

  // The mappings keep the file's lock after the descriptor is closed. The lock goes away at exit or exec.
  if (!file.try_lock(File::Lock::owner) || !file.resize(file_.size)) return false;
  memory_ = Mapping::of(file, mapped_size(layout), Mapping::Sharing::read_write);
  if (!memory_) return false;
  if (!kMapsLazily) {
    kept_open_ = std::move(file);
    outside_path_ = path_outside_emulator(path_.c_str());
    return true;
  }
  map_for_core_files(file, layout);
  errno = ENOSPC;
  return populate(memory_.bytes().first(header_size(layout)));
}

void Storage::map_for_core_files(const File& file, const BufferLayout& layout) {
  core_copy_ = address_space_is_scarce() ? Mapping() : Mapping::of(file, layout.size, Mapping::Sharing::copy_on_write);
  if (core_copy_ && !populate(core_copy_.bytes().subspan(layout.spare, page_size()))) core_copy_ = {};
  // Touching these pages could make private copies of them, which would no longer follow the buffer.
  if (core_copy_) forbid_access(core_copy_.bytes());
}

bool Storage::file_was_deleted() const {
  if (!kMapsLazily || path_.empty() || went_private_ || lost_file_) return false;
  // After a change of root, the path means another folder or none.
  return !file_status(path_.c_str(), File::Links::refuse) && errno == ENOENT &&
         file_status(Path::of(folder_in_path(path_)).c_str()).value_or(FileStatus{}).same_file(folder_);
}

bool Storage::copy_to(const File& file) const {
  for (int part = 0; part < kParts; ++part) {
    const Bytes used = pages_of(static_cast<Part>(part)).first(reserved_[static_cast<Part>(part)]);
    if (!file.write_at(static_cast<std::size_t>(used.data() - memory_.data()), used)) return false;
  }
  // The header comes last, since its signature makes the file a buffer.
  return file.write_at(0, memory_.bytes().first(header_size(buffer_.layout())));
}

Mapping Storage::move_to_new_file() {
  const BufferLayout& layout = buffer_.layout();
  const File file = File::create(path_.c_str(), 0600);
  Mapping old = Mapping::duplicate(memory_.bytes().first(layout.sites));
  if (!file || !old || !file.try_lock(File::Lock::owner) || !file.resize(file_.size) || !copy_to(file) ||
      !replace_with_file(memory_.bytes(), file, Mapping::Sharing::read_write)) {
    if (file) tacho::remove_file(path_.c_str());
    lost_file_ = true;
    return {};
  }
  file_ = file.status().value_or(file_);
  map_for_core_files(file, layout);
  if (core_copy_) set_in_core_files(core_copy_.bytes().subspan(layout.sites + reserved_[kSites]), false);
  return old;
}

std::span<std::uint8_t> Storage::pages_of(Part part) const {
  const BufferLayout& layout = buffer_.layout();
  const std::array<std::size_t, kParts + 1> starts = {
      layout.pool,   layout.history, layout.about, layout.about + BufferLayout::kAboutBytes,
      layout.ledger, layout.crash,   layout.sites, memory_.size()};
  return memory_.bytes().subspan(starts[part], (part == kCrash ? layout.spare : starts[part + 1]) - starts[part]);
}

bool Storage::extend_file(std::size_t size) {
  if (size <= file_.size) return true;
  file_.size = round_up(size, kSitesInFile);
  const std::optional<FileStatus> status = file_status(path_.c_str(), File::Links::refuse);
  return status && status->same_file(file_) && resize_file(path_.c_str(), file_.size);
}

bool Storage::grow(Part part, std::size_t bytes) {
  const TimedLock held(growing_);
  if (!held) return false;
  const std::span<std::uint8_t> pages = pages_of(part);
  const std::size_t from = reserved_[part];
  // Steps grow with the part, so that a short run pays for few pages and a long one for few calls.
  const std::size_t to =
      std::min(round_up(std::max(bytes, from + std::min<std::size_t>(from / 2, 256 << 10)), page_size()), pages.size());
  if (bytes <= from || to == from) return true;

  const std::size_t offset = static_cast<std::size_t>(pages.data() - memory_.data());
  if (part == kSites)
    set_in_core_files((core_copy_ ? core_copy_ : memory_).bytes().subspan(offset + from, to - from), true);
  if (path_.empty() || went_private_ || !kMapsLazily) {
    populate(pages.subspan(from, to - from));
  } else if (const auto space = disk_space_at(path_.c_str()); (space && !space->can_spare(to - from)) ||
                                                              !extend_file(offset + to) ||
                                                              !populate(pages.subspan(from, to - from))) {
    buffer_.header().useless = 1;
    went_private_ = true;
    for (int other = 0; other < kParts; ++other) {
      const std::span<std::uint8_t> rest =
          pages_of(static_cast<Part>(other)).subspan(reserved_[static_cast<Part>(other)]);
      if (!rest.empty()) replace_with_zeroes(rest);
    }
  }
  reserved_[part] = to;
  return true;
}

void Storage::remove_file() {
  buffer_.header().useless = 1;
  file_remains_ = !path_.empty() && !tacho::remove_file(path_.c_str());
}

void Storage::release_memory() {
  core_copy_ = {};
  if (!memory_) return;
  // After a change of user or root, the file cannot be removed. Free all its pages but the first, whose `useless` flag
  // makes the owner's next run remove it.
  if (file_remains_) free_file_storage(memory_.bytes().subspan(round_up(offsetof(BufferHeader, lost), page_size())));
  replace_with_zeroes(memory_.bytes());
  set_in_core_files(memory_.bytes(), false);
}

}  // namespace tacho
