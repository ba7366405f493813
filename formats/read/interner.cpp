#include "formats/read/interner.hpp"

#include <utility>

namespace tacho {

std::uint32_t Interner::add(std::string_view text, std::uint32_t hash, Slot& empty) {
  auto* copy = static_cast<char*>(copies_.allocate(text.size() + 1, 1));
  texts_.emplace_back(copy, text.copy(copy, text.size()));
  empty = {hash, static_cast<std::uint32_t>(texts_.size())};

  if (2 * texts_.size() > slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.id_plus_one == 0) continue;
      std::size_t at = slot.hash;
      while (slots_[at & (slots_.size() - 1)].id_plus_one != 0) ++at;
      slots_[at & (slots_.size() - 1)] = slot;
    }
  }
  return static_cast<std::uint32_t>(texts_.size() - 1);
}

}  // namespace tacho
