// Perfetto's protobuf format: one sequence of TrackEvents, whose names are interned, and the scheduler's events.
#include <functional>
#include <unordered_map>

#include "analysis/wording/text.hpp"
#include "tools/export/exporters.hpp"
#include "tools/export/perfetto_fields.hpp"
#include "tools/export/perfetto_kernel.hpp"
#include "tools/export/perfetto_scheduler.hpp"
#include "tools/output/values.hpp"

namespace tacho::perfetto {
namespace {

constexpr std::uint32_t kSequence = 1;

// Names and keys may be made at run time, so the tables start again when they reach this many entries.
constexpr std::size_t kMostInterned = 1U << 16;

enum class EventKind : std::uint8_t { legacy = 0, slice_begin = 1, slice_end = 2, instant = 3, counter = 4 };

struct TextHash {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};
using Interned = std::unordered_map<std::string, std::uint64_t, TextHash, std::equal_to<>>;

void add_value(pbf_builder<DebugAnnotation>& annotation, const Argument& argument) {
  if (storage_of(argument.type) == FieldStorage::bytes) {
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
    write_packet(out_, scratch_, [&](pbf_builder<Packet>& packet) {
      packet.add_uint32(Packet::trusted_packet_sequence_id, kSequence);
      pbf_builder<TrackDescriptor> descriptor(packet, Packet::track_descriptor);
      descriptor.add_uint64(TrackDescriptor::uuid, track.id);
      if (track.kind == Track::Kind::process) {
        pbf_builder<ProcessDescriptor> process(descriptor, TrackDescriptor::process);
        process.add_uint32(ProcessDescriptor::pid, track.pid);
        process.add_string(ProcessDescriptor::process_name, name);
      } else if (track.kind == Track::Kind::thread) {
        pbf_builder<ThreadDescriptor> thread(descriptor, TrackDescriptor::thread);
        thread.add_uint32(ThreadDescriptor::pid, track.pid);
        thread.add_uint32(ThreadDescriptor::tid, track.tid);
        if (!name.empty()) thread.add_string(ThreadDescriptor::thread_name, name);
      } else {
        descriptor.add_uint64(TrackDescriptor::parent_uuid, track.process);
        descriptor.add_string(TrackDescriptor::name, name);
      }
      if (track.kind == Track::Kind::counter) {
        pbf_builder<CounterDescriptor> counter(descriptor, TrackDescriptor::counter);
        counter.add_string(CounterDescriptor::unit_name, valid_utf8(track.unit));
      }
    });
  }

  void begin(const Track& track, const Mark& mark) override { write_mark(EventKind::slice_begin, track, mark); }
  void end(const Track& track, const Mark& mark) override { write_mark(EventKind::slice_end, track, mark); }
  void instant(const Track& track, const Mark& mark) override { write_mark(EventKind::instant, track, mark); }

  void value(const Track& track, Nanos time, const Argument& value) override {
    write_event(EventKind::counter, track, time, [&](pbf_builder<TrackEvent>& event) {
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
    write_event(EventKind::legacy, track, mark.time, [&](pbf_builder<TrackEvent>& event) {
      event.add_uint64(TrackEvent::name_iid, intern(names_, InternedData::event_names, mark.name));
      pbf_builder<LegacyEvent> legacy(event, TrackEvent::legacy_event);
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
    names_.clear();
    categories_.clear();
    keys_.clear();
    places_.clear();
    write_packet(out_, scratch_, [&](pbf_builder<Packet>& packet) {
      packet.add_uint32(Packet::trusted_packet_sequence_id, kSequence);
      packet.add_uint32(Packet::sequence_flags, kStateCleared);
    });
  }

  std::uint64_t intern(Interned& table, InternedData field, std::string_view text) {
    if (const auto found = table.find(text); found != table.end()) return found->second;
    const std::uint64_t id = table.size() + 1;
    table.emplace(text, id);
    pbf_builder<InternedData> data(new_entries_);
    pbf_builder<InternedString> entry(data, field);
    entry.add_uint64(InternedString::iid, id);
    entry.add_string(InternedString::name, valid_utf8(text));
    return id;
  }

  std::uint64_t intern_place(const Site& site) {
    const auto [place, is_new] = places_.try_emplace(&site, places_.size() + 1);
    if (is_new) {
      pbf_builder<InternedData> data(new_entries_);
      pbf_builder<SourceLocation> entry(data, InternedData::source_locations);
      entry.add_uint64(SourceLocation::iid, place->second);
      entry.add_string(SourceLocation::file_name, valid_utf8(site.file));
      entry.add_string(SourceLocation::function_name, valid_utf8(site.function));
      entry.add_uint32(SourceLocation::line_number, site.line);
    }
    return place->second;
  }

  template <class Fill>
  void write_event(EventKind kind, const Track& track, Nanos time, Fill fill) {
    write_packet(out_, scratch_, [&](pbf_builder<Packet>& packet) {
      packet.add_int64(Packet::timestamp, time);
      packet.add_uint32(Packet::trusted_packet_sequence_id, kSequence);
      packet.add_uint32(Packet::sequence_flags, kNeedsState);
      {
        pbf_builder<TrackEvent> event(packet, Packet::track_event);
        if (kind != EventKind::legacy) event.add_uint32(TrackEvent::type, static_cast<std::uint32_t>(kind));
        event.add_uint64(TrackEvent::track_uuid, track.id);
        fill(event);
      }
      if (!new_entries_.empty()) packet.add_message(Packet::interned_data, new_entries_);
      new_entries_.clear();
    });
  }

  void write_mark(EventKind kind, const Track& track, const Mark& mark) {
    if (names_.size() + keys_.size() >= kMostInterned) clear_state();
    write_event(kind, track, mark.time, [&](pbf_builder<TrackEvent>& event) {
      if (kind != EventKind::slice_end) {
        event.add_uint64(TrackEvent::name_iid, intern(names_, InternedData::event_names, mark.name));
      }
      if (mark.site != nullptr && !mark.site->category.empty()) {
        event.add_uint64(TrackEvent::category_iids,
                         intern(categories_, InternedData::event_categories, mark.site->category));
      }
      if (mark.site != nullptr && !mark.site->file.empty()) {
        event.add_uint64(TrackEvent::source_location_iid, intern_place(*mark.site));
      }
      for (const Argument& argument : mark.args) {
        pbf_builder<DebugAnnotation> annotation(event, TrackEvent::debug_annotations);
        annotation.add_uint64(DebugAnnotation::name_iid,
                              intern(keys_, InternedData::debug_annotation_names, argument.key));
        add_value(annotation, argument);
      }
    });
  }

  Output& out_;
  Scheduler scheduler_;
  NativeKernelData native_;
  std::string scratch_;
  std::string new_entries_;  // an InternedData for the next packet
  Interned names_;
  Interned categories_;
  Interned keys_;
  std::unordered_map<const Site*, std::uint64_t> places_;
};

}  // namespace
}  // namespace tacho::perfetto

void tacho::export_perfetto(Trace& trace, Output& out) {
  perfetto::PerfettoTimeline timeline(out);
  play(trace, timeline, out);
}
