#include "formats/read/link_categories.hpp"

namespace tacho {

NameId LinkCategories::resolve(EventType type, NameId name, const Recording* recording, std::optional<Id> id) {
  using enum EventType;
  if (names_[name].kind == NameKind::other) return name;
  const Family family{names_[name].text.data(), names_[name].kind};
  const Key key{family, recording, id.value_or(Id()).low, id.value_or(Id()).high};
  if (type == async_begin || type == flow_begin || type == lock_acquired || type == alloc) {
    names_.add_row(name);
    if (first_.try_emplace(family, name).first->second != name) others_[key] = name;
    return name;
  }
  if (const auto other = others_.find(key); other != others_.end()) {
    if (!names_.has_row(name)) name = other->second;
    // A lock may be held several times over, so its entry stays.
    if (name == other->second && (type == async_end || type == flow_end || type == free)) others_.erase(other);
  }
  if (names_.has_row(name)) return name;
  const auto first = first_.find(family);
  return first != first_.end() ? first->second : name;
}

}  // namespace tacho
