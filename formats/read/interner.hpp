// Numbers strings from 0 in the order in which they are met, and keeps a copy of each.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "platform/compiler.hpp"

namespace tacho {

class Interner {
 public:
  std::uint32_t id_of(std::string_view text) { return id_of(text, hash_of(text)); }

  static std::uint32_t hash_of(std::string_view text) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
  }

  // Call it some lookups ahead, so that the cache misses of many overlap.
  void prefetch(std::uint32_t hash) const { TACHO_PREFETCH(&slots_[hash & (slots_.size() - 1)]); }

  std::uint32_t id_of(std::string_view text, std::uint32_t hash) {
    for (std::size_t at = hash;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.id_plus_one == 0) return add(text, hash, slot);
      if (slot.hash == hash && texts_[slot.id_plus_one - 1] == text) return slot.id_plus_one - 1;
    }
  }

  [[nodiscard]] std::string_view text(std::uint32_t id) const { return texts_[id]; }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t id_plus_one = 0;
  };

  std::uint32_t add(std::string_view text, std::uint32_t hash, Slot& empty);

  std::pmr::monotonic_buffer_resource copies_;
  std::vector<std::string_view> texts_;
  std::vector<Slot> slots_ = std::vector<Slot>(1024);
};

}  // namespace tacho
