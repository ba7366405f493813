// Zones become scopes, and their texts and values become arguments.
#include "adapters/tracy/events.hpp"
#include "adapters/tracy/locations.hpp"

using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

namespace {

// A C zone's context is passed by value, so it holds only the zone's depth, and what changes is kept here.
struct OpenZones {
  std::uint32_t depth;
  std::array<tacho_tracy_notes, 32> notes;  // by depth, wrapping around

  tacho_tracy_notes& notes_of(TracyCZoneCtx zone) { return notes[zone.id % notes.size()]; }
};
constinit thread_local OpenZones open_zones{};

void record_begin(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* scope) {
  scope != nullptr ? tacho_detail_record_scope(&site, &event, scope) : tacho_detail_record(&site, &event);
}

void begin_with_own_name(Location* location, tacho_text name, tacho_detail_scope* scope) {
  static constinit tacho_detail_site nowhere{0, 0, TACHO_KIND_BEGIN, 0, 0, "", "", ""};
  record_begin(location != nullptr ? location->site : nowhere, {name, nullptr, nullptr, 0, TACHO_DETAIL_DYNAMIC_NAME},
               scope);
}

// The first few keys have sources of their own, which is cheaper than a key with each event.
class NoteRecorder {
 public:
  constexpr NoteRecorder(const char* first, const char* second) : keys_{first, second} {}

  void record(std::uint16_t& count, tacho_arg note) {
    const unsigned index = count++;
    if (index < keys_.size()) {
      note.key = keys_[index];
      return sources_[index].record("", {note});
    }
    const NumberedKey key(keys_[0], index);
    note.key = key.c_str();
    sources_.back().record("", {note}, TACHO_DETAIL_DYNAMIC_KEYS);
  }

  void record_number(std::uint16_t& count, std::uint64_t number) {
    if (count < keys_.size() && sources_[count].try_record(number)) {
      ++count;
    } else {
      record(count, tacho_uint("", number));
    }
  }

 private:
  std::array<const char*, 2> keys_;
  std::array<EventSource, 3> sources_{TACHO_KIND_ARGS, TACHO_KIND_ARGS, TACHO_KIND_ARGS};
};

TracyCZoneCtx push_zone() {
  OpenZones& zones = open_zones;
  const TracyCZoneCtx zone{++zones.depth, 1};
  zones.notes_of(zone) = {};
  return zone;
}

TracyCZoneCtx begin_constant(const ___tracy_source_location_data* location, std::int32_t depth, std::int32_t active,
                             const void* caller) {
  if (active == 0 || !tacho_detail_on()) return {};
  record_stack(depth, caller);
  const TracyCZoneCtx zone = push_zone();
  tacho_tracy_begin_at(location->name, location->function, location->file, location->line, nullptr);
  return zone;
}

TracyCZoneCtx begin_allocated(std::uint64_t handle, std::int32_t depth, std::int32_t active, const void* caller) {
  auto* location = reinterpret_cast<AllocatedLocation*>(handle);
  TracyCZoneCtx zone{};
  if (location != nullptr && active != 0 && tacho_detail_on()) {
    record_stack(depth, caller);
    zone = push_zone();
    const auto text = [](std::string_view view) { return tacho_text{view.data(), view.size()}; };
    const LocationKey& key = location->key;
    tacho_tracy_begin_transient(text(key.name), text(key.function), text(key.file), key.line, nullptr);
  }
  std::free(location);
  return zone;
}

}  // namespace

void tacho_tracy_begin_at(const char* name, const char* function, const char* file, std::uint32_t line,
                          tacho_detail_scope* scope) {
  Location* location = find_constant_zone(name, function, file, line);
  if (location == nullptr) return begin_with_own_name(nullptr, tacho_dynamic(name != nullptr ? name : function), scope);
  const std::string_view copy = location->key.name;
  scope != nullptr ? tacho_detail_begin_scope(&location->site, copy.data(), copy.size(), scope)
                   : tacho_detail_begin(&location->site, copy.data(), copy.size());
}

