#include "tools/text/gator_counters.hpp"

#include <fmt/format.h>

#include "analysis/wording/text.hpp"

namespace tacho {
namespace {

// Why this user cannot record the counter on this machine; empty if they can.
std::string why_unavailable(const GatorCounter& counter, Machine& machine) {
  if (counter.from_stats || !counter.reason.empty()) return counter.reason;
  return machine.why_no_tracepoint(counter.tracepoint);
}

std::string item_for(const GatorCounter& counter) {
  if (counter.from_stats) return "stats";
  return counter.reason.empty() ? "ftrace:" + counter.tracepoint : "";
}

std::string collect_setting(const GatorFile& file) {
  std::string list;
  for (const GatorCounter& counter : file.counters) {
    const std::string item = item_for(counter);
    if (item.empty() || ("," + list + ",").find("," + item + ",") != std::string::npos) continue;
    list += (list.empty() ? "" : ",") + item;
  }
  return list;
}

void write_counter(JsonWriter& json, const GatorCounter& counter, Machine& machine) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  const std::string reason = why_unavailable(counter, machine);
  json.member("name", counter.name);
  json.member("source", unless_empty(item_for(counter)));
  json.member("class", counter.kind);
  json.member("unit", unless_empty(counter.unit));
  json.member("tracepoint", unless_empty(counter.tracepoint));
  json.member("arg", unless_empty(counter.field));
  json.member("regex", unless_empty(counter.regex));
  json.member("available", reason.empty());
  if (!reason.empty()) json.member("reason", reason);
}

void print_gator_counter(Output& out, const GatorCounter& counter, Machine& machine) {
  const std::string reason = why_unavailable(counter, machine);
  std::string value = counter.field.empty() ? "1 an event" : "field " + counter.field;
  if (!counter.regex.empty()) value = "regex " + counter.regex;
  const std::string origin =
      counter.from_stats ? "stats" : fmt::format("{}, {}, {}", counter.tracepoint, counter.kind, value);
  out.print("{:<4}{}: {}\n", reason.empty() ? "ok" : "NO", printable(counter.name),
            printable(reason.empty() ? origin : reason));
}

}  // namespace

void print_gator_file(Output& out, const GatorFile& file, Machine& machine) {
  for (const GatorCounter& counter : file.counters) print_gator_counter(out, counter, machine);
  out.print("\n`tacho record --config` records these. The events behind them are those of\n  TACHO_COLLECT='{}'\n",
            printable(collect_setting(file)));
}

void write_gator_file(JsonWriter& json, const GatorFile& file, Machine& machine) {
  json.member("collect", collect_setting(file));
  json.array("counters", [&] {
    for (const GatorCounter& counter : file.counters) json.object([&] { write_counter(json, counter, machine); });
  });
}

}  // namespace tacho
