// Members that the JSON rows of report, check and diff share.
#pragma once

#include "analysis/summary/distribution.hpp"
#include "analysis/summary/scope_selection.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// Nanoseconds and whole numbers are written as integers.
void write_in_unit(JsonWriter& json, std::string_view key, std::optional<Number> value, std::string_view unit);

// The members `by` and `folded`. `group` may be null. Each of `keys` that it has no value of is null.
void write_group(JsonWriter& json, const RowGroup* group, const std::vector<std::string>& keys);

}  // namespace tacho
