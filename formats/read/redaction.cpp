#include "formats/read/redaction.hpp"

#include "platform/text.hpp"

namespace tacho {
namespace {

// Nothing for a type of event that has no arguments of the program's.
std::optional<std::size_t> first_argument_of(const Site& site) {
  using enum EventType;
  const bool is_linked = site.type >= async_begin && site.type <= lock_released;
  if (is_linked || site.type == begin) return site.has_id ? 1 : 0;
  if (site.type == args || site.type == instant || site.type == frame || site.type == other) return 0;
  return site.type == span ? std::optional(kSpanFields) : std::nullopt;
}

}  // namespace

bool Redaction::hides(const Site& site, std::size_t position, std::string_view key, FieldType type) const {
  // A stall names a file, and so may the record of a tracepoint.
  if (site.type == EventType::stall) return key == "object_name" && matches(key, true);
  if (site.type == EventType::kernel) return key == "record" && matches(key, true);
  const std::optional<std::size_t> first = first_argument_of(site);
  return first && position >= *first && key != "#submission" && matches(key, type == FieldType::string);
}

bool Redaction::matches(std::string_view key, bool is_text) const {
  bool found = false;
  for (const Key& each : keys_) {
    if (each.text == "*" ? !is_text : !equal_ignoring_case(each.text, key)) continue;
    each.is_used = found = true;
  }
  return found;
}

std::vector<std::string> Redaction::unused_keys() const {
  std::vector<std::string> unused;
  for (const Key& key : keys_) {
    if (!key.is_used && key.text != "*") unused.push_back(key.text);
  }
  return unused;
}

}  // namespace tacho
