#include "collectors/stats/cpu_cgroup.hpp"

#include <algorithm>

#include "collectors/common/proc_text.hpp"
#include "platform/file.hpp"

namespace tacho {
namespace {

constexpr std::string_view kLocalFile = "cpu.stat.local";

bool names_cpu_controller(std::string_view list) {
  while (!list.empty()) {
    if (take_until(list, ",") == "cpu") return true;
  }
  return false;
}

// Version 2 counts in microseconds, and version 1 in nanoseconds.
std::optional<std::uint64_t> throttled_time_in(std::string_view text) {
  const std::optional<std::uint64_t> time = value_of(text, "throttled_usec", kMicrosecond);
  return time ? time : value_of(text, "throttled_time");
}

// A total falls when its controller is turned off and on again.
std::uint64_t advance(std::uint64_t& total, std::uint64_t now) {
  return now - std::min(std::exchange(total, now), now);
}

// mountinfo writes spaces and backslashes in octal, as in \040.
void assign_unescaped(Path& to, std::string_view text) {
  to.assign();
  while (!text.empty()) {
    unsigned char letter = 0;
    const bool escaped = text.size() >= 4 && text[0] == '\\' && parse_number(text.substr(1, 3), letter, 8);
    to.append(escaped ? static_cast<char>(letter) : text[0]);
    text.remove_prefix(escaped ? 4 : 1);
  }
}

// Calls `visit(std::string_view)` for each line that fits the buffer.
template <class Visit>
void for_each_line(const char* path, std::span<char> buffer, const Visit& visit) {
  const File file = File::open(path, File::Access::read);
  std::uint64_t offset = 0;
  std::size_t kept = 0;
  bool overlong = false;
  while (const std::size_t got =
             file.read_at(offset, {reinterpret_cast<std::uint8_t*>(buffer.data() + kept), buffer.size() - kept})) {
    offset += got;
    std::string_view text(buffer.data(), kept + got);
    while (text.find('\n') != std::string_view::npos) {
      const std::string_view line = take_until(text, "\n");
      if (!std::exchange(overlong, false)) visit(line);
    }
    overlong |= text.size() == buffer.size();
    kept = overlong ? 0 : text.size();
    std::memmove(buffer.data(), text.data(), kept);
  }
}

}  // namespace

CpuCgroup::CpuCgroup(std::string_view proc) : proc_(Message::of(proc)) { refresh(); }

void CpuCgroup::refresh() {
  // Each line is "NUMBER:CONTROLLERS:PATH". Version 2's line names no controllers. It has all that version 1 lacks.
  std::string_view path;
  bool version_1 = false;
  std::string_view lines = read_small_file(scratch_path_.assign(proc_, "/cgroup").c_str(), text_);
  while (!lines.empty() && !version_1) {
    std::string_view line = take_until(lines, "\n");
    take_until(line, ":");
    const std::string_view controllers = take_until(line, ":");
    version_1 = names_cpu_controller(controllers);
    if (version_1 || controllers.empty()) path = line;
  }
  if (!path.empty() && (path != cgroup_.view() || version_1 != version_1_)) {
    version_1_ = version_1;
    enter(cgroup_.assign(path));
  }

  quota_.reset();
  const auto cpus_of = [](const Quota& quota) {
    return static_cast<double>(quota.runtime) / static_cast<double>(quota.period);
  };
  for (Level& level : levels()) {
    const std::optional<Quota> quota = read_quota(level);
    level.has_quota = quota.has_value();
    level.watched |= level.has_quota;
    if (quota && (!quota_ || cpus_of(*quota) < cpus_of(*quota_))) quota_ = quota;
  }
  find_local_total();
}

void CpuCgroup::enter(std::string_view path) {
  folder_.assign();
  level_count_ = 0;
  local_level_ = nullptr;
  sees_root_ = false;
  for_each_line(scratch_path_.assign(proc_, "/mountinfo").c_str(), text_,
                [&](std::string_view mount) { consider_mount(mount, path); });
  if (folder_.empty()) return;

  for (std::string_view folder = folder_; level_count_ < kMostLevels; folder = folder.substr(0, folder.rfind('/'))) {
    const Level level{.folder_size = folder.size(), .totals = {}};
    const bool at_mount = folder.size() <= mount_size_;
    // A namespace's root looks like any other cgroup. The real root has files of its own, and can have no quota.
    sees_root_ =
        at_mount && file_status(path_in(level, version_1_ ? "release_agent" : "cgroup.type")).has_value() == version_1_;
    if (!sees_root_) levels_[level_count_++] = {.folder_size = folder.size(), .totals = read_totals(level)};
    if (at_mount) break;
  }
}

// A line is "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS... - TYPE SOURCE OPTIONS". A container may be given only its own
// part of the hierarchy, so the mount's root is taken off the cgroup's path. The mount that shows most ancestors wins.
void CpuCgroup::consider_mount(std::string_view mount, std::string_view path) {
  std::string_view system = mount.substr(std::min(mount.find(" - "), mount.size()));
  take_word(system);
  if (take_word(system) != (version_1_ ? "cgroup" : "cgroup2")) return;
  take_word(system);
  if (version_1_ && !names_cpu_controller(take_word(system))) return;

  for (int skipped = 0; skipped < 3; ++skipped) take_word(mount);
  assign_unescaped(scratch_path_, take_word(mount));
  const std::string_view root = scratch_path_.view() == "/" ? "" : scratch_path_.view();
  if (!path.starts_with(root)) return;
  const std::string_view below = path.substr(root.size()) == "/" ? "" : path.substr(root.size());
  if (!below.empty() && (below[0] != '/' || below == "/.." || below.starts_with("/../"))) return;
  if (!folder_.empty() && below.size() < folder_.view().size() - mount_size_) return;

  assign_unescaped(scratch_path_, take_word(mount));
  const std::size_t mount_size = scratch_path_.view().size();
  // A later mount may cover this one.
  if (!file_status(scratch_path_.append(below, "/cgroup.procs").c_str())) return;
  mount_size_ = mount_size;
  folder_.assign(scratch_path_.view().substr(0, mount_size + below.size()));
}

const char* CpuCgroup::path_in(const Level& level, std::string_view file) {
  return scratch_path_.assign(folder_.view().substr(0, level.folder_size), '/', file).c_str();
}

std::string_view CpuCgroup::read(const Level& level, std::string_view file) {
  return read_small_file(path_in(level, file), text_);
}

// Without a quota, the files have "max" or -1.
std::optional<CpuCgroup::Quota> CpuCgroup::read_quota(const Level& level) {
  const std::string_view text = read(level, version_1_ ? "cpu.cfs_quota_us" : "cpu.max");
  const std::optional<std::uint64_t> runtime = number_in(text);
  if (!runtime) return std::nullopt;
  const std::uint64_t period =
      (version_1_ ? number_in(read(level, "cpu.cfs_period_us")) : number_in(text, 1)).value_or(0);
  if (period == 0) return std::nullopt;
  return Quota{static_cast<Nanos>(*runtime * kMicrosecond), static_cast<Nanos>(period * kMicrosecond)};
}

CpuCgroup::Throttling CpuCgroup::read_totals(const Level& level) {
  const std::string_view text = read(level, "cpu.stat");
  return {throttled_time_in(text).value_or(level.totals.nanoseconds),
          value_of(text, "nr_throttled").value_or(level.totals.periods)};
}

// The file is empty in a cgroup that leaves the CPU controller to its parent.
void CpuCgroup::find_local_total() {
  for (const Level& level : levels()) {
    if (&level == local_level_) return;
    if (const std::optional<std::uint64_t> total = throttled_time_in(read(level, kLocalFile))) {
      local_level_ = &level;
      local_total_ = *total;
      return;
    }
  }
}

// Nested quotas often run out together, so their amounts are not added up.
CpuCgroup::Throttling CpuCgroup::take_throttling() {
  Throttling gained;
  for (Level& level : levels()) {
    if (!std::exchange(level.watched, level.has_quota)) continue;
    const Throttling totals = read_totals(level);
    gained.nanoseconds = std::max(gained.nanoseconds, advance(level.totals.nanoseconds, totals.nanoseconds));
    gained.periods = std::max(gained.periods, advance(level.totals.periods, totals.periods));
  }
  if (local_level_ == nullptr) return gained;
  if (const std::optional<std::uint64_t> total = throttled_time_in(read(*local_level_, kLocalFile))) {
    gained.nanoseconds = advance(local_total_, *total);
  } else {
    local_level_ = nullptr;
  }
  return gained;
}

std::string_view CpuCgroup::blind_spot() const {
  if (cgroup_.empty()) return "/proc/self/cgroup names no cgroup";
  if (folder_.empty()) return "the process's cgroup is in no mounted cgroup file system";
  if (sees_root_ || local_level_ != nullptr) return "";
  return "the cgroups above the container's are hidden, and no cpu.stat.local (Linux 6.6) tells of their quotas";
}

}  // namespace tacho
