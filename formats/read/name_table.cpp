#include "formats/read/name_table.hpp"

#include <algorithm>
#include <utility>

namespace tacho {
namespace {

// The id of the empty string, which the table's constructor interns first.
constexpr std::uint32_t kNoText = 0;

// Scopes and both kinds of span are rows of one table.
NameKind table_of(NameKind kind) { return std::max(kind, NameKind::span); }

}  // namespace

NameId NameTable::id_of(Name name, bool has_row) {
  return find_or_add({texts_.id_of(name.text), texts_.id_of(name.category.empty() ? kDefaultCategory : name.category),
                      texts_.id_of(name.variant), name.kind, has_row});
}

NameId NameTable::with_text(NameId of_site, std::string_view text, std::uint32_t hash) {
  Entry wanted = entries_[of_site];
  wanted.text = texts_.id_of(text, hash);
  return find_or_add(wanted);
}

NameId NameTable::on_track(NameId span, std::string_view track) {
  Entry wanted = entries_[span];
  wanted.variant = texts_.id_of(track);
  wanted.has_row = true;
  return find_or_add(wanted);
}

NameId NameTable::find_or_add(const Entry& wanted) {
  if (wanted.text >= first_with_text_.size()) first_with_text_.resize(wanted.text + std::size_t{1}, kNone);
  NameId& first = first_with_text_[wanted.text];
  const auto added = static_cast<NameId>(entries_.size());
  NameId id = first == kNone ? added : entries_[first].key() == wanted.key() ? first : kNone;
  if (id == kNone && wanted.kind == NameKind::counter && wanted.text != kNoText) id = counter_sharing_unit(wanted);
  if (id == kNone) id = later_with_text_.try_emplace(wanted.key(), added).first->second;
  if (id == added) {
    entries_.push_back(wanted);
    entries_[id].next_with_text = first == kNone ? kNone : std::exchange(entries_[first].next_with_text, id);
    if (first == kNone) first = id;
  }
  entries_[id].has_row |= wanted.has_row;
  return id;
}

// A counter's unit need not be repeated at each of its trace points, so values without one join those that have one.
NameId NameTable::counter_sharing_unit(const Entry& wanted) {
  NameId oldest = kNone;
  for (NameId id = first_with_text_[wanted.text]; id != kNone; id = entries_[id].next_with_text) {
    if (entries_[id].kind == wanted.kind && entries_[id].category == wanted.category) oldest = std::min(oldest, id);
  }
  if (oldest == kNone) return kNone;
  Entry& entry = entries_[oldest];
  if (entry.variant == kNoText) entry.variant = wanted.variant;
  return wanted.variant == kNoText || wanted.variant == entry.variant ? oldest : kNone;
}

Name NameTable::operator[](NameId id) const {
  const Entry& entry = entries_[id];
  return {texts_.text(entry.text), texts_.text(entry.category), entry.kind, texts_.text(entry.variant)};
}

NameId NameTable::family(NameId id) const {
  NameId oldest = id;
  for (NameId other = first_with_text_[entries_[id].text]; other != kNone; other = entries_[other].next_with_text) {
    if (entries_[other].kind == entries_[id].kind) oldest = std::min(oldest, other);
  }
  return oldest;
}

std::string NameTable::label(NameId id) const {
  const Entry& entry = entries_[id];
  bool needs_category = false;
  bool needs_variant = false;
  for (NameId at = first_with_text_[entry.text]; at != kNone; at = entries_[at].next_with_text) {
    const Entry& other = entries_[at];
    if (at == id || !other.has_row || table_of(other.kind) != table_of(entry.kind)) continue;
    (other.category == entry.category ? needs_variant : needs_category) = true;
  }
  return (*this)[id].spelled(needs_category, needs_variant);
}

}  // namespace tacho
