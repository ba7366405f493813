#include "analysis/wording/units.hpp"
#include "tools/output/values.hpp"
#include "tools/text/crash.hpp"
#include "tools/text/info.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

void write_process(JsonWriter& json, const Recording& recording, const Inventory& inventory) {
  const auto if_described = [&](const auto& value) {
    return recording.described ? std::optional(value) : std::nullopt;
  };
  const auto unless_empty = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  json.member("program", if_described(recording.program));
  json.member("pid", if_described(recording.pid));
  json.member("os_pid", if_described(recording.os_pid));
  json.member("host", if_described(recording.host));
  json.member("system", unless_empty(recording.system));
  json.member("start", if_described(show_date(recording.start_wall)));
  json.member("start_ts", start_of(recording));
  json.member("start_unix_ns", if_described(recording.start_wall));
  json.member("uncut_start_ts", recording.uncut_start);
  json.member("duration_ns", end_of(recording) - start_of(recording));
  json.member("clock", if_described(recording.clock));
  json.member("clock_counter", if_described(recording.counter));
  json.member("mode", if_described(recording.mode));
  json.member("ending",
              recording.ending != EndingKind::unknown ? std::optional(name_of(recording.ending)) : std::nullopt);
  json.member("ending_detail", unless_empty(recording.ending_detail));
  json.member("signal", recording.crash ? std::optional(recording.crash->signal) : std::nullopt);
  json.member("read_from_buffer", recording.read_from_buffer);
  const auto until = inventory.switches_until.find(&recording);
  json.member("switches_until", until != inventory.switches_until.end() ? std::optional(until->second) : std::nullopt);
  json.object("metadata", [&] {
    for (const auto& [key, value] : recording.metadata) json.key(key).value(value);
  });
  json.array("modules", [&] {
    for (const LoadedModule& module : recording.modules) {
      json.object([&] {
        json.member("path", module.path);
        json.member("build_id", unless_empty(module.build_id));
        json.member("begin", hex(module.begin));
        json.member("end", hex(module.end));
        json.member("pdb", unless_empty(module.pdb));
        json.member("guid", unless_empty(module.guid));
        json.member("age", module.guid.empty() ? std::nullopt : std::optional(module.age));
      });
    }
  });
  if (!recording.crash) return json.member("crash", nullptr);
  json.object("crash", [&] {
    json.member("ts", recording.crash->time);
    json.member("tid", recording.crash->tid);
    write_crash(json, *recording.crash);
  });
}

void write_events(JsonWriter& json, const Trace& trace, std::vector<KeptEvent>& events) {
  for (KeptEvent& event : events) {
    json.object([&] {
      json.member("type", type_name(event.type, *event.site));
      json.member("ts", event.time);
      json.member("name", trace.name(event.name));
      if (!event.site->file.empty()) {
        json.member("file", event.site->file);
        json.member("line", event.site->line);
      }
      json.object("args", [&] { write_arguments(json, event.arguments.view()); });
    });
  }
}

void write_thread(JsonWriter& json, const Trace& trace, ThreadInventory& thread) {
  json.member("pid", thread.recording->pid);
  json.member("tid", thread.tid);
  json.member("thread", thread.serial);
  json.member("name", thread.name);
  json.member("events", thread.events);
  json.member("exited", thread.exited);
  json.array("open", [&] { write_events(json, trace, thread.open); });
  json.array("last_events", [&] { write_events(json, trace, thread.last); });
}

}  // namespace

void write_info_json(Output& out, Input& input, Inventory& inventory) {
  const Trace& trace = input.trace();
  JsonWriter json(out);
  json.object([&] {
    json.member("format_version", trace.format_version());
    json.member("file_size", trace.file_size());
    write_process(json, trace.recordings().front(), inventory);
    if (trace.recordings().size() > 1) {
      json.array("processes", [&] {
        for (const Recording& each : trace.recordings()) json.object([&] { write_process(json, each, inventory); });
      });
    }
    input.write_caveats(json);
    json.member("events", inventory.events);
    json.object("events_by_type", [&] {
      for (const auto& [type, count] : inventory.events_by_type) json.key(type).value(count);
    });
    write_final_stalls(json, trace, inventory.stalls);
    json.member("thread_count", inventory.thread_count);
    json.array("threads", [&] {
      for (ThreadInventory& thread : inventory.threads) {
        json.object([&] { write_thread(json, trace, thread); });
        out.drain();
      }
    });
  });
  json.end_line();
}

}  // namespace tacho
