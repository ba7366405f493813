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
constexpr std::array<KnownType, 19> kKnownTypes = {{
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
    {"wake_up", EventType::wake_up},
    {"switch_reason", EventType::switch_reason},
    {"kernel", EventType::kernel},
    {"sample", EventType::sample},
    {"stack", EventType::stack},
}};

EventType type_of(const ParsedSite& site) {
  if ((site->flags & kOpensScope) != 0) return EventType::begin;
  const auto* known = std::ranges::find(kKnownTypes, site->type, &KnownType::name);
  return known == kKnownTypes.end() ? EventType::other : known->type;
}

}  // namespace

SiteKey Vocabulary::site(Bytes entry) {
  const std::uint32_t number = entries_.id_of(as_text(entry));
  if (number == keys_.size()) keys_.push_back(parse(entry));
  return keys_[number];
}

SiteKey Vocabulary::parse(Bytes entry) {
  ParsedSite parsed;
  if (!parsed.parse(entry)) return {};
  Site& site = sites_.emplace_back(Site{.type = type_of(parsed),
                                        .type_name = std::string(parsed->type),
                                        .flags = parsed->flags,
                                        .name = id_of(parsed->name),
                                        .category = std::string(parsed->category),
                                        .unit = std::string(parsed->unit),
                                        .file = std::string(parsed->file),
                                        .function = std::string(parsed->function),
                                        .line = parsed->line,
                                        .detail = std::string(parsed->detail),
                                        .fields = {}});
  for (const FieldDescription& field : parsed->fields) site.fields.push_back({std::string(field.name), field.type});
  return {&site,
          {site.name, site.type == EventType::begin ? 1U : 0U, (site.flags & kNamedByEvent) != 0 ? 1U : 0U,
           site.fields.empty() ? 0U : 1U}};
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
