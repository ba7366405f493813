// Perfetto's protobuf format: one sequence of TrackEvents, whose names are interned, and the scheduler's events.
#include <memory>

#include "analysis/wording/text.hpp"
#include "formats/bytes.hpp"
#include "formats/read/interner.hpp"
#include "tools/export/by_site.hpp"
#include "tools/export/exporters.hpp"
#include "tools/export/perfetto_fields.hpp"
#include "tools/export/perfetto_kernel.hpp"
#include "tools/export/perfetto_scheduler.hpp"
#include "tools/export/timeline_builder.hpp"
#include "tools/output/values.hpp"

namespace tacho::perfetto {
namespace {

constexpr std::uint32_t kSequence = 1;

// Names and keys may be made at run time, so the tables start again when they reach this many entries.
constexpr std::size_t kMostInterned = 1U << 16;

enum class EventKind : std::uint8_t { legacy = 0, slice_begin = 1, slice_end = 2, instant = 3, counter = 4 };

// Gives texts the numbers from 1 by which later packets refer to them.
struct InternTable {
  InternedData field;
  std::unique_ptr<Interner> texts = std::make_unique<Interner>();
  std::size_t size = 0;
};

// The numbers that a site's last event was given; 0 until it has needed one.
struct SiteIds {
  std::uint64_t name = 0;
  std::uint64_t category = 0;
  std::uint64_t place = 0;
};

// Each field of the two messages around every event is a tag of one byte and a varint.
template <class Field>
TACHO_ALWAYS_INLINE char* put_field(char* at, Field field, std::uint64_t value,
                                    protozero::pbf_wire_type type = protozero::pbf_wire_type::varint) {
  *at++ = static_cast<char>(static_cast<Tag>(field) << 3 | static_cast<Tag>(type));
  return at + protozero::add_varint_to_buffer(at, value);
}
constexpr std::size_t field_size(std::uint64_t value) { return 1 + varint_size(value); }

void add_value(Message<DebugAnnotation>& annotation, const Argument& argument) {
  if (argument.type == FieldType::string && !argument.null && !argument.cut &&
      kPrintableAscii.has_all(argument.bytes)) {
    annotation.add_string(DebugAnnotation::string_value, argument.bytes.data(), argument.bytes.size());
  } else if (storage_of(argument.type) == FieldStorage::bytes) {
    annotation.add_string(DebugAnnotation::string_value, argument.null ? "(null)" : valid_utf8(bytes_text(argument)));
  } else if (storage_of(argument.type) == FieldStorage::fixed) {
    annotation.add_double(DebugAnnotation::double_value, argument.as_double());
  } else if (argument.type == FieldType::boolean) {
    annotation.add_bool(DebugAnnotation::bool_value, argument.bits != 0);
  } else if (argument.type == FieldType::pointer) {
    annotation.add_uint64(DebugAnnotation::pointer_value, argument.bits);
  } else if (argument.type == FieldType::signed_integer) {
    annotation.add_int64(DebugAnnotation::int_value, argument.as_signed());
  } else {
    annotation.add_uint64(DebugAnnotation::uint_value, argument.bits);
  }
}

class PerfettoTimeline : public Timeline {
 public:
  explicit PerfettoTimeline(Output& out) : out_(out), scheduler_(out), native_(out) { clear_state(); }

