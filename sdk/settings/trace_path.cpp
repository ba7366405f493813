#include "sdk/settings/trace_path.hpp"

#include <cerrno>
#include <chrono>

#include "formats/write/size_cap.hpp"
#include "formats/write/trace_file.hpp"
#include "platform/clock.hpp"
#include "platform/process.hpp"

namespace tacho {
namespace {

// "20250131-235959", in UTC, because reading the local time zone takes a lock.
FixedText<32> start_time() {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const sys_seconds now{seconds(wall_now() / kSecond)};
  const year_month_day date(floor<days>(now));
  const hh_mm_ss time(now - floor<days>(now));
  const auto digits = [](std::int64_t high, std::int64_t middle, std::int64_t low) {
    return high * 10'000 + middle * 100 + low;
  };
  const auto clock =
      FixedText<8>::of(1'000'000 + digits(time.hours().count(), time.minutes().count(), time.seconds().count()));
  return FixedText<32>::of(digits(int{date.year()}, unsigned{date.month()}, unsigned{date.day()}), '-',
                           clock.view().substr(1));
}

void append_expanded(std::string_view pattern, std::string_view pid, std::string_view time, Path& path) {
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    const char code = pattern.size() >= 2 && pattern[0] == '%' ? lower(pattern[1]) : '\0';
    switch (code) {
      case 'p':
        path.append(pid);
        break;
      case 't':
        path.append(time);
        break;
      case 'e':
        path.append(program_name());
        break;
      case 'h':
        path.append(host_name());
        break;
      case '%':
        path.append('%');
        break;
      default:
        path.append(pattern[0]);
        continue;
    }
    pattern.remove_prefix(1);
  }
}

Path expand(const Settings& settings, std::string_view pid, std::string_view time) {
  Path path = is_rooted(settings.trace) ? Path() : settings.absolute("");
  append_expanded(settings.trace, pid, time, path);
  if (name_in_path(path).empty() ||
      file_status(path.c_str()).value_or(FileStatus{}).kind == FileStatus::Kind::directory) {
    append_expanded("%e-%p.tacho", pid, time, path.append(separator_after(path)));
  }
  resolve(path);
  return path;
}

// `folder` ends with a separator.
void create_folders(std::string_view folder) {
  for (std::size_t end = 0; (end = folder.find_first_of(kSeparators, end + 1)) != std::string_view::npos;) {
    const Path part = Path::of(folder.substr(0, end));
    if (!file_status(part.c_str())) create_folder(part.c_str());
  }
}

// Sets the file at the path aside. If it is in use, `path` becomes another name.
void set_aside_or_rename(Path& path) {
  // A file that we may not read may be another user's live trace.
  const File earlier = File::open(path.c_str(), File::Access::read);
  const bool taken = earlier ? earlier.locked_by_another(File::Lock::owner) : errno == EACCES;
  if (taken || !set_aside(path)) path = sibling_of(path, "pid-", current_pid());
}

}  // namespace

Path trace_path(const Settings& settings) {
  const Path path = expand(settings, FixedText<16>::of(current_pid()), start_time());
  if (name_in_path(settings.trace).empty()) create_folders(folder_in_path(path));
  return path;
}

Path family_of(const Settings& settings) { return expand(settings, {&kAnyNumber, 1}, {&kAnyNumber, 1}); }

File create_trace(Path& path, std::uint32_t mode) {
  errno = ENAMETOOLONG;
  if (path.overflowed()) return {};

  // Lock the folder. Otherwise another process could set our file aside between its creation and its locking.
  const Directory folder(Path::of(folder_in_path(path)).c_str());
  folder.exclude_others(500 * kMillisecond);

  constexpr int kTries = 100;
  for (int i = 0; i < kTries; ++i) {
    File file = File::create(path.c_str(), mode);
    if (file && file.try_lock(File::Lock::owner)) return file;
    if (errno != EEXIST) break;
    set_aside_or_rename(path);
  }
  return {};
}

bool replace_trace(Path& path, const FileStatus& ours, const Path& next) {
  // For a moment no file has the name, so lock the folder against other processes. The wait is short, since this may be
  // one of the program's threads, and the next try copes with a lost race.
  const Directory folder(Path::of(folder_in_path(path)).c_str());
  folder.exclude_others(20 * kMillisecond);

  // The program or a log rotator may have moved our file, and another process may have taken the name since.
  const std::optional<FileStatus> there = file_status(path.c_str());
  Path free = path;
  if (there && !there->same_file(ours)) set_aside_or_rename(free);
  if (there && there->same_file(ours) && !set_aside(path)) return false;
  if (!rename_file(next.c_str(), free.c_str())) return false;
  path = free;
  return true;
}

}  // namespace tacho
