// The stalls of `tacho info`: what each thread was waiting for when the process hung or was killed.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

constexpr std::size_t kCallersShown = 8;
constexpr std::size_t kGroupsShown = 40;

std::string show_stalled_thread(std::uint32_t tid, const std::string& name) {
  return name.empty() ? std::to_string(tid) : fmt::format("{} ({})", tid, label(name));
}

std::string show_holder(const Stall& stall) {
  if (stall.holds.empty()) return "";
  const Stall::Hold& hold = stall.holds.back();
  if (hold.tid == stall.tid) return ", which it holds itself";
  return fmt::format(", held by thread {}{}", show_stalled_thread(hold.tid, hold.thread_name),
                     stall.holder_is_gone ? ", which has ended or is in another process" : "");
}

// `others` is the number of further threads that wait in the same way and the same place.
void print_stall(Output& out, const Trace& trace, const NamedStall& stall, std::size_t others) {
  out.print("  Thread {}{}{} has waited about {} in {}{}\n", show_stalled_thread(stall.tid, stall.thread_name),
            trace.recordings().size() > 1 ? fmt::format(" of pid {}", stall.pid) : "",
            stall.scope_label ? fmt::format(", in \"{}\",", label(*stall.scope_label)) : "",
            show_duration(stall.duration()), show_wait(stall), show_holder(stall));
  if (const std::string callers = show_callers(stall, kCallersShown); !callers.empty())
    out.print("    from {}\n", callers);
  if (others > 0) out.print("    and so {} {}\n", others == 1 ? "has" : "have", show_count(others, "other thread"));
}

bool ended_normally(const Trace& trace, const Stall& stall) {
  return std::ranges::any_of(trace.recordings(), [&](const Recording& any) {
    return any.id == stall.recording && any.ending == EndingKind::exit;
  });
}

}  // namespace

void print_final_stalls(Output& out, const Trace& trace, const std::vector<Stall>& stalls) {
  StallStacks stacks(trace);
  std::vector<const Stall*> shown;
  for (const std::vector<const Stall*>& circle : find_deadlocks(stalls)) {
    std::string order;
    for (const Stall* stall : circle) order += fmt::format("{} -> ", stall->tid);
    out.print("\nDeadlock: {}{}, where each thread waits for the next:\n", order, circle.front()->tid);
    for (const Stall* stall : circle) print_stall(out, trace, stacks.name(*stall), 0);
    shown.insert(shown.end(), circle.begin(), circle.end());
  }

  // The threads of a pool make one group.
  struct Group {
    const Stall* first;
    std::size_t others;
  };
  std::vector<Group> groups;
  std::map<std::tuple<std::uint64_t, std::optional<NameId>, std::string, std::string>, std::size_t> numbers;
  for (const Stall& stall : stalls) {
    if (ended_normally(trace, stall) || std::ranges::find(shown, &stall) != shown.end()) continue;
    const auto [entry, is_new] =
        numbers.try_emplace({stall.recording, stall.scope, show_wait(stall), stall.addresses}, groups.size());
    is_new ? groups.push_back({&stall, 0}) : static_cast<void>(++groups[entry->second].others);
  }
  std::stable_partition(groups.begin(), groups.end(),
                        [](const Group& any) { return any.first->scope || any.first->awaited_tid(); });
  if (!groups.empty()) out.write("\nStalled at the end:\n");
  for (const Group& group : std::span(groups).first(std::min(groups.size(), kGroupsShown)))
    print_stall(out, trace, stacks.name(*group.first), group.others);
  if (groups.size() > kGroupsShown) out.print("  and {} more (--json lists all)\n", groups.size() - kGroupsShown);
}

void write_final_stalls(JsonWriter& json, const Trace& trace, const std::vector<Stall>& stalls) {
  StallStacks stacks(trace);
  json.array("stalls", [&] {
    for (const Stall& stall : stalls) json.object([&] { write_stall(json, stacks.name(stall)); });
  });
  json.array("deadlocks", [&] {
    for (const std::vector<const Stall*>& circle : find_deadlocks(stalls)) {
      json.object([&] {
        json.member("pid", circle.front()->pid);
        json.array("tids", [&] {
          for (const Stall* stall : circle) json.value(stall->tid);
        });
      });
    }
  });
}

}  // namespace tacho
