// The GUIDs that identify ETW's providers and classes of events.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/text.hpp"

namespace tacho::etw {

// Laid out as Windows' GUID.
struct Guid {
  std::uint32_t first = 0;
  std::uint16_t second = 0;
  std::uint16_t third = 0;
  std::array<std::uint8_t, 8> rest{};

  bool operator==(const Guid&) const = default;

  // Parses "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c".
  static std::optional<Guid> parse(std::string_view text);
  // The GUID that a TraceLogging or EventSource provider derives from its ASCII name.
  static Guid of_name(std::string_view name);

  [[nodiscard]] FixedText<40> text() const;
};
static_assert(sizeof(Guid) == 16);

}  // namespace tacho::etw
