#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tacho {

class CpuSet {
 public:
  static constexpr int kMaxCpus = 4096;

  // Parses a list such as "0-3,8".
  static std::optional<CpuSet> parse(std::string_view text);

  static CpuSet of_this_thread();
  // The CPUs to which a thread of this process could move: its cpuset, whatever the affinities are now.
  static CpuSet reachable();
  // On Linux: the CPUs that are running now, and those and all that could be added. Without /sys, both are reachable().
  static CpuSet online();
  static CpuSet possible();

  // False if none of them can be used.
  [[nodiscard]] bool confine_this_thread() const;

  [[nodiscard]] bool has(int cpu) const { return (words_[static_cast<std::size_t>(cpu) / 64] >> cpu % 64 & 1) != 0; }
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] bool contains(const CpuSet& other) const;
  [[nodiscard]] bool overlaps(const CpuSet& other) const;

 private:
  static CpuSet listed_in(const char* path);

  std::array<std::uint64_t, kMaxCpus / 64> words_{};
};

}  // namespace tacho
