// Gives each Name its NameId, and the shortest label that tells it from the others.
#pragma once

#include <cstdint>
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

  // For an event that carries its own name. `of_site` supplies all but the text.
  NameId with_text(NameId of_site, std::string_view text) { return with_text(of_site, text, Interner::hash_of(text)); }
  NameId with_text(NameId of_site, std::string_view text, std::uint32_t hash);
  NameId on_track(NameId span, std::string_view track);
  void prefetch(std::uint32_t hash) const { texts_.prefetch(hash); }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] Name operator[](NameId id) const;
  [[nodiscard]] std::string_view text(NameId id) const { return texts_.text(entries_[id].text); }
  [[nodiscard]] NameKind kind(NameId id) const { return entries_[id].kind; }
  [[nodiscard]] bool has_row(NameId id) const { return entries_[id].has_row; }

  // In the order of Name.
  [[nodiscard]] bool is_before(NameId a, NameId b) const {
    return entries_[a].text != entries_[b].text ? text(a) < text(b) : (*this)[a] < (*this)[b];
  }

  // The first of the names that have this one's text and kind, and so differ at most in category and variant.
  [[nodiscard]] NameId family(NameId id) const;

  // What to show for a name: "read", or "net/read" if another category has a "read" too. It may change as long as more
  // of the trace is read.
  [[nodiscard]] std::string label(NameId id) const;

 private:
  static constexpr NameId kNone = UINT32_MAX;

  // The strings are ids in texts_.
  struct Entry {
    std::uint32_t text;
    std::uint32_t category;
    std::uint32_t variant;
    NameKind kind;
    bool has_row;
    NameId next_with_text = kNone;

    [[nodiscard]] auto key() const { return std::tuple(text, kind, category, variant); }
  };

  NameId find_or_add(const Entry& wanted);
  NameId counter_sharing_unit(const Entry& wanted);

  Interner texts_;
  std::vector<Entry> entries_;
  std::vector<NameId> first_with_text_;
  // Most texts have one name, so only the others need an index.
  std::map<std::tuple<std::uint32_t, NameKind, std::uint32_t, std::uint32_t>, NameId> later_with_text_;
};

}  // namespace tacho
