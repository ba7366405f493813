#include "tools/text/row_json.hpp"

#include <cmath>

#include "analysis/gates/numbers.hpp"
#include "tools/output/values.hpp"

namespace tacho {

void write_in_unit(JsonWriter& json, std::string_view key, std::optional<Number> value, std::string_view unit) {
  if (!value) return json.member(key, nullptr);
  if (!is_shown_as_integer(*value, unit)) return json.member(key, static_cast<double>(*value));
  if (*value < 0) return json.member(key, static_cast<std::int64_t>(std::round(*value)));
  json.member(key, static_cast<std::uint64_t>(std::round(*value)));
}

void write_group(JsonWriter& json, const RowGroup* group, const std::vector<std::string>& keys) {
  const std::span<const Argument> values = group != nullptr ? group->values.view() : std::span<const Argument>();
  json.object("by", [&] {
    write_arguments(json, values);
    for (const std::string& key : keys) {
      if (find_argument(values, key) == nullptr) json.key(key).value(nullptr);
    }
  });
  json.member("folded", group != nullptr && group->is_folded);
}

}  // namespace tacho
