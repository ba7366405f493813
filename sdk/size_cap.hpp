// TACHO_MAX_SIZE: keeps all the files of one TACHO_TRACE together under a size, by removing the oldest.
#pragma once

#include <cstdint>

#include "platform/text.hpp"
#include "sdk/settings.hpp"

namespace tacho {

class SizeCap {
 public:
  explicit SizeCap(const Settings& settings);

  // Returns whether this much more now fits. Only finished or dead traces of this user are removed.
  [[nodiscard]] bool make_room(std::uint64_t bytes) const;

 private:
  std::uint64_t cap_;
  Path family_;
};

// Whether a file name is the family's stem, then labels that Tacho adds, then the extension.
bool in_family(std::string_view family_name, std::string_view name);

}  // namespace tacho
