// What WPRControlProfiles.xsd asks of single elements.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/config/xml.hpp"

namespace tacho {

// Decimal, or hex after 0x.
std::optional<std::uint64_t> wpr_number(std::string_view text);
bool wpr_true(std::string_view text);

// Whether such an element only holds a list of others, with an Operation.
bool is_wpr_list(std::string_view name);
// Whether such an element may have an Id and a Base. An <XId> element then refers to an <X>.
bool is_wpr_definition(std::string_view name);
// Whether such an element's Value is one of its collector's sizes.
bool is_wpr_amount(std::string_view name);

// Trims the attributes of the element and of all in it, and drops what is only about WPR's own files. Throws, with the
// line, if an attribute is missing or bad.
void check_wpr(const std::string& path, XmlElement& element);

}  // namespace tacho
