// A site's description, in the one encoding that both the buffer and the chunks use.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "formats/field.hpp"

namespace tacho {

enum SiteFlags : std::uint32_t { kOpensScope = 1, kNamedByEvent = 2, kAboutThread = 4, kOwnSite = 8 };

struct FieldDescription {
  std::string_view name;
  FieldType type{};
};

struct SiteDescription {
  std::uint32_t flags = 0;
  std::string_view type = {};
  std::string_view name = {};
  std::span<const FieldDescription> fields = {};
  std::string_view category = {};
  std::string_view unit = {};
  std::string_view file = {};
  std::string_view function = {};
  std::uint32_t line = 0;
  std::string_view detail = {};

  // Writes the fields of the site's entry.
  void encode(ByteWriter& out) const;
};

// A description that points into its entry.
class ParsedSite {
 public:
  // False if the entry is malformed.
  bool parse(Bytes entry);

  const SiteDescription* operator->() const { return &description_; }
  [[nodiscard]] Bytes field_types() const { return types_; }
  [[nodiscard]] bool has_text() const;  // whether any field has bytes of varying length

 private:
  SiteDescription description_;
  Bytes types_;
  std::array<FieldDescription, kMaxFields> fields_;
};

// In a block, its record also closes the innermost scope. In a chunk, its event is followed by that scope's end.
constexpr SiteDescription kSkippedEndSite = {.flags = kOwnSite, .type = "skipped_end"};
constexpr SiteDescription kStreamEndSite = {.flags = kOwnSite, .type = "stream_end"};

}  // namespace tacho
