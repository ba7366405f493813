#include "tools/command_hint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "analysis/wording/text.hpp"
#include "formats/write/trace_file.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

// How many letters must be added, removed, replaced or swapped with a neighbour (the optimal string alignment
// distance).
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

// The commands that are nearest to what was typed, if any is near.
std::vector<std::string_view> commands_like(std::string typed, std::span<const CommandEntry* const> commands) {
  std::ranges::transform(typed, typed.begin(), lower);
  std::size_t nearest = typed.size() > 4 ? 2 : 1;
  std::vector<std::string_view> alike;
  for (const CommandEntry* command : commands) {
    const std::string_view name = command->name;
    const std::size_t distance = typed.size() > 1 && name.starts_with(typed) ? 0 : edit_distance(typed, name);
    if (distance > nearest) continue;
    if (std::exchange(nearest, distance) > distance) alike.clear();
    alike.push_back(name);
  }
  return alike;
}

}  // namespace

void require_command(const std::string& typed, std::span<const CommandEntry* const> commands) {
  if (std::ranges::any_of(commands, [&](const CommandEntry* command) { return typed == command->name; })) return;
  const std::string shown = label(typed);
  const std::vector<std::string_view> alike = commands_like(shown, commands);
  std::string hint = "`tacho help` lists them";
  if (!alike.empty()) hint = fmt::format("did you mean `tacho {}`?", fmt::join(alike, "` or `tacho "));
  if (typed.ends_with(kTraceExtension)) hint = fmt::format("to read a trace, try `tacho report {}`", shown);
  throw std::runtime_error(fmt::format("'{}' is not a command; {}", shown, hint));
}

}  // namespace tacho
