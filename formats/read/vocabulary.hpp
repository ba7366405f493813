// Keeps one copy of each name and site, however many chunks repeat it.
#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/read/event.hpp"
#include "formats/read/interner.hpp"
#include "formats/read/name_table.hpp"

namespace tacho {

// What decoding most often needs of a site: thousands of Sites do not fit the cache.
struct SiteBrief {
  NameId name : 28;
  std::uint32_t has_id : 1;
  std::uint32_t opens : 1;
  std::uint32_t named_by_event : 1;
  std::uint32_t has_fields : 1;
};

struct SiteKey {
  const Site* site = nullptr;
  SiteBrief brief{};
};

class Vocabulary {
 public:
  [[nodiscard]] NameTable& names() { return names_; }
  [[nodiscard]] std::string_view name(NameId id) const { return names_[id].text; }

  // Reads a chunk's list of sites. False if it is malformed.
  bool read_sites(ByteReader& in, std::vector<const Site*>& sites, std::vector<SiteBrief>& briefs);

  // For an event that the reader makes up.
  const Site* made_site(EventType type, std::string_view type_name, std::string_view name = "");

 private:
  SiteKey parse(Bytes entry);

  NameTable names_;
  Interner entries_;
  std::vector<SiteKey> keys_;  // by the entry's number
  std::deque<Site> sites_;
};

}  // namespace tacho
