#include "tools/text/dump.hpp"

#include <array>

#include "analysis/model/reading.hpp"
#include "analysis/model/scope_arguments.hpp"
#include "tools/output/values.hpp"
#include "tools/text/crash.hpp"
#include "tools/text/kernel_json.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

// The types whose fields are Tacho's own, and stand beside `ts` rather than in `args`.
struct OwnFields {
  EventType type;
  std::array<std::string_view, 3> keys;
};
constexpr std::array<OwnFields, 10> kOwnFields = {{
    {EventType::counter, {"value", "cpu"}},
    {EventType::wake_up, {"cpu", "waker"}},
    {EventType::switch_reason, {"state", "next"}},
    {EventType::stall, {"earliest", "latest", "ended"}},
    {EventType::stall_end, {"tid", "last_seen"}},
    {EventType::lost, {"count"}},
    {EventType::switches_known, {"until"}},
    {EventType::switch_out, {"cpu", "preempted"}},
    {EventType::switch_in, {"cpu", "waited_ns"}},
    {EventType::thread_times, {"running_ns", "waiting_ns"}},
}};

class Dumper {
 public:
  Dumper(const TraceReader& reader, Output& out) : reader_(reader), json_(out), kernel_(reader, json_) {}

  [[nodiscard]] std::vector<std::string> problems() const { return kernel_.problems(); }

  void write(const Event& event) {
    if (KernelDumper::handles(event)) return kernel_.write(event);
    json_.object([&] {
      json_.member("type", event.type_name());
      json_.member("ts", event.time);
      if (event.recording->described) json_.member("pid", event.recording->pid);
      if (event.thread != nullptr) {
        json_.member("tid", event.thread->tid);
        json_.member("thread", event.thread->serial);
      }
      if (event.id) json_.member("id", hex(*event.id));
      if (event.restored) json_.member("restored", true);
      write_details(event);
    });
    json_.end_line();
  }

 private:
  void write_details(const Event& event) {
    switch (event.type) {
      case EventType::begin:
        late_.begin(event);
        write_name(event);
        json_.member("depth", event.thread->open.size() - 1);
        write_place(*event.site);
        return write_args(event.args);
      case EventType::end:
      case EventType::end_lost:
        return write_end(event);
      case EventType::args:
        late_.add(event);
        write_name(event);
        return write_args(event.args);
      case EventType::thread_usage:
        return write_args(event.args);
      case EventType::reading:
        return write_reading(event);
      case EventType::fiber_enter:
      case EventType::fiber_leave:
        json_.member("name", reader_.trace().name(event.name));
        return json_.member("scopes", event.moved.size());
      case EventType::counter:
        write_name(event);
        if (!event.site->unit.empty()) json_.member("unit", event.site->unit);
        return write_own_fields(event);
      case EventType::thread_name:
      case EventType::thread_start:
      case EventType::thread_exit:
        return write_thread(event);
      case EventType::stall:
        return write_stall_event(event);
      case EventType::crash:
        if (event.recording->crash) write_crash(json_, *event.recording->crash);
        return;
      case EventType::switch_out:
      case EventType::wake_up:
      case EventType::switch_reason:
        kernel_.write_scheduling(event);
        [[fallthrough]];
      default:
        if (!is_the_programs(event.type) && event.type != EventType::other &&
            event.type != EventType::samples_throttled)
          return write_own_fields(event);
        write_name(event);
        write_place(*event.site);
        if (event.is_call_stack()) kernel_.write_call_stack(event);
        return write_args(event.is_call_stack() ? std::span<const Argument>() : event.args);
    }
  }

  void write_stall_event(const Event& event) {
    const Stall stall = Stall::of(event);
    json_.member("scope", stall.scope ? std::optional(reader_.trace().name(*stall.scope)) : std::nullopt);
    write_own_fields(event);
    write_wait(json_, stall_stacks_.name(stall));
  }

  void write_reading(const Event& event) {
    write_name(event);
    std::vector<std::string_view> estimated;
    json_.object("args", [&] {
      each_count(event, [&](const Argument& count, Counted how) {
        json_.key(count.key).value(has_amount(how) ? std::optional(count.bits) : std::nullopt);
        if (how == Counted::by_estimate) estimated.push_back(count.key);
      });
    });
    if (!estimated.empty()) json_.values("estimated", estimated);
  }

  void write_name(const Event& event) {
    json_.member("name", reader_.trace().name(event.name));
    if (event.name_cut) json_.member("name_cut", true);
    if (!event.site->category.empty()) json_.member("cat", event.site->category);
  }

  void write_place(const Site& site) {
    if (site.file.empty()) return;
    json_.member("file", site.file);
    json_.member("line", site.line);
    json_.member("function", site.function);
  }

  void write_args(std::span<const Argument> arguments) {
    json_.object("args", [&] { write_arguments(json_, arguments); });
  }

  void write_end(const Event& event) {
    const std::size_t depth = event.thread->open.size();
    write_name(event);
    json_.member("depth", depth);
    json_.member("dur", event.type == EventType::end ? std::optional(event.time - event.begin) : std::nullopt);
    if (const auto late = late_.of(event.slot); !late.empty()) write_args(late);
  }

  void write_thread(const Event& event) {
    if (event.thread == nullptr) return;
    json_.member("name", event.thread->name);
  }

  void write_own_fields(const Event& event) {
    for (const OwnFields& own : kOwnFields) {
      if (own.type != event.type) continue;
      for (const std::string_view key : own.keys) {
        const Argument* field = key.empty() ? nullptr : event.find(field_named(key));
        if (field != nullptr) write_value(json_.plain_key(key), *field);
      }
    }
  }

  const TraceReader& reader_;
  JsonWriter json_;
  KernelDumper kernel_;
  StallStacks stall_stacks_{reader_.trace()};
  ScopeArguments late_;
};

}  // namespace

std::vector<std::string> write_dump(Trace& trace, Output& out) {
  TraceReader reader(trace);
  Dumper dumper(reader, out);
  while (const Event* event = reader.next()) {
    dumper.write(*event);
    out.drain();
  }
  return dumper.problems();
}

}  // namespace tacho
