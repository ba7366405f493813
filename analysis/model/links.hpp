// Tables of the things that a program gives ids to.
#pragma once

#include <bit>
#include <unordered_map>

#include "formats/read/event.hpp"

namespace tacho {

// An id means something only in its process, and under its name.
struct LinkKey {
  LinkKey() = default;
  LinkKey(const Recording* recording, NameId name, Id id) : recording(recording), name(name), id(id) {}
  explicit LinkKey(const Event& event) : LinkKey(event.recording, event.name, event.id.value_or(Id())) {}

  bool operator==(const LinkKey&) const = default;

  struct Hash {
    std::size_t operator()(const LinkKey& key) const {
      std::uint64_t hash = std::hash<const Recording*>()(key.recording) + key.name;
      for (const std::uint64_t word : {key.id.low, key.id.high})
        hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29);
      return hash;
    }
  };

  const Recording* recording = nullptr;
  NameId name = 0;
  Id id;
};

template <class Value>
using ByLink = std::unordered_map<LinkKey, Value, LinkKey::Hash>;

}  // namespace tacho
