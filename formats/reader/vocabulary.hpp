// Keeps one copy of each name and site, however many chunks repeat it.
#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/reader/event.hpp"
#include "platform/file.hpp"

namespace tacho {

class Vocabulary {
 public:
  NameId id_of(std::string_view name);
  [[nodiscard]] std::string_view name(NameId id) const { return names_[id]; }

  // Null if the entry is malformed.
  const Site* site(Bytes entry);

  // For an event that the reader makes up.
  const Site* made_site(EventType type, std::string_view type_name, std::string_view name = "");

 private:
  std::string_view keep(std::string_view text);

  std::pmr::monotonic_buffer_resource text_;
  std::vector<std::string_view> names_;
  std::vector<NameId> slots_ = std::vector<NameId>(1024);  // open addressing; an id plus 1
  std::deque<Site> sites_;
  std::unordered_map<std::string_view, const Site*> by_entry_;
};

}  // namespace tacho
