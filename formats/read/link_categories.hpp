// Finds the category of the async span, flow, lock or allocation that an event continues.
//
// A program may give the category only where the thing begins, as with TRACE_ASYNC_BEGIN_IN and a plain
// TRACE_ASYNC_END. A later event therefore keeps its own category only if things of its name also begin in that one.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "formats/read/event.hpp"
#include "formats/read/name_table.hpp"

namespace tacho {

class LinkCategories {
 public:
  explicit LinkCategories(NameTable& names) : names_(names) {}

  // Call for each event that has an id, in time order. Returns the name of the thing that the event belongs to.
  NameId resolve(EventType type, NameId name, const Recording* recording, std::optional<Id> id);

 private:
  // The names that differ only in their category: the address of their interned text, and their kind.
  using Family = std::pair<const char*, NameKind>;
  using Key = std::tuple<Family, const Recording*, std::uint64_t, std::uint64_t>;

  NameTable& names_;
  std::map<Family, NameId> first_;  // the name under which the family's first thing began
  std::map<Key, NameId> others_;    // the open things that began under any other, which most traces lack
};

}  // namespace tacho