// There may be any number of transient names, so each is stored with its event and not in the table.
void tacho_tracy_begin_transient(tacho_text name, tacho_text function, tacho_text file, std::uint32_t line,
                                 tacho_detail_scope* scope) {
  Location* location =
      find_or_add_location({LocationKey::Use::zone_with_own_name, {}, view_of(function), view_of(file), line});
  begin_with_own_name(location, view_of(name).empty() ? function : name, scope);
}

void tacho_tracy_text(tacho_tracy_notes* notes, const char* text, std::size_t size) {
  static constinit NoteRecorder texts("text", "text2");
  texts.record(notes->texts, tacho_sized_string("", {text, size}));
}

void tacho_tracy_value(tacho_tracy_notes* notes, std::uint64_t value) {
  static constinit NoteRecorder values("value", "value2");
  values.record_number(notes->values, value);
}

void tacho_tracy_rename(const char* name, std::size_t size) {
  static constinit EventSource source(TACHO_KIND_RENAME);
  if (!view_of({name, size}).empty()) source.record_named({name, size});
}

void tacho_tracy_format_text(tacho_tracy_notes* notes, const char* format, std::va_list arguments) {
  with_formatted(format, arguments, [notes](tacho_text text) { tacho_tracy_text(notes, text.data, text.size); });
}

void tacho_tracy_format_name(const char* format, std::va_list arguments) {
  with_formatted(format, arguments, [](tacho_text name) { tacho_tracy_rename(name.data, name.size); });
}

void tacho_tracy_script_stack(const char* text, std::size_t size) {
  static constinit EventSource source(TACHO_KIND_ARGS);
  source.record("", {tacho_sized_string("lua_stack", {text, size})});
}

// Never inlined, so that no caller keeps the address of one thread's zones across a fiber's switch.
TACHO_DETAIL_OUT_OF_LINE TracyCZoneCtx tacho_tracy_push_zone() { return push_zone(); }

TACHO_DETAIL_OUT_OF_LINE TracyCZoneCtx tacho_tracy_innermost_zone() {
  return {open_zones.depth, tacho_detail_on() ? 1 : 0};
}

TracyCZoneCtx ___tracy_emit_zone_begin(const ___tracy_source_location_data* location, std::int32_t active) {
  return begin_constant(location, 0, active, nullptr);
}

TracyCZoneCtx ___tracy_emit_zone_begin_callstack(const ___tracy_source_location_data* location, std::int32_t depth,
                                                 std::int32_t active) {
  return begin_constant(location, depth, active, TACHO_TRACY_CALLER());
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc(std::uint64_t location, std::int32_t active) {
  return begin_allocated(location, 0, active, nullptr);
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(std::uint64_t location, std::int32_t depth,
                                                       std::int32_t active) {
  return begin_allocated(location, depth, active, TACHO_TRACY_CALLER());
}

TACHO_DETAIL_OUT_OF_LINE void ___tracy_emit_zone_end(TracyCZoneCtx zone) {
  if (zone.active == 0) return;
  open_zones.depth = zone.id - 1;
  tacho_end();
}

void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char* text, std::size_t size) {
  if (zone.active != 0) tacho_tracy_text(&open_zones.notes_of(zone), text, size);
}

void ___tracy_emit_zone_text_fmt(TracyCZoneCtx zone, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  if (zone.active != 0) tacho_tracy_format_text(&open_zones.notes_of(zone), format, arguments);
  va_end(arguments);
}

void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char* name, std::size_t size) {
  if (zone.active != 0) tacho_tracy_rename(name, size);
}

void ___tracy_emit_zone_name_fmt(TracyCZoneCtx zone, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  if (zone.active != 0) tacho_tracy_format_name(format, arguments);
  va_end(arguments);
}

void ___tracy_emit_zone_value(TracyCZoneCtx zone, std::uint64_t value) {
  if (zone.active != 0) tacho_tracy_value(&open_zones.notes_of(zone), value);
}

void ___tracy_emit_zone_color(TracyCZoneCtx /*zone*/, std::uint32_t /*color*/) {}
