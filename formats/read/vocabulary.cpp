#include "formats/read/vocabulary.hpp"

#include <algorithm>
#include <array>

#include "formats/chunk.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

struct KnownType {
  std::string_view name;
  EventType type;
  NameKind kind = NameKind::other;
  bool has_id = false;
};

// The reader ends a thread itself when its stream ends, so stream_end and thread_exit differ only in their flags.
constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"args", EventType::args},
    {"instant", EventType::instant, NameKind::instant},
    {"counter", EventType::counter, NameKind::counter},
    {"frame", EventType::frame, NameKind::frame},
    {"async_scope", EventType::other, NameKind::async_span, true},  // a begin, by its flags
    {"span", EventType::span, NameKind::span},
    {"async_begin", EventType::async_begin, NameKind::async_span, true},
    {"async_end", EventType::async_end, NameKind::async_span, true},
    {"flow_begin", EventType::flow_begin, NameKind::flow, true},
    {"flow_step", EventType::flow_step, NameKind::flow, true},
    {"flow_end", EventType::flow_end, NameKind::flow, true},
    {"lock_wait", EventType::lock_wait, NameKind::lock, true},
    {"lock_acquired", EventType::lock_acquired, NameKind::lock, true},
    {"lock_gave_up", EventType::lock_gave_up, NameKind::lock, true},
    {"lock_released", EventType::lock_released, NameKind::lock, true},
    {"alloc", EventType::alloc, NameKind::pool, true},
    {"free", EventType::free, NameKind::pool, true},
    {"fiber_enter", EventType::fiber_enter, NameKind::other, true},
    {"fiber_leave", EventType::fiber_leave, NameKind::other, true},
    {"fiber_end", EventType::fiber_end},
    {"unmatched_end", EventType::unmatched_end},
    {"skipped_end", EventType::skipped_end},
    {"resumed", EventType::resumed},
    {"lost", EventType::lost},
    {"reading", EventType::reading},
    {"thread_usage", EventType::thread_usage},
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
    {"stall", EventType::stall},
    {"stall_end", EventType::stall_end},
    {"kernel", EventType::kernel},
    {"sample", EventType::sample},
    {"stack", EventType::stack},
});

KnownType type_of(const ParsedSite& site) {
  const auto found = std::ranges::find(kKnownTypes, site->type, &KnownType::name);
  KnownType known = found == kKnownTypes.end() ? KnownType{"", EventType::other} : *found;
  if ((site->flags & kOpensScope) != 0) known.type = EventType::begin;
  if (known.type == EventType::begin && known.kind != NameKind::async_span) known.kind = NameKind::scope;
  return known;
}

Name name_of(const ParsedSite& site, NameKind kind) {
  if (kind == NameKind::other) return {site->name};
  const std::string_view variant = kind == NameKind::counter ? site->unit : kind == NameKind::async_span ? "async" : "";
  return {site->name, site->category, kind, variant};
}

// A name that goes with an id gets its row from LinkCategories, and a span's once its track is known.
bool makes_row(const KnownType& known) {
  return !known.has_id && known.kind != NameKind::span && known.kind != NameKind::other;
}

}  // namespace

// A chunk may list thousands. In loops of their own, the cache misses of a batch overlap.
bool Vocabulary::read_sites(ByteReader& in, std::vector<const Site*>& sites, std::vector<SiteBrief>& briefs) {
  struct Entry {
    std::string_view text;
    std::uint32_t hash;
  };
  std::array<Entry, 32> room{};
  for (std::size_t left = in.varint(kMaxListed); left > 0;) {
    const std::span batch = std::span(room).first(std::min(left, room.size()));
    left -= batch.size();
    for (Entry& entry : batch) {
      entry.text = as_text(in.entry());
      entry.hash = entries_.hash_of(entry.text);
    }
    for (const Entry& entry : batch) entries_.prefetch(entry.hash);
    for (const Entry& entry : batch) {
      const std::uint32_t number = entries_.id_of(entry.text, entry.hash);
      if (number == keys_.size()) keys_.push_back(parse(as_bytes(entry.text)));
      if (keys_[number].site == nullptr) return false;
      sites.push_back(keys_[number].site);
      briefs.push_back(keys_[number].brief);
    }
  }
  return true;
}

SiteKey Vocabulary::parse(Bytes entry) {
  ParsedSite parsed;
  if (!parsed.parse(entry)) return {};
  const KnownType known = type_of(parsed);
  Site& site = sites_.emplace_back(Site{.type = known.type,
                                        .type_name = std::string(parsed->type),
                                        .flags = parsed->flags,
                                        .name = names_.id_of(name_of(parsed, known.kind), makes_row(known)),
                                        .has_id = known.has_id,
                                        .category = std::string(parsed->category),
                                        .unit = std::string(parsed->unit),
                                        .file = std::string(parsed->file),
                                        .function = std::string(parsed->function),
                                        .line = parsed->line,
                                        .detail = std::string(parsed->detail),
                                        .fields = {}});
  for (const FieldDescription& field : parsed->fields) site.fields.push_back({std::string(field.name), field.type});
  return {&site,
          {site.name, site.has_id ? 1U : 0U, site.type == EventType::begin ? 1U : 0U,
           (site.flags & kNamedByEvent) != 0 ? 1U : 0U, site.fields.empty() ? 0U : 1U}};
}

const Site* Vocabulary::made_site(EventType type, std::string_view type_name, std::string_view name) {
  Site& site = sites_.emplace_back();
  site.type = type;
  site.type_name = type_name;
  site.flags = kOwnSite;
  site.name = names_.id_of({name}, false);
  return &site;
}

}  // namespace tacho
