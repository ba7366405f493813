#include "tools/config/gator_file.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <stdexcept>

#include "collectors/selection/selection.hpp"
#include "collectors/stats/system_stats.hpp"

namespace tacho {
namespace {

// Where there is neither `enable` nor `tracepoint`, a regex such as "^kmalloc: " still names one.
std::string tracepoint_of(const XmlElement& event, const std::string& regex) {
  for (const char* key : {"tracepoint", "enable"}) {
    const std::string name(trim(event.attribute(key)));
    if (!name.empty()) return name.find('/') == std::string::npos ? "*/" + name : name;
  }
  std::string name;
  return RE2::PartialMatch(regex, R"(^\^?(\w+):)", &name) ? "*/" + name : "";
}

std::string why_unusable(const GatorCounter& counter) {
  if (counter.regex.find("tracing_mark_write") != std::string::npos || matches(counter.tracepoint, "ftrace/print")) {
    return "it reads markers written to the global trace buffer, which Tacho leaves alone; use TRACE_COUNTER";
  }
  if (counter.tracepoint.empty()) return "it names no tracepoint, and is none of the counters of `stats`";
  if (!RE2::FullMatch(counter.tracepoint, R"([\w*-]+/[\w*-]+)"))
    return fmt::format("'{}' is no tracepoint's name", counter.tracepoint);
  if (const RE2 regex(counter.regex, RE2::Quiet); !regex.ok()) return "its regex is bad: " + regex.error();
  if (counter.kind != "absolute" && counter.kind != "incident" && counter.kind != "delta") {
    return fmt::format("its class is '{}', not absolute, incident or delta", counter.kind);
  }
  return "";
}

GatorCounter counter_of(const XmlElement& event) {
  GatorCounter counter;
  counter.name = trim(event.attribute("counter"));
  // gator makes a counter for each cluster of CPUs. Tacho makes one for all of them.
  RE2::GlobalReplace(&counter.name, R"(\$\{cluster\})", "cpu");
  counter.kind = event.attributes.contains("class") ? trim(event.attribute("class")) : "delta";
  std::transform(counter.kind.begin(), counter.kind.end(), counter.kind.begin(), lower);
  counter.unit = event.attribute("units");
  counter.field = trim(event.attribute("arg"));
  counter.regex = event.attribute("regex");
  counter.tracepoint = tracepoint_of(event, counter.regex);
  // Reading the field is more reliable than matching the text, which differs between kernels.
  if (!counter.field.empty() && !event.attribute("tracepoint").empty()) counter.regex.clear();

  const auto stats = SystemStats::definitions();
  counter.from_stats =
      std::any_of(stats.begin(), stats.end(), [&](const auto& each) { return each.name == counter.name; });
  if (!counter.from_stats) counter.reason = why_unusable(counter);
  return counter;
}

void add_counters(const std::string& path, const XmlElement& element, GatorFile& file) {
  for (const XmlElement& child : element.children) add_counters(path, child, file);
  if (element.name != "event" || !element.attributes.contains("counter")) return;
  GatorCounter counter = counter_of(element);
  if (std::ranges::find(file.counters, counter.name, &GatorCounter::name) != file.counters.end()) {
    refuse_line(path, element.line, fmt::format("two counters are named '{}'", counter.name));
  }
  file.counters.push_back(std::move(counter));
}

}  // namespace

GatorFile read_gator_file(const std::string& path, const XmlElement& root) {
  GatorFile file;
  add_counters(path, root, file);
  if (file.counters.empty()) {
    refuse_line(path, root.line,
                fmt::format("<{}> is not WPR's <WindowsPerformanceRecorder>, and has no <event counter=...> of gator's",
                            root.name));
  }
  return file;
}

}  // namespace tacho
