// What the columns of PCM's CSV mean, from their two headings.
#pragma once

#include <string_view>

#include "collectors/selection/pcm_selection.hpp"

namespace tacho {

struct PcmColumn {
  std::string_view place;  // such as System or SKT0
  std::string_view name;
  std::string_view unit = {};
  bool is_delta = false;
  int exponent = 0;  // the cell is in units of ten to this power
};

// `raw_events` are those that pcm-raw was given.
PcmColumn describe_pcm_column(PcmTool tool, std::string_view raw_events, std::string_view upper,
                              std::string_view lower);

// Which hardware counters an event of pcm-raw occupies. A `reading` only reads a register, and occupies none.
enum class PcmEventKind : std::uint8_t { core, uncore, reading };
bool has_pcm_event(std::string_view raw_events, PcmEventKind kind);

}  // namespace tacho
