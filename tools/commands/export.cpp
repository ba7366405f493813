// tacho export: a trace in another tool's format.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "platform/quantity.hpp"
#include "tools/command.hpp"
#include "tools/excerpt.hpp"
#include "tools/export/exporters.hpp"
#include "tools/redact_option.hpp"

namespace tacho {
namespace {

struct Format {
  const char* name;
  void (*write)(Trace&, Output&);  // null for OTLP, which has an option
  bool binary;
  Grouping grouping = Grouping::by_machine_and_time;
};
constexpr std::array<Format, 7> kFormats = {{
    {"perfetto", export_perfetto, true, Grouping::one_group},
    {"chrome", export_chrome, false, Grouping::one_group},
    {"csv", export_csv, false},
    {"folded", export_folded, false},
    {"folded-scopes", export_folded_scopes, false},
    {"otlp", nullptr, true},
    {"pprof", export_pprof, true},
}};

class Export : public Command {
 public:
  std::vector<Option> options() override {
    return {traces_option(paths_),
            {"-f,--format", &format_, "What to write", "FORMAT", true, names_of(kFormats)},
            output_option(output_),
            range_.from_option("Export the events from this time on (default: the start)"),
            range_.to_option("Export the events before this time (default: the end)"),
            {"--slower-than", &slower_than_, "For otlp: only the requests that took longer than this", "TIME"},
            redact_.option(),
            symbols_option()};
  }

  int run() override {
    const Format& format =
        *std::find_if(kFormats.begin(), kFormats.end(), [&](const Format& each) { return format_ == each.name; });
    const std::optional<Nanos> least = slower_than_ ? parse_duration(trim(*slower_than_)) : -1;
    if (!least) throw std::runtime_error("--slower-than: '" + *slower_than_ + "' is not a time such as 50ms");
    if (slower_than_ && format.write != nullptr) throw std::runtime_error("--slower-than goes only with --format otlp");
    Excerpt excerpt(paths_, range_, {.grouping = format.grouping, .redaction = redact_.redaction()});
    Input& input = excerpt.input();
    Output out(output_, paths_.front());
    if (out.is_terminal()) {
      if (format.binary) throw std::runtime_error(format_ + " is a binary format; write it to a file or a pipe");
      input.hide_progress();
    }
    format.write != nullptr ? format.write(input.trace(), out) : export_otlp(input.trace(), out, *least);
    out.finish();
    input.tell_caveats();
    redact_.tell_unused_keys();
    return excerpt.finish();
  }

 private:
  std::vector<std::string> paths_;
  std::string format_;
  std::string output_;
  std::optional<std::string> slower_than_;
  RangeOptions range_;
  RedactOption redact_;
};

}  // namespace

const CommandEntry kExportCommand = {
    "export", "Write traces for Perfetto, OpenTelemetry, a spreadsheet or a flame graph",
    "Formats:\n"
    "  perfetto  a timeline with thread states, for ui.perfetto.dev\n"
    "  chrome    a timeline in Chrome's JSON, which more viewers read\n"
    "  csv       a row for each scope that ran\n"
    "  folded    self time in nanoseconds by stack of scopes, for flame graphs; with PROFILE,\n"
    "            sampled time by stack of scopes and functions\n"
    "  folded-scopes  the first of those, also where there are samples\n"
    "  otlp      requests with their scopes and root causes, to post to an OpenTelemetry collector\n"
    "  pprof     the stacks of `folded`, as a profile\n\n"
    "Examples:\n"
    "  tacho export game.tacho --format perfetto -o game.pftrace\n"
    "  tacho export traces/ --format otlp --slower-than 100ms --redact user -o slow.pb",
    make_command<Export>};

}  // namespace tacho
