#include "formats/read/vocabulary.hpp"

#include <algorithm>
#include <array>

namespace tacho {
namespace {

struct KnownType {
  std::string_view name;
  EventType type;
  NameKind kind = NameKind::other;
  bool has_id = false;
  EventForm form = EventForm::usual;
};

// The reader ends a thread itself when its stream ends, so stream_end and thread_exit differ only in their flags.
constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"begin", EventType::other},  // a begin only by its flags
    {"args", EventType::args},
    {"rename", EventType::args, NameKind::other, false, EventForm::rename},
    {"instant", EventType::instant, NameKind::instant},
    {"counter", EventType::counter, NameKind::counter},
    {"frame", EventType::frame, NameKind::frame},
    {"frame_end", EventType::frame, NameKind::frame, false, EventForm::frame_end},
    {"async_scope", EventType::other, NameKind::async_span, true},  // a begin, by its flags
    {"span", EventType::span, NameKind::span},
    {"queue_submit", EventType::queue_submit},
    {"queue_drop", EventType::queue_drop},
    {"queue_clock", EventType::queue_clock},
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
    {"free_all", EventType::free, NameKind::pool, false, EventForm::free_all},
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
    {"late_switches_known", EventType::switches_known},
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
    {"samples_throttled", EventType::samples_throttled},
});

Name site_name_of(const ParsedSite& site, NameKind kind) {
  if (kind == NameKind::other) return {site->name};
  const std::string_view variant = kind == NameKind::counter ? site->unit : kind == NameKind::async_span ? "async" : "";
  return {site->name, site->category, kind, variant};
}

// A name that goes with an id gets its row from LinkCategories, and a span's once its track is known.
bool makes_row(const SiteKind& kind) {
  return !kind.has_id && kind.name_kind != NameKind::span && kind.name_kind != NameKind::other;
}

}  // namespace

std::string_view type_name(EventType type, const Site& site) {
  if (type == EventType::begin) return "begin";  // work for an async span is a scope too
  return type == EventType::end ? "end" : type == EventType::end_lost ? "end_lost" : std::string_view(site.type_name);
}

SiteKind kind_of(const ParsedSite& site) {
  const auto known = std::ranges::find(kKnownTypes, site->type, &KnownType::name);
  SiteKind kind =
      known == kKnownTypes.end() ? SiteKind() : SiteKind{known->type, known->kind, known->has_id, known->form};
  if ((site->flags & kOpensScope) == 0) return kind;
  return {EventType::begin, kind.name_kind == NameKind::async_span ? kind.name_kind : NameKind::scope, kind.has_id};
}

std::pair<const Site*, NameId> Vocabulary::site_of(std::string_view entry, std::uint32_t hash) {
  const std::uint32_t number = entries_.id_of(entry, hash);
  if (number == by_entry_.size()) {
    const Site& site = add_site(entries_.text(number));
    by_entry_.emplace_back(&site, site.name);
  }
  return by_entry_[number];
}

const Site& Vocabulary::add_site(std::string_view entry) {
  ParsedSite parsed;
  parsed.parse(as_bytes(entry));
  const SiteKind kind = kind_of(parsed);
  Site& site = sites_.emplace_back(Site{.type = kind.type,
                                        .type_name = std::string(parsed->type),
                                        .flags = parsed->flags,
                                        .name = names_.id_of(site_name_of(parsed, kind.name_kind), makes_row(kind)),
                                        .has_id = kind.has_id,
                                        .is_idle = parsed->category == kIdleCategory,
                                        .category = std::string(parsed->category),
                                        .unit = std::string(parsed->unit),
                                        .file = std::string(parsed->file),
                                        .function = std::string(parsed->function),
                                        .line = parsed->line,
                                        .detail = std::string(parsed->detail),
                                        .fields = {},
                                        .entry = entry,
                                        .form = kind.form,
                                        .number = static_cast<std::uint32_t>(sites_.size())});
  for (const FieldDescription& field : parsed->fields)
    site.fields.push_back({std::string(field.name), field.type, field_named(field.name)});
  if (redaction_) redact(site, parsed);
  return site;
}

void Vocabulary::redact(Site& site, const ParsedSite& parsed) {
  const auto types_at = static_cast<std::size_t>(parsed.field_types().data() - as_bytes(site.entry).data());
  std::string& entry = redacted_entries_.emplace_back(site.entry);
  for (std::size_t position = 0; SiteField & field : site.fields) {
    field.is_withheld =
        storage_of(field.type) != FieldStorage::pairs && redaction_->hides(site, position, field.name, field.type);
    if (field.is_withheld) entry[types_at + position] = static_cast<char>(FieldType::string);
    ++position;
  }
  site.entry = entry;
  site.redaction = redaction_.get();
}

const Site* Vocabulary::made_site(EventType type, std::string_view type_name, std::string_view name) {
  Site& site = sites_.emplace_back();
  site.number = static_cast<std::uint32_t>(sites_.size() - 1);
  site.type = type;
  site.type_name = type_name;
  site.flags = kOwnSite;
  site.name = names_.id_of({name}, false);
  return &site;
}

}  // namespace tacho
