// Keeps one copy of each name and site, however many chunks repeat it.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "formats/read/event.hpp"
#include "formats/read/interner.hpp"
#include "formats/read/name_table.hpp"
#include "formats/read/redaction.hpp"
#include "formats/site.hpp"

namespace tacho {

// What follows from a site's flags and the name of its type.
struct SiteKind {
  EventType type = EventType::other;
  NameKind name_kind = NameKind::other;
  bool has_id = false;
  EventForm form = EventForm::usual;
};
SiteKind kind_of(const ParsedSite& site);

class Vocabulary {
 public:
  // The redaction may be null.
  explicit Vocabulary(std::shared_ptr<const Redaction> redaction = {}) : redaction_(std::move(redaction)) {}

  [[nodiscard]] const std::shared_ptr<const Redaction>& redaction() const { return redaction_; }
  [[nodiscard]] NameTable& names() { return names_; }
  [[nodiscard]] const NameTable& names() const { return names_; }

  // `entry` is a well-formed one of a chunk's list of sites. The name is the site's, given here to spare the cache.
  std::pair<const Site*, NameId> site_of(std::string_view entry, std::uint32_t hash);
  void prefetch(std::uint32_t hash) const { entries_.prefetch(hash); }

  // For an event that the reader makes up.
  const Site* made_site(EventType type, std::string_view type_name, std::string_view name = "");

 private:
  const Site& add_site(std::string_view entry);
  void redact(Site& site, const ParsedSite& parsed);

  std::shared_ptr<const Redaction> redaction_;
  std::deque<std::string> redacted_entries_;
  NameTable names_;
  Interner entries_;
  std::vector<std::pair<const Site*, NameId>> by_entry_;
  std::deque<Site> sites_;
};

}  // namespace tacho
