// Finds the cgroup (version 1 or 2) whose CPU controller applies to this process, and its visible ancestors, and reads
// their quotas and throttling. It keeps no file open. It must live in a Mapped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/time.hpp"
#include "platform/text.hpp"

namespace tacho {

class CpuCgroup {
 public:
  // The program may run for `runtime` in each `period`, on all CPUs together.
  struct Quota {
    Nanos runtime = 0;
    Nanos period = 0;
  };

  struct Throttling {
    std::uint64_t nanoseconds = 0;  // summed over the CPUs
    std::uint64_t periods = 0;
  };

  // `proc` is the process's folder in /proc.
  explicit CpuCgroup(std::string_view proc = "/proc/self");

  // Notices a move to another cgroup, and quotas that were set or removed.
  void refresh();

  // The throttling since the last call, or since the process was found in this cgroup.
  Throttling take_throttling();

  // The lowest of the visible quotas.
  [[nodiscard]] const std::optional<Quota>& quota() const { return quota_; }

  // Why some throttling would go unnoticed. Empty if none would.
  [[nodiscard]] std::string_view blind_spot() const;

 private:
  static constexpr std::size_t kMostLevels = 32;

  // One cgroup. The first is the process's own, and each further one is the parent of the one before.
  struct Level {
    std::size_t folder_size = 0;  // its folder is this much of `folder_`
    bool has_quota = false;
    bool watched = false;  // it has a quota, or had one when its totals were last read
    Throttling totals;     // of its own quota
  };

  void enter(std::string_view path);
  void consider_mount(std::string_view mount, std::string_view path);
  const char* path_in(const Level& level, std::string_view file);
  std::string_view read(const Level& level, std::string_view file);
  std::optional<Quota> read_quota(const Level& level);
  Throttling read_totals(const Level& level);
  void find_local_total();
  std::span<Level> levels() { return std::span(levels_).first(level_count_); }

  Message proc_;
  Path cgroup_;  // as /proc names it
  bool version_1_ = false;
  Path folder_;
  std::size_t mount_size_ = 0;  // how much of `folder_` is the mount point
  bool sees_root_ = false;
  std::array<Level, kMostLevels> levels_;
  std::size_t level_count_ = 0;
  std::optional<Quota> quota_;

  // From Linux 6.6, cpu.stat.local has the time for which any quota stopped a cgroup, a hidden ancestor's too.
  const Level* local_level_ = nullptr;
  std::uint64_t local_total_ = 0;

  // These buffers are members because they would overflow a small stack.
  Path scratch_path_;
  std::array<char, 8192> text_{};
};

}  // namespace tacho
