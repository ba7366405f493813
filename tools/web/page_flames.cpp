#include <algorithm>
#include <numeric>

#include "analysis/summary/stack_profile.hpp"
#include "analysis/symbols/call_stacks.hpp"
#include "analysis/wording/text.hpp"
#include "tools/web/page_data.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostFlameStacks = 2000;
constexpr std::size_t kDeepestFlame = 64;

// A stack is [its parent's index or -1, its name, its weight with that of all above it]. The heaviest come first, so
// any first part of the list is a whole graph.
Json flame_of(const Trace& trace, const StackProfile& profile) {
  const auto& nodes = profile.tree.nodes();
  std::vector<std::int64_t> totals(nodes.size());
  std::int64_t whole = 0;
  for (std::size_t stack = nodes.size(); stack-- > 0;) {
    totals[stack] = OffCpu::add_capped(totals[stack], nodes[stack].value.weight);
    std::int64_t& outer = nodes[stack].value.depth > 0 ? totals[nodes[stack].parent] : whole;
    outer = OffCpu::add_capped(outer, totals[stack]);
  }
  const std::size_t least_depth = trace.recordings().size() > 1 ? 0 : 1;
  std::vector<std::uint32_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::uint32_t stack) {
    const std::size_t depth = nodes[stack].value.depth;
    return totals[stack] == 0 || depth < least_depth || depth > kDeepestFlame;
  });
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t stack) { return totals[stack]; });

  Json stacks = Json::array();
  std::vector<int> places(nodes.size());
  for (const std::uint32_t stack : std::span(order).first(std::min(order.size(), kMostFlameStacks))) {
    const auto& [parent, name, value] = nodes[stack];
    places[stack] = static_cast<int>(stacks.size());
    stacks.push_back({value.depth > least_depth ? places[parent] : -1,
                      label(value.depth > 0 ? trace.label(name) : trace.recordings()[name].program), totals[stack]});
  }
  return {{"sampled", label(profile.sampled)},
          {"is_sampled", !profile.sampled.empty()},
          {"is_time", profile.is_time},
          {"total", whole},
          {"stacks", std::move(stacks)}};
}

}  // namespace

// A stack has no arguments, so a page that `--where` narrows has no flame graph.
Json flame_graphs(Trace& trace, const SummaryOptions& chosen) {
  Json flames = Json::array();
  if (!chosen.selection.where.empty()) return flames;
  const ProfileChoice choice{chosen.range, chosen.threads};
  flames.push_back(flame_of(trace, profile_of_scopes(trace, choice)));
  if (!profiled_counter(trace).empty()) flames.push_back(flame_of(trace, best_profile_of(trace, choice)));
  return flames;
}

}  // namespace tacho
