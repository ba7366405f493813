// The fields that the export uses, as protos/perfetto/trace/ of Perfetto's source numbers them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <protozero/basic_pbf_builder.hpp>

#include "tools/output/output.hpp"

// Lets protozero write straight into the output.
template <>
struct protozero::buffer_customization<tacho::TextBuffer> {
  using Buffer = tacho::TextBuffer;

  static std::size_t size(const Buffer* buffer) noexcept { return buffer->size(); }
  static void push_back(Buffer* buffer, char byte) { buffer->write(byte); }
  static void append(Buffer* buffer, const char* data, std::size_t count) {
    buffer->write(std::string_view(data, count));
  }
  static void append_zeros(Buffer* buffer, std::size_t count) {
    buffer->write_in_place(count, [&](char* at) { return std::fill_n(at, count, '\0'); });
  }
  static void resize(Buffer* buffer, std::size_t size) { buffer->truncate(size); }
  static void reserve_additional(Buffer* /*buffer*/, std::size_t /*size*/) {}
  static char* at_pos(Buffer* buffer, std::size_t position) { return buffer->data() + position; }
  static void erase_range(Buffer* buffer, std::size_t from, std::size_t to) {
    std::memmove(buffer->data() + from, buffer->data() + to, buffer->size() - to);
    buffer->truncate(buffer->size() - (to - from));
  }
};

namespace tacho::perfetto {

using Tag = protozero::pbf_tag_type;
template <class Fields>
using Message = protozero::basic_pbf_builder<TextBuffer, Fields>;

// Of a packet's sequence_flags.
constexpr std::uint32_t kStateCleared = 1;
constexpr std::uint32_t kNeedsState = 2;

// Of a track's sibling_merge_behavior. The default merges the tracks of a process that have the same name.
constexpr std::uint32_t kNeverMerge = 2;

enum class Root : Tag { packet = 1 };
enum class Packet : Tag {
  ftrace_events = 1,
  timestamp = 8,
  trusted_packet_sequence_id = 10,
  track_event = 11,
  interned_data = 12,
  sequence_flags = 13,
  track_descriptor = 60,
  perf_sample = 66,
};
enum class TrackDescriptor : Tag {
  uuid = 1,
  name = 2,
  process = 3,
  thread = 4,
  parent_uuid = 5,
  counter = 8,
  sibling_merge_behavior = 15,
};
enum class ProcessDescriptor : Tag { pid = 1, process_name = 6 };
enum class ThreadDescriptor : Tag { pid = 1, tid = 2, thread_name = 5 };
enum class CounterDescriptor : Tag { unit_name = 6 };
enum class TrackEvent : Tag {
  category_iids = 3,
  debug_annotations = 4,
  legacy_event = 6,
  type = 9,
  name_iid = 10,
  track_uuid = 11,
  counter_value = 30,
  source_location_iid = 34,
  double_counter_value = 44,
};
enum class LegacyEvent : Tag { phase = 2, unscoped_id = 6, bind_to_enclosing = 12 };
enum class DebugAnnotation : Tag {
  name_iid = 1,
  bool_value = 2,
  uint_value = 3,
  int_value = 4,
  double_value = 5,
  string_value = 6,
  pointer_value = 7,
};
enum class InternedData : Tag {
  event_categories = 1,
  event_names = 2,
  debug_annotation_names = 3,
  source_locations = 4,
  function_names = 5,
  frames = 6,
  callstacks = 7,
  mapping_paths = 17,
  mappings = 19,
};
enum class InternedString : Tag { iid = 1, name = 2 };
enum class SourceLocation : Tag { iid = 1, file_name = 2, function_name = 3, line_number = 4 };
enum class InternedFrame : Tag { iid = 1, function_name_id = 2, mapping_id = 3 };
enum class Callstack : Tag { iid = 1, frame_ids = 2 };
enum class ModuleMapping : Tag { iid = 1, path_string_ids = 7 };
enum class PerfSample : Tag { cpu = 1, pid = 2, tid = 3, callstack_iid = 4, cpu_mode = 5 };
enum class FtraceEventBundle : Tag { cpu = 1, event = 2 };
enum class FtraceEvent : Tag {
  timestamp = 1,
  pid = 2,
  sched_switch = 4,
  cpu_frequency = 11,
  cpu_idle = 13,
  sched_waking = 20,
  softirq_entry = 24,
  softirq_exit = 25,
  irq_handler_entry = 36,
  irq_handler_exit = 37
};
enum class SchedSwitch : Tag { prev_pid = 2, prev_state = 4, next_comm = 5, next_pid = 6 };
enum class SchedWaking : Tag { comm = 1, pid = 2, target_cpu = 5 };

// Writes the packet that fill(Message<Packet>&) makes.
template <class Fill>
void write_packet(Output& out, Fill fill) {
  Message<Root> trace(out);
  Message<Packet> packet(trace, Root::packet);
  fill(packet);
}

// The same for an event that fill(Message<FtraceEvent>&) makes, raised by a task on a CPU.
template <class Fill>
void write_ftrace_event(Output& out, std::uint32_t cpu, std::int64_t time, std::uint32_t tid, Fill fill) {
  write_packet(out, [&](Message<Packet>& packet) {
    Message<FtraceEventBundle> bundle(packet, Packet::ftrace_events);
    bundle.add_uint32(FtraceEventBundle::cpu, cpu);
    Message<FtraceEvent> event(bundle, FtraceEventBundle::event);
    event.add_int64(FtraceEvent::timestamp, time);
    event.add_uint32(FtraceEvent::pid, tid);
    fill(event);
  });
}

}  // namespace tacho::perfetto
