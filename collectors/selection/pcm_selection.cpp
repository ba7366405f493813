#include "collectors/selection/pcm_selection.hpp"

#include <algorithm>

#include "platform/quantity.hpp"

namespace tacho {
namespace {

using Events = decltype(PcmSelection::raw_events);

// Removes the spaces after commas. Empty if the text cannot be an event, or could be mistaken for an option.
Events plain_event(std::string_view text) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_.,:=/-";
  Events event;
  for (const char letter : text) {
    if (letter == ' ' || letter == '\t') continue;
    if (kLetters.find(lower(letter)) == std::string_view::npos) return {};
    event.append(letter);
  }
  return event.view().starts_with('-') || event.view().starts_with('/') ? Events() : event;
}

Events without(std::string_view events, std::string_view gone) {
  Events kept;
  while (!events.empty()) {
    if (const std::string_view event = take_until(events, " "); !equal_ignoring_case(event, gone)) {
      kept.append(event, ' ');
    }
  }
  return kept;
}

}  // namespace

std::string_view name_of(PcmTool tool) {
  if (tool == PcmTool::memory) return "memory";
  return tool == PcmTool::system ? "system" : "raw";
}

bool PcmSelection::choose(std::string_view text, bool add) {
  const bool has_interval = text.find('@') != std::string_view::npos;
  std::string_view rest = take_until(text, "@");
  const bool has_event = rest.find(':') != std::string_view::npos;
  const std::string_view name = trim(take_until(rest, ":"));
  const auto tool =
      std::ranges::find_if(kPcmTools, [&](PcmTool one) { return equal_ignoring_case(name_of(one), name); });
  if (tool == kPcmTools.end()) return false;

  Nanos& interval = intervals[static_cast<std::size_t>(*tool)];
  if (has_event) {
    const Events event = plain_event(rest);
    if (*tool != PcmTool::raw || event.empty()) return false;
    const bool had_events = !raw_events.empty();
    raw_events = without(raw_events, event);
    if (add) raw_events.append(event, ' ');
    if (!add && (!had_events || !raw_events.empty())) return true;
  }
  if (!add) {
    interval = 0;
    if (*tool == PcmTool::raw) raw_events.assign();
    return true;
  }
  if (interval == 0) interval = kDefaultInterval;
  if (has_interval) interval = parse_duration(text).value_or(0);
  return interval >= kMillisecond && interval <= 3600 * kSecond && !raw_events.overflowed();
}

}  // namespace tacho
