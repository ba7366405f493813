#include "formats/read/name_table.hpp"

#include <algorithm>

namespace tacho {
namespace {

// The id of the empty string, which the table's constructor interns first.
constexpr std::uint32_t kNoText = 0;

}  // namespace

NameId NameTable::id_of(Name name, bool has_row) {
  const auto intern = [this](std::string_view& text) {
    const std::uint32_t id = texts_.id_of(text);
    text = texts_.text(id);
    return id;
  };
  if (name.category.empty()) name.category = kDefaultCategory;
  const Key key{intern(name.text), std::max(name.kind, NameKind::span), intern(name.category), name.kind,
                intern(name.variant)};
  NameId id = name.kind == NameKind::counter && !name.text.empty() ? counter_sharing_unit(key) : kNone;
  if (id == kNone) id = ids_.try_emplace(key, static_cast<NameId>(entries_.size())).first->second;
  if (id == entries_.size()) entries_.push_back({name, key});
  entries_[id].has_row |= has_row;
  return id;
}

// A counter's unit need not be repeated at each of its trace points, so values without one join those that have one.
NameId NameTable::counter_sharing_unit(const Key& key) {
  const auto [text, table, category, kind, unit] = key;
  const auto first = ids_.lower_bound({text, table, category, kind, kNoText});
  if (first == ids_.lower_bound({text, table, category + 1, {}, kNoText})) return kNone;
  const NameId id = first->second;
  if (unit == kNoText) return id;
  Entry& entry = entries_[id];
  if (!entry.name.variant.empty()) return kNone;
  ids_.erase(first);
  ids_.emplace(entry.key = key, id);
  entry.name.variant = texts_.text(unit);
  return id;
}

NameId NameTable::remember(NameId of_site, std::uint32_t text) {
  Name name = entries_[of_site].name;
  name.text = texts_.text(text);
  const NameId id = id_of(name, entries_[of_site].has_row);
  if (text >= recent_.size()) recent_.resize(text + std::size_t{1});
  recent_[text] = {of_site, id};
  return id;
}

NameId NameTable::on_track(NameId span, std::string_view track) {
  Name name = entries_[span].name;
  name.variant = track;
  return id_of(name, true);
}

std::string NameTable::label(NameId id) const {
  const auto [text, table, category, kind, variant] = entries_[id].key;
  const auto has_rival = [&](const Key& from, const Key& to) {
    return std::any_of(ids_.lower_bound(from), ids_.lower_bound(to),
                       [&](const auto& other) { return other.second != id && has_row(other.second); });
  };
  const Key first{text, table, 0, {}, 0};
  const Key own_category{text, table, category, {}, 0};
  const Key next_category{text, table, category + 1, {}, 0};
  const Key last{text, table, kNone, {}, 0};
  return entries_[id].name.spelled(has_rival(first, own_category) || has_rival(next_category, last),
                                   has_rival(own_category, next_category));
}

}  // namespace tacho
