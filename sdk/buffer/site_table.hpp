// Copies sites into the buffer, each once, so that their modules may be unloaded.
#pragma once

#include <array>
#include <cstdint>

#include "formats/site.hpp"
#include "sdk/buffer/storage.hpp"

namespace tacho {

class SiteTable {
 public:
  explicit SiteTable(Storage& storage) : storage_(storage) {}

  // Call it with signals blocked. Equal sites get one id. Returns 0 if there is no room, or the site is too large for
  // the buffer.
  SiteId add(const SiteDescription& description);

 private:
  SiteId* slot_for(Bytes entry, const Mapping& slots) const;
  bool make_room();

  Storage& storage_;
  Mutex mutex_;  // taken before Storage's
  Mapping entry_;
  Mapping slots_;  // a hash table of ids
  std::size_t count_ = 0;
};

}  // namespace tacho
