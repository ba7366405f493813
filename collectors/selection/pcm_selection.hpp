// The pcm: items of TACHO_COLLECT.
#pragma once

#include <array>
#include <string_view>

#include "formats/time.hpp"
#include "platform/text.hpp"

namespace tacho {

enum class PcmTool : std::uint8_t { memory, system, raw };
constexpr std::array kPcmTools = {PcmTool::memory, PcmTool::system, PcmTool::raw};

// What follows "pcm:".
std::string_view name_of(PcmTool tool);

struct PcmSelection {
  static constexpr Nanos kDefaultInterval = 100 * kMillisecond;

  std::array<Nanos, kPcmTools.size()> intervals{};  // 0 for a tool that is not wanted
  FixedText<2048> raw_events;                       // as pcm-raw spells them; each is followed by a space

  // Parses "memory", "system@1s" or "raw:imc/config=0x304,name=reads/@50ms". Returns false if it is bad.
  bool choose(std::string_view text, bool add);

  [[nodiscard]] Nanos interval(PcmTool tool) const { return intervals[static_cast<std::size_t>(tool)]; }
  [[nodiscard]] bool any() const { return intervals != decltype(intervals){}; }
};

}  // namespace tacho