  void describe(const Track& track) override {
    const std::string name = valid_utf8(track.name);
    write_packet(out_, [&](Message<Packet>& packet) {
      packet.add_uint32(Packet::trusted_packet_sequence_id, kSequence);
      Message<TrackDescriptor> descriptor(packet, Packet::track_descriptor);
      descriptor.add_uint64(TrackDescriptor::uuid, track.id);
      if (track.kind == Track::Kind::process) {
        Message<ProcessDescriptor> process(descriptor, TrackDescriptor::process);
        process.add_uint32(ProcessDescriptor::pid, track.pid);
        process.add_string(ProcessDescriptor::process_name, name);
      } else if (track.kind == Track::Kind::thread) {
        Message<ThreadDescriptor> thread(descriptor, TrackDescriptor::thread);
        thread.add_uint32(ThreadDescriptor::pid, track.pid);
        thread.add_uint32(ThreadDescriptor::tid, track.tid);
        if (!name.empty()) thread.add_string(ThreadDescriptor::thread_name, name);
      } else {
        descriptor.add_uint64(TrackDescriptor::parent_uuid, track.process);
        descriptor.add_string(TrackDescriptor::name, name);
        // From v52, Perfetto drops the events that flow() writes if it is allowed to merge their track with others.
        if (track.takes_flows) descriptor.add_uint32(TrackDescriptor::sibling_merge_behavior, kNeverMerge);
      }
      if (track.kind == Track::Kind::counter) {
        Message<CounterDescriptor> counter(descriptor, TrackDescriptor::counter);
        counter.add_string(CounterDescriptor::unit_name, valid_utf8(track.unit));
      }
    });
  }

  void begin(const Track& track, const Mark& mark) override { write_mark(EventKind::slice_begin, track, mark); }
  void end(const Track& track, const Mark& mark) override { write_mark(EventKind::slice_end, track, mark); }
  void instant(const Track& track, const Mark& mark) override { write_mark(EventKind::instant, track, mark); }

  void value(const Track& track, Nanos time, const Argument& value) override {
    write_event(EventKind::counter, track, time, [&](Message<TrackEvent>& event) {
      if (storage_of(value.type) == FieldStorage::fixed) {
        event.add_double(TrackEvent::double_counter_value, value.as_double());
      } else if (value.type != FieldType::signed_integer && value.as_signed() < 0) {
        event.add_double(TrackEvent::double_counter_value, static_cast<double>(value.bits));
      } else {
        event.add_int64(TrackEvent::counter_value, value.as_signed());
      }
    });
  }

  // A slice's own flow_ids would have to be known at its begin.
  void flow(const Track& track, const Track& /*thread*/, const Mark& mark, Flow flow) override {
    write_event(EventKind::legacy, track, mark.time, [&](Message<TrackEvent>& event) {
      event.add_uint64(TrackEvent::name_iid, intern(names_, mark.name));
      Message<LegacyEvent> legacy(event, TrackEvent::legacy_event);
      legacy.add_int32(LegacyEvent::phase, static_cast<char>(flow.step));
      legacy.add_uint64(LegacyEvent::unscoped_id, flow.id);
      legacy.add_bool(LegacyEvent::bind_to_enclosing, true);
    });
  }

  void schedule(const Track& track, const Event& event, const Track* other) override {
    scheduler_.add(track, event, other);
  }
  bool kernel(const KernelEvent& event, const Mark& mark) override { return native_.add(event, mark); }
  bool sample(const Track& thread, const Event& event, const CallStack& stack) override {
    return native_.add(thread, event, stack);
  }

 private:
  void clear_state() {
    for (InternTable* table : {&names_, &categories_, &keys_}) *table = {table->field};
    places_ = 0;
    sites_.clear();
    write_packet(out_, [&](Message<Packet>& packet) {
      packet.add_uint32(Packet::trusted_packet_sequence_id, kSequence);
      packet.add_uint32(Packet::sequence_flags, kStateCleared);
    });
  }

  std::uint64_t intern(InternTable& table, std::string_view text) {
    const std::uint64_t id = table.texts->id_of(text) + 1;
    if (id <= table.size) return id;
    table.size = id;
    Message<InternedData> data(new_entries_);
    Message<InternedString> entry(data, table.field);
    entry.add_uint64(InternedString::iid, id);
    entry.add_string(InternedString::name, valid_utf8(text));
    return id;
  }

  std::uint64_t add_place(const Site& site) {
    Message<InternedData> data(new_entries_);
    Message<SourceLocation> entry(data, InternedData::source_locations);
    entry.add_uint64(SourceLocation::iid, ++places_);
    entry.add_string(SourceLocation::file_name, valid_utf8(site.file));
    entry.add_string(SourceLocation::function_name, valid_utf8(site.function));
    entry.add_uint32(SourceLocation::line_number, site.line);
    return places_;
  }

