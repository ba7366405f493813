// Tables of the things that a program gives ids to: async spans, flows, locks, allocations and fibers.
#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "formats/read/event.hpp"
#include "formats/read/name_table.hpp"

namespace tacho {

// An id means something only in its process, and under its name.
struct LinkKey {
  LinkKey() = default;
  LinkKey(const Recording* recording, NameId name, Id id) : recording(recording), name(name), id(id) {}
  explicit LinkKey(const Event& event) : LinkKey(event.recording, event.name, event.id.value_or(Id())) {}

  bool operator==(const LinkKey&) const = default;

  struct Hash {
    TACHO_ALWAYS_INLINE std::size_t operator()(const LinkKey& key) const {
      const std::uint64_t rest = key.id.high + key.name + (key.recording != nullptr ? key.recording->id : 0);
      std::uint64_t hash = (key.id.low + rest * 0xd6e8feb86659fd93) * 0x9e3779b97f4a7c15;
      hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
      return hash ^ hash >> 32;
    }
  };

  const Recording* recording = nullptr;
  NameId name = 0;
  Id id;
};

// Values move when the table changes. To change one through an iterator, use its value().
template <class Value>
using ByLink = tsl::robin_map<LinkKey, Value, LinkKey::Hash>;

// Removes a key's value from a table, and returns it.
template <class Value>
std::optional<Value> extract(ByLink<Value>& table, const LinkKey& key) {
  const std::size_t hash = LinkKey::Hash()(key);
  const auto found = table.find(key, hash);
  if (found == table.end()) return std::nullopt;
  std::optional<Value> value = std::move(found.value());
  table.erase(key, hash);  // erasing by iterator would search for the next entry
  return value;
}

// Finds the category of the async span, flow, lock or allocation that an event continues.
//
// A program may give the category only where the thing begins, as with TRACE_ASYNC_BEGIN_IN and a plain
// TRACE_ASYNC_END. A later event therefore keeps its own category only if things of its name also begin in that one.
class LinkCategories {
 public:
  explicit LinkCategories(NameTable& names) : names_(names) {}

  // Whether resolve() would change nothing and return this name, as it does for nearly every event.
  [[nodiscard]] bool keeps(NameId name) const {
    return name < known_.size() && known_[name].is_usual && others_.empty();
  }

  // Call for each event that has an id, in time order. Returns the name of the thing that the event belongs to.
  NameId resolve(EventType type, NameId name, const Recording* recording, Id id);

 private:
  struct Known {
    std::optional<NameId> family;
    std::optional<NameId> first_begun;  // in the entry of a family: the name under which its first thing began
    bool has_begun = false;
    bool is_usual = false;  // it is the first of its family to have begun, or has no categories to resolve
  };

  NameTable& names_;
  std::vector<Known> known_;  // by NameId
  ByLink<NameId> others_;     // by family: the open things that began under another name, which most traces lack
};

}  // namespace tacho
