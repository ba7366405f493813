// tacho config: what a file of gator's counters means here.
#include <fstream>

#include "collectors/tracefs.hpp"
#include "tools/command.hpp"
#include "tools/kernel/gator_file.hpp"
#include "tools/output/json_writer.hpp"
#include "tools/output/text.hpp"

namespace tacho {
namespace {

// Why this machine and user cannot have it; empty if they can.
std::string why_unavailable(const GatorCounter& counter) {
  if (counter.from_stats || !counter.reason.empty()) return counter.reason;
  const Tracefs tracefs;
  if (!tracefs.refusal().empty()) return tracefs.refusal().c_str();
  std::ifstream available(tracefs.path("available_events").c_str());
  for (std::string line; std::getline(available, line);) {
    std::replace(line.begin(), line.end(), ':', '/');
    if (matches(counter.tracepoint, line)) return "";
  }
  return "this kernel has no tracepoint " + counter.tracepoint;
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

void write_counter(JsonWriter& json, const GatorCounter& counter) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  const std::string reason = why_unavailable(counter);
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

void print_counter(Output& out, const GatorCounter& counter) {
  const std::string reason = why_unavailable(counter);
  std::string value = counter.field.empty() ? "1 an event" : "field " + counter.field;
  if (!counter.regex.empty()) value = "regex " + counter.regex;
  const std::string origin =
      counter.from_stats ? "stats" : fmt::format("{}, {}, {}", counter.tracepoint, counter.kind, value);
  out.print("{:<4}{}: {}\n", reason.empty() ? "ok" : "NO", printable(counter.name),
            printable(reason.empty() ? origin : reason));
}

class Config : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", &path_, "The counter file", "", true}, json_option(json_)};
  }

  int run() override {
    const GatorFile file = read_gator_file(path_);
    Output out;
    if (json_) {
      JsonWriter json(out);
      json.object([&] {
        json.array("profiles", [] {});
        json.member("collect", collect_setting(file));
        json.array("counters", [&] {
          for (const GatorCounter& counter : file.counters) json.object([&] { write_counter(json, counter); });
        });
      });
      json.end_line();
    } else {
      for (const GatorCounter& counter : file.counters) print_counter(out, counter);
      out.print("\n`tacho record --config` records these. The events behind them are those of\n  TACHO_COLLECT='{}'\n",
                printable(collect_setting(file)));
    }
    out.finish();
    return kExitDone;
  }

 private:
  std::string path_;
  bool json_ = false;
};

}  // namespace

const CommandEntry kConfigCommand = {"config", "Show what a file of gator's counters means here",
                                     "Example:\n  tacho config events-ftrace.xml", make_command<Config>};

}  // namespace tacho
