#include "tools/export/perfetto_kernel.hpp"

#include <algorithm>
#include <array>

#include "analysis/wording/text.hpp"
#include "tools/export/perfetto_fields.hpp"

namespace tacho::perfetto {
namespace {

constexpr std::uint32_t kSampleSequence = 2;
constexpr std::size_t kMostStacks = 1U << 16;
constexpr std::uint64_t kOnlyMapping = 1;
constexpr std::uint32_t kKernelMode = 1;
constexpr std::uint32_t kUserMode = 2;

struct NativeEvent {
  std::string_view tracepoint;
  FtraceEvent tag;
  std::array<std::string_view, 2> fields;  // numbered from 1
};
constexpr std::array<NativeEvent, 6> kNativeEvents = {{
    {"power/cpu_frequency", FtraceEvent::cpu_frequency, {"state", "cpu_id"}},
    {"power/cpu_idle", FtraceEvent::cpu_idle, {"state", "cpu_id"}},
    {"irq/softirq_entry", FtraceEvent::softirq_entry, {"vec"}},
    {"irq/softirq_exit", FtraceEvent::softirq_exit, {"vec"}},
    {"irq/irq_handler_entry", FtraceEvent::irq_handler_entry, {"irq", "name"}},
    {"irq/irq_handler_exit", FtraceEvent::irq_handler_exit, {"irq", "ret"}},
}};

void add_text(Message<InternedData>& data, InternedData field, std::uint64_t id, std::string_view text) {
  Message<InternedString> entry(data, field);
  entry.add_uint64(InternedString::iid, id);
  entry.add_string(InternedString::name, valid_utf8(text));
}

}  // namespace

bool NativeKernelData::add(const KernelEvent& event, const Mark& mark) {
  const NativeEvent* const end = kNativeEvents.data() + kNativeEvents.size();
  const NativeEvent* native =
      std::find_if(kNativeEvents.data(), end, [&](const NativeEvent& each) { return each.tracepoint == mark.name; });
  if (native == end) return false;
  write_ftrace_event(out_, event.cpu, mark.time, 0, [&](Message<FtraceEvent>& ftrace) {
    protozero::basic_pbf_writer<TextBuffer> fields(ftrace, static_cast<Tag>(native->tag));
    for (Tag tag = 1; tag <= native->fields.size(); ++tag) {
      const Argument* field = event.find(native->fields[tag - 1]);
      if (field == nullptr) continue;
      field->type == FieldType::string ? fields.add_string(tag, valid_utf8(field->bytes))
                                       : fields.add_uint64(tag, field->bits);
    }
  });
  return true;
}

// The names are known, so a frame is a function, and all are in one mapping.
std::uint64_t NativeKernelData::intern(const CallStack& stack, TextBuffer& new_entries) {
  Message<InternedData> data(new_entries);
  if (frames_.empty()) {
    add_text(data, InternedData::mapping_paths, kOnlyMapping, "program");
    Message<ModuleMapping> mapping(data, InternedData::mappings);
    mapping.add_uint64(ModuleMapping::iid, kOnlyMapping);
    mapping.add_uint64(ModuleMapping::path_string_ids, kOnlyMapping);
  }
  std::vector<std::uint64_t> path;
  for (auto function = stack.functions.rbegin(); function != stack.functions.rend(); ++function) {
    const auto [known, is_new] = frames_.try_emplace(*function, frames_.size() + 1);
    path.push_back(known->second);
    if (!is_new) continue;
    add_text(data, InternedData::function_names, known->second, *function);
    Message<InternedFrame> frame(data, InternedData::frames);
    frame.add_uint64(InternedFrame::iid, known->second);
    frame.add_uint64(InternedFrame::function_name_id, known->second);
    frame.add_uint64(InternedFrame::mapping_id, kOnlyMapping);
  }
  const auto [known, is_new] = stacks_.try_emplace(path, stacks_.size() + 1);
  if (is_new) {
    Message<Callstack> callstack(data, InternedData::callstacks);
    callstack.add_uint64(Callstack::iid, known->second);
    for (const std::uint64_t frame : path) callstack.add_uint64(Callstack::frame_ids, frame);
  }
  return known->second;
}

bool NativeKernelData::add(const Track& thread, const Event& event, const CallStack& stack) {
  if (event.site->unit != "ns") return false;
  if (stacks_.size() >= kMostStacks) {
    stacks_.clear();
    frames_.clear();
  }
  const bool fresh = stacks_.empty();
  TextBuffer new_entries;
  const std::uint64_t id = intern(stack, new_entries);
  write_packet(out_, [&](Message<Packet>& packet) {
    packet.add_int64(Packet::timestamp, event.time);
    packet.add_uint32(Packet::trusted_packet_sequence_id, kSampleSequence);
    packet.add_uint32(Packet::sequence_flags, kNeedsState | (fresh ? kStateCleared : 0));
    if (new_entries.size() > 0) packet.add_message(Packet::interned_data, new_entries.data(), new_entries.size());
    Message<PerfSample> sample(packet, Packet::perf_sample);
    sample.add_uint32(PerfSample::cpu, event.number(Field::cpu));
    sample.add_uint32(PerfSample::pid, thread.pid);
    sample.add_uint32(PerfSample::tid, thread.tid);
    sample.add_uint64(PerfSample::callstack_iid, id);
    sample.add_uint32(PerfSample::cpu_mode, event.number(Field::in_kernel) != 0 ? kKernelMode : kUserMode);
  });
  return true;
}

}  // namespace tacho::perfetto
