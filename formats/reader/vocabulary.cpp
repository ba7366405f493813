#include "formats/reader/vocabulary.hpp"

#include <algorithm>
#include <array>

#include "formats/site.hpp"

namespace tacho {
namespace {

struct KnownType {
  std::string_view name;
  EventType type;
};

// The reader ends a thread itself when its stream ends, so stream_end and thread_exit differ only in their flags.
constexpr std::array<KnownType, 14> kKnownTypes = {{
    {"args", EventType::args},
    {"instant", EventType::instant},
    {"counter", EventType::counter},
    {"frame", EventType::frame},
    {"lost", EventType::lost},
    {"reading", EventType::reading},
    {"stream_end", EventType::thread_exit},
    {"switches_known", EventType::switches_known},
    {"switch_out", EventType::switch_out},
    {"switch_in", EventType::switch_in},
    {"thread_start", EventType::thread_start},
    {"thread_exit", EventType::thread_exit},
    {"thread_name", EventType::thread_name},
    {"thread_times", EventType::thread_times},
}};

EventType type_of(const ParsedSite& site) {
  if ((site->flags & kOpensScope) != 0) return EventType::begin;
  const auto* known = std::ranges::find(kKnownTypes, site->type, &KnownType::name);
  return known == kKnownTypes.end() ? EventType::other : known->type;
}

}  // namespace

std::string_view Vocabulary::keep(std::string_view text) {
  auto* copy = static_cast<char*>(text_.allocate(text.size() + 1, 1));
  text.copy(copy, text.size());
  return {copy, text.size()};
}

NameId Vocabulary::id_of(std::string_view name) {
  const auto slot_for = [this](std::string_view text) -> NameId& {
    std::size_t at = std::hash<std::string_view>()(text);
    for (;; ++at) {
      NameId& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0 || names_[slot - 1] == text) return slot;
    }
  };

  NameId& slot = slot_for(name);
  if (slot != 0) return slot - 1;
  names_.push_back(keep(name));
  slot = static_cast<NameId>(names_.size());
  if (2 * names_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), 0);
    for (NameId id = 0; id < names_.size(); ++id) slot_for(names_[id]) = id + 1;
  }
  return static_cast<NameId>(names_.size() - 1);
}

const Site* Vocabulary::site(Bytes entry) {
  if (const auto found = by_entry_.find(as_text(entry)); found != by_entry_.end()) return found->second;
  ParsedSite parsed;
  if (!parsed.parse(entry)) return nullptr;
  Site& site = sites_.emplace_back(Site{.type = type_of(parsed),
                                        .type_name = std::string(parsed->type),
                                        .flags = parsed->flags,
                                        .name = id_of(parsed->name),
                                        .category = std::string(parsed->category),
                                        .unit = std::string(parsed->unit),
                                        .file = std::string(parsed->file),
                                        .function = std::string(parsed->function),
                                        .line = parsed->line,
                                        .fields = {}});
  for (const FieldDescription& field : parsed->fields) site.fields.push_back({std::string(field.name), field.type});
  return by_entry_[keep(as_text(entry))] = &site;
}

const Site* Vocabulary::made_site(EventType type, std::string_view type_name, std::string_view name) {
  Site& site = sites_.emplace_back();
  site.type = type;
  site.type_name = type_name;
  site.flags = kOwnSite;
  site.name = id_of(name);
  return &site;
}

}  // namespace tacho
