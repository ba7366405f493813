// Gives each Name its NameId, and the shortest label that tells it from the others.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "formats/read/interner.hpp"
#include "formats/read/name.hpp"

namespace tacho {

class NameTable {
 public:
  NameTable() { id_of({}, false); }  // which is kEmptyName

  // A name has no row while only events that continue something use it, such as the end of an async span. It then does
  // not lengthen the labels of others.
  NameId id_of(Name name, bool has_row);
  void add_row(NameId id) { entries_[id].has_row = true; }

  // For an event that carries its own name. `of_site` supplies all but the text, which is given by its id in texts().
  NameId with_text(NameId of_site, std::uint32_t text) {
    if (text < recent_.size() && recent_[text].of_site == of_site) [[likely]] {
      return recent_[text].id;
    }
    return remember(of_site, text);
  }
  NameId with_text(NameId of_site, std::string_view text) { return with_text(of_site, texts_.id_of(text)); }
  NameId on_track(NameId span, std::string_view track);

  [[nodiscard]] Interner& texts() { return texts_; }
  [[nodiscard]] const Name& operator[](NameId id) const { return entries_[id].name; }
  [[nodiscard]] bool has_row(NameId id) const { return entries_[id].has_row; }
  [[nodiscard]] std::string label(NameId id) const;

 private:
  static constexpr NameId kNone = UINT32_MAX;

  // The text, the table of a report, the category, the kind and the variant; the strings by their ids in texts_. Names
  // that could be mistaken for each other are neighbours in this order.
  using Key = std::tuple<std::uint32_t, NameKind, std::uint32_t, NameKind, std::uint32_t>;
  struct Entry {
    Name name;
    Key key;
    bool has_row = false;
  };
  struct Recent {
    NameId of_site = kNone;
    NameId id = kNone;
  };

  NameId remember(NameId of_site, std::uint32_t text);
  NameId counter_sharing_unit(const Key& key);

  Interner texts_;
  std::vector<Entry> entries_;
  std::map<Key, NameId> ids_;
  std::vector<Recent> recent_;  // by text: the last result of with_text()
};

}  // namespace tacho
