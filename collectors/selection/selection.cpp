#include "collectors/selection/selection.hpp"

#include <algorithm>

#include "platform/quantity.hpp"

namespace tacho {
namespace {

// Takes out the patterns that `gone` covers.
void remove_patterns(Selection::Patterns& patterns, std::string_view gone) {
  Selection::Patterns kept;
  for (std::string_view list = patterns; !list.empty();) {
    if (const std::string_view pattern = take_until(list, " "); !matches(gone, pattern)) kept.append(pattern, ' ');
  }
  patterns = kept;
}

// Parses "group/name", "group:name" as perf has it, or "group".
std::optional<Selection::Patterns> tracepoint_pattern(std::string_view text) {
  const std::string_view group = trim(take_until(text, "/:"));
  const std::string_view name = trim(text).empty() ? "*" : trim(text);
  const auto plain = [](std::string_view part) {
    return std::ranges::all_of(part, [](char letter) {
      return std::string_view("abcdefghijklmnopqrstuvwxyz0123456789_-*").find(lower(letter)) != std::string_view::npos;
    });
  };
  if (group.empty() || !plain(group) || !plain(name)) return std::nullopt;
  return Selection::Patterns::of(group, '/', name);
}

bool choose_tracepoints(std::string_view text, bool add, bool stacks, Selection& to) {
  const std::optional<Selection::Patterns> pattern = tracepoint_pattern(text);
  if (!pattern) return false;
  if (stacks || !add) remove_patterns(to.stacked_tracepoints, *pattern);
  if (stacks && !add) return true;
  if (stacks) to.stacked_tracepoints.append(*pattern, ' ');
  remove_patterns(to.removed_tracepoints, *pattern);
  if (!add) remove_patterns(to.tracepoints, *pattern);
  (add ? to.tracepoints : to.removed_tracepoints).append(*pattern, ' ');
  return !to.tracepoints.overflowed() && !to.removed_tracepoints.overflowed();
}

bool choose_flags(std::string_view name, bool add, bool stacks, Selection& to) {
  const FlagSet flags = flags_named(name);
  const FlagSet cswitch = flags_named("CSWITCH");
  if (add) {
    to.flags |= flags & ~cswitch;
    if (stacks) to.stacked_flags |= flags;
    if ((flags & (cswitch | flags_named("COMPACT_CSWITCH"))).any()) to.switches = to.switches_named = true;
  } else {
    to.stacked_flags &= ~flags;
    if (!stacks) to.flags &= ~flags;
    if (!stacks && (flags & cswitch).any()) to.switches = to.switches_named = false;
  }
  return flags.any();
}

bool choose_stats(std::optional<Nanos> interval, bool add, Selection& to) {
  to.stats = add;
  to.stats_interval = interval.value_or(0);
  return to.stats_interval >= kMillisecond && to.stats_interval <= 3600 * kSecond;
}

bool choose_profile(std::optional<Nanos> period, bool add, Selection& to) {
  to.profile_period = period.value_or(0);
  return to.profile_period >= kMillisecond && to.profile_period <= kSecond && choose_flags("PROFILE", add, false, to);
}

bool choose_stalls(std::optional<Nanos> shortest, bool add, Selection& to) {
  to.stalls = add;
  to.shortest_stall = shortest.value_or(0);
  return to.shortest_stall >= Selection::kDefaultShortestStall && to.shortest_stall <= 100 * kMillisecond;
}

bool choose_item(std::string_view item, bool add, bool stacks, Selection& to) {
  std::string_view rest = item;
  const std::string_view kind = trim(take_until(rest, ":@"));
  const auto is = [&](std::string_view word, char separator) {
    return equal_ignoring_case(kind, word) && item.find(separator) != std::string_view::npos;
  };
  if (is("ftrace", ':')) return choose_tracepoints(rest, add, stacks, to);
  if (is("etw", ':')) return to.providers.choose(rest, add, stacks);
  if (stacks) {
    return item.find('/') != std::string_view::npos ? choose_tracepoints(item, add, true, to)
                                                    : choose_flags(item, add, true, to);
  }
  if (is("stack", ':')) return choose_item(trim(rest), add, true, to);
  if (is("pcm", ':')) return to.pcm.choose(rest, add);
  if (is("stats", '@')) return choose_stats(parse_duration(rest), add, to);
  if (equal_ignoring_case(item, "stats")) return choose_stats(Selection::kDefaultStatsInterval, add, to);
  if (is("PROFILE", '@')) return choose_profile(parse_duration(rest), add, to);
  if (equal_ignoring_case(item, "PROFILE")) return choose_profile(Selection::kDefaultProfilePeriod, add, to);
  if (is("STALLS", '@')) return choose_stalls(parse_duration(rest), add, to);
  if (equal_ignoring_case(item, "STALLS")) return choose_stalls(Selection::kDefaultShortestStall, add, to);
  if (is("count", ':')) return to.counted.choose_count(rest, add);
  if (is("sample", ':')) return to.sampled.choose_sample(rest, add);
  if (equal_ignoring_case(item, "system")) {
    to.system = add;
  } else if (equal_ignoring_case(item, "THREAD_TIMES")) {
    to.thread_times = add;
  } else if (equal_ignoring_case(item, "none") && add) {
    to = {};
    to.switches = to.thread_times = to.stalls = false;
  } else {
    return choose_flags(item, add, false, to);
  }
  return true;
}

// The commas between the slashes of an event such as cpu/event=0xf4,umask=0x10/ do not end its item.
std::string_view take_item(std::string_view& list) {
  const std::string_view whole = list;
  const std::string_view head = take_until(list, "+,");
  const std::string_view kind = head.substr(0, head.find(':'));
  const bool is_event = matches("*count*", kind) || matches("*sample*", kind) || matches("*pcm*", kind);
  if (!is_event || kind == head || std::ranges::count(head, '/') != 1) return head;
  const std::size_t closing = whole.find('/', head.size());
  if (closing >= whole.find('+')) return head;
  list = whole.substr(closing);
  return whole.substr(0, closing + take_until(list, "+,").size());
}

}  // namespace

std::optional<Selection> Selection::parse(std::string_view list) {
  Selection selection;
  while (!list.empty()) {
    const std::string_view item = trim(take_item(list));
    const bool add = !item.starts_with('-');
    if (!item.empty() && !choose_item(trim(item.substr(add ? 0 : 1)), add, false, selection)) return std::nullopt;
  }
  return selection;
}

bool Selection::requests_perf_events() const {
  const auto needs_event = [](const CounterRequest& request) { return request.total() == ThreadTotal::none; };
  return switches_named || !sampled.empty() || stacked_flags.any() || !stacked_tracepoints.empty() ||
         (builtins() & kMajorFaults) != 0 || std::ranges::any_of(counted.all(), needs_event);
}

std::uint32_t Selection::builtins() const {
  std::uint32_t wanted = stats ? std::uint32_t{kAllStats} : 0;
  for (std::size_t index = 0; index < kFlagCount; ++index) {
    if (flags[index]) wanted |= kernel_flags()[index].builtin;
  }
  if (stacked_flags.any() || !stacked_tracepoints.empty() || !sampled.empty()) wanted |= kModules;
  return wanted;
}

}  // namespace tacho
