// tacho export: a trace in another tool's format.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "tools/command.hpp"
#include "tools/excerpt.hpp"
#include "tools/export/exporters.hpp"

namespace tacho {
namespace {

struct Format {
  const char* name;
  void (*write)(Trace&, Output&);
  bool binary;
};
constexpr std::array<Format, 5> kFormats = {{
    {"perfetto", export_perfetto, true},
    {"chrome", export_chrome, false},
    {"csv", export_csv, false},
    {"folded", export_folded, false},
    {"folded-scopes", export_folded_scopes, false},
}};

class Export : public Command {
 public:
  std::vector<Option> options() override {
    return {trace_option(path_),
            {"-f,--format", &format_, "What to write", "FORMAT", true, names_of(kFormats)},
            output_option(output_),
            range_.from_option("Export the events from this time on (default: the start)"),
            range_.to_option("Export the events before this time (default: the end)"),
            symbols_option()};
  }

  int run() override {
    const Format& format =
        *std::find_if(kFormats.begin(), kFormats.end(), [&](const Format& each) { return format_ == each.name; });
    Excerpt excerpt(path_, range_);
    Input input(excerpt.path());
    excerpt.release();
    Output out(output_, path_);
    if (out.is_terminal()) {
      if (format.binary) throw std::runtime_error(format_ + " is a binary format; write it to a file or a pipe");
      input.hide_progress();
    }
    format.write(input.trace(), out);
    out.finish();
    input.tell_caveats();
    return excerpt.finish(input);
  }

 private:
  std::string path_;
  std::string format_;
  std::string output_;
  RangeOptions range_;
};

}  // namespace

const CommandEntry kExportCommand = {
    "export", "Write a trace for Perfetto, Chrome, a spreadsheet or a flame graph",
    "Formats:\n"
    "  perfetto  a timeline with thread states, for ui.perfetto.dev\n"
    "  chrome    a timeline in Chrome's JSON, which more viewers read\n"
    "  csv       a row for each scope that ran\n"
    "  folded    self time in nanoseconds by stack of scopes, for flame graphs; with PROFILE,\n"
    "            sampled time by stack of scopes and functions\n"
    "  folded-scopes  the first of those, also where there are samples\n\n"
    "Example:\n  tacho export game.tacho --format perfetto -o game.pftrace",
    make_command<Export>};

}  // namespace tacho
