// The settings of a recording, from the environment or from start()'s options.
#pragma once

#include <tacho/tacho.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "collectors/selection/selection.hpp"
#include "formats/time.hpp"
#include "platform/cpu_set.hpp"
#include "platform/process.hpp"
#include "platform/text.hpp"

namespace tacho {

// Settings is too large to put on a program's stack.
struct Settings {
  enum class Clock { best, counter, os };
  enum class Overflow { by_priority, assist, drop };  // by priority: only a real-time thread drops
  using List = FixedText<4096>;

  Path trace;      // as given, with its % codes; empty means off
  Path directory;  // the base of relative paths
  bool ring = false;
  std::uint64_t buffer_bytes = 32 << 20;
  Path buffer_dir = default_buffer_folder();
  std::uint64_t max_size = 0;
  Overflow overflow = Overflow::by_priority;
  bool writer_thread = true;
  std::optional<CpuSet> writer_cpus;
  Selection collect;
  std::string_view derived_counters;  // in the environment
  List categories;
  List counted;
  List triggers;
  Nanos trigger_after = 500 * kMillisecond;
  Nanos trigger_interval = 10 * kSecond;
  std::optional<std::uint32_t> trigger_limit;
  bool paused = false;
  std::string_view metadata;  // valid only while the recording starts
  Clock clock = Clock::best;
  std::uint32_t file_mode = 0600;

  // Whether TACHO_TRACE asks for a recording. A set-uid program sees no variables.
  static bool wanted_by_environment();

  // TACHO_BUFFER_DIR or its default, counted from `directory`.
  static Path buffer_dir_in_environment(std::string_view directory);

  // A bad variable gets a warning and keeps its default. A bad option is an error: then `error` says why.
  bool read(const tacho_options& options, Message& error);

  [[nodiscard]] bool records_category(std::string_view category) const;
  [[nodiscard]] bool counts_scope(std::string_view name, std::string_view category) const;
  [[nodiscard]] Path absolute(std::string_view path) const;
};

// Calls `visit(std::string_view)` for each item that is not blank, until it returns false. Returns whether it got
// through.
template <class Visit>
bool for_each_item(std::string_view list, std::string_view separators, const Visit& visit) {
  while (!list.empty()) {
    const std::string_view item = trim(take_until(list, separators));
    if (!item.empty() && !visit(item)) return false;
  }
  return true;
}

}  // namespace tacho