  // `fill` adds the event's further fields. The two messages around those are written by hand, with their sizes worked
  // out first: protozero would move each one's bytes once it knew its size, which doubles the time of an export.
  template <class Fill>
  void write_event(EventKind kind, const Track& track, Nanos time, Fill fill) {
    fields_.clear();
    {
      Message<TrackEvent> event(fields_);
      fill(event);
    }
    constexpr auto kMessage = protozero::pbf_wire_type::length_delimited;
    const std::string_view fields = fields_.text();
    const std::string_view entries = new_entries_.text();
    const std::size_t event_size =
        (kind != EventKind::legacy ? field_size(1) : 0) + field_size(track.id) + fields.size();
    const std::size_t packet_size = field_size(time) + field_size(kSequence) + field_size(kNeedsState) +
                                    field_size(event_size) + event_size +
                                    (entries.empty() ? 0 : field_size(entries.size()) + entries.size());
    out_.write_in_place(field_size(packet_size) + packet_size, [&](char* at) {
      at = put_field(at, Root::packet, packet_size, kMessage);
      at = put_field(at, Packet::timestamp, time);
      at = put_field(at, Packet::trusted_packet_sequence_id, kSequence);
      at = put_field(at, Packet::sequence_flags, kNeedsState);
      at = put_field(at, Packet::track_event, event_size, kMessage);
      if (kind != EventKind::legacy) at = put_field(at, TrackEvent::type, static_cast<std::uint64_t>(kind));
      at = put_field(at, TrackEvent::track_uuid, track.id);
      copy_bytes(at, fields.data(), fields.size());
      at += fields.size();
      if (entries.empty()) return at;
      return std::ranges::copy(entries, put_field(at, Packet::interned_data, entries.size(), kMessage)).out;
    });
    new_entries_.clear();
  }

  void write_mark(EventKind kind, const Track& track, const Mark& mark) {
    if (names_.size + keys_.size >= kMostInterned) clear_state();
    write_event(kind, track, mark.time, [&](Message<TrackEvent>& event) {
      SiteIds no_site;
      SiteIds& ids = mark.site != nullptr ? sites_.get(*mark.site, [] { return SiteIds(); }) : no_site;
      if (kind != EventKind::slice_end) {
        if (ids.name == 0 || names_.texts->text(ids.name - 1) != mark.name) ids.name = intern(names_, mark.name);
        event.add_uint64(TrackEvent::name_iid, ids.name);
      }
      if (mark.site != nullptr && !mark.site->category.empty()) {
        if (ids.category == 0) ids.category = intern(categories_, mark.site->category);
        event.add_uint64(TrackEvent::category_iids, ids.category);
      }
      if (mark.site != nullptr && !mark.site->file.empty()) {
        if (ids.place == 0) ids.place = add_place(*mark.site);
        event.add_uint64(TrackEvent::source_location_iid, ids.place);
      }
      for (const Argument& argument : mark.args) {
        Message<DebugAnnotation> annotation(event, TrackEvent::debug_annotations);
        annotation.add_uint64(DebugAnnotation::name_iid, intern(keys_, argument.key));
        add_value(annotation, argument);
      }
    });
  }

  Output& out_;
  Scheduler scheduler_;
  NativeKernelData native_;
  TextBuffer fields_;
  TextBuffer new_entries_;  // an InternedData for the next packet
  InternTable names_{InternedData::event_names};
  InternTable categories_{InternedData::event_categories};
  InternTable keys_{InternedData::debug_annotation_names};
  std::uint64_t places_ = 0;
  BySite<SiteIds> sites_;
};

}  // namespace
}  // namespace tacho::perfetto

void tacho::export_perfetto(Trace& trace, Output& out) {
  perfetto::PerfettoTimeline timeline(out);
  draw_trace(trace, timeline, out);
}
