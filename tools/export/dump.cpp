// `tacho dump`: each event as a line of JSON.
#include <array>

#include "analysis/model/by_thread.hpp"
#include "analysis/model/reading.hpp"
#include "analysis/model/scope_arguments.hpp"
#include "tools/export/by_site.hpp"
#include "tools/export/exporters.hpp"
#include "tools/export/kernel_dump.hpp"
#include "tools/output/values.hpp"
#include "tools/text/crash.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

// The types whose fields are Tacho's own, and stand beside `ts` rather than in `args`.
struct OwnFields {
  EventType type;
  std::array<Field, 3> fields;
};
constexpr std::array<OwnFields, 10> kOwnFields = {{
    {EventType::counter, {Field::value, Field::cpu}},
    {EventType::wake_up, {Field::cpu, Field::waker}},
    {EventType::switch_reason, {Field::state, Field::next}},
    {EventType::stall, {Field::earliest, Field::latest, Field::ended}},
    {EventType::stall_end, {Field::tid, Field::last_seen}},
    {EventType::lost, {Field::count}},
    {EventType::switches_known, {Field::until}},
    {EventType::switch_out, {Field::cpu, Field::preempted}},
    {EventType::switch_in, {Field::cpu, Field::waited_ns}},
    {EventType::thread_times, {Field::running_ns, Field::waiting_ns}},
}};

void write_origin(JsonWriter& json, const Event& event) {
  if (event.recording->described) json.member("pid", event.recording->pid);
  if (event.thread == nullptr) return;
  json.member("tid", event.thread->tid);
  json.member("thread", event.thread->serial);
}

void write_place(JsonWriter& json, const Site& site) {
  if (site.file.empty()) return;
  json.member("file", site.file);
  json.member("line", site.line);
  json.member("function", site.function);
}

class Dumper {
 public:
  Dumper(const TraceReader& reader, Output& out) : reader_(reader), out_(out), json_(out), kernel_(reader, json_) {}

  [[nodiscard]] std::vector<std::string> problems() const { return kernel_.problems(); }

  void write(const Event& event) {
    if (KernelDumper::handles(event)) return kernel_.write(event);
    json_.object([&] {
      write_head(event);
      if (event.id) out_.write(R"(,"id":")", hex(*event.id), '"');
      if (event.restored) json_.member("restored", true);
      write_details(event);
    });
    json_.end_line();
  }

 private:
  // Members that are the same in many lines are formatted once, and the commonest others bypass `json_`.
  struct SiteMembers {
    std::string type;
    std::string name;
    std::string category;
    std::string place;
  };

  const SiteMembers& members_of(const Site& site) {
    return sites_.get(site, [&] {
      return SiteMembers{json_text([&](JsonWriter& json) { json.member("type", type_name(site.type, site)); }),
                         json_text([&](JsonWriter& json) { json.member("name", reader_.trace().name(site.name)); }),
                         json_text([&](JsonWriter& json) {
                           if (!site.category.empty()) json.member("cat", site.category);
                         }),
                         json_text([&](JsonWriter& json) { write_place(json, site); })};
    });
  }

  TACHO_ALWAYS_INLINE void write_members(std::string_view members) {
    if (!members.empty()) out_.write(',', members);
  }

  void write_head(const Event& event) {
    if (event.type == event.site->type) {
      json_.raw(members_of(*event.site).type);
    } else {
      event.type == EventType::end ? json_.raw(R"("type":"end")") : json_.member("type", event.type_name());
    }
    out_.write(R"(,"ts":)", event.time);
    if (event.thread == nullptr) return write_origin(json_, event);
    std::string& origin = origins_[*event.thread];
    if (origin.empty()) origin = json_text([&](JsonWriter& json) { write_origin(json, event); });
    write_members(origin);
    if (event.type == EventType::thread_exit) origins_.erase(*event.thread);
  }

  void write_details(const Event& event) {
    switch (event.type) {
      case EventType::begin:
        late_.begin(event);
        write_name(event);
        out_.write(R"(,"depth":)", event.thread->open.size() - 1);
        write_members(members_of(*event.site).place);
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
        if (event.thread != nullptr) json_.member("name", event.thread->name);
        return;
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
        if (!is_program_event(event.type) && event.type != EventType::other &&
            event.type != EventType::samples_throttled)
          return write_own_fields(event);
        write_name(event);
        write_members(members_of(*event.site).place);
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
    const SiteMembers& site = members_of(*event.site);
    event.name == event.site->name ? write_members(site.name) : json_.member("name", reader_.trace().name(event.name));
    if (event.name_cut) json_.member("name_cut", true);
    write_members(site.category);
  }

  void write_args(std::span<const Argument> arguments) {
    if (arguments.empty()) return out_.write(R"(,"args":{})");
    json_.object("args", [&] { write_arguments(json_, arguments); });
  }

  void write_end(const Event& event) {
    write_name(event);
    out_.write(R"(,"depth":)", event.thread->open.size(), R"(,"dur":)");
    event.type == EventType::end ? out_.write(event.time - event.begin) : out_.write("null");
    if (const auto late = late_.of(event.slot); !late.empty()) write_args(late);
  }

  void write_own_fields(const Event& event) {
    for (const OwnFields& own : kOwnFields) {
      if (own.type != event.type) continue;
      for (const Field field : own.fields) {
        const Argument* value = field != Field::none ? event.find(field) : nullptr;
        if (value != nullptr) write_value(json_.plain_key(value->key), *value);
      }
    }
  }

  const TraceReader& reader_;
  Output& out_;
  JsonWriter json_;
  KernelDumper kernel_;
  StallStacks stall_stacks_{reader_.trace()};
  ScopeArguments late_;  // the arguments that scopes were given after they began
  BySite<SiteMembers> sites_;
  ByThread<std::string> origins_;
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
