#include "formats/read/links.hpp"

namespace tacho {

NameId LinkCategories::resolve(EventType type, NameId name, const Recording* recording, Id id) {
  using enum EventType;
  if (name >= known_.size()) known_.resize(name + std::size_t{1});
  if (names_.kind(name) == NameKind::other) {
    known_[name].is_usual = true;
    return name;
  }
  if (!known_[name].family) known_[name].family = names_.family(name);
  const LinkKey key(recording, known_[name].family.value_or(name), id);
  std::optional<NameId>& first = known_[key.name].first_begun;
  if (type == async_begin || type == flow_begin || type == lock_acquired || type == alloc) {
    if (!std::exchange(known_[name].has_begun, true)) names_.add_row(name);
    if (!first) first = name;
    known_[name].is_usual = first == name;
    if (first != name) others_[key] = name;
    return name;
  }
  if (const auto other = others_.empty() ? others_.end() : others_.find(key); other != others_.end()) {
    if (!known_[name].has_begun) name = other->second;
    // A lock may be held several times over, so its entry stays.
    if (name == other->second && (type == async_end || type == flow_end || type == free)) others_.erase(key);
  }
  return known_[name].has_begun ? name : first.value_or(name);
}

}  // namespace tacho
