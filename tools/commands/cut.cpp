// tacho cut: a range of a trace as a trace of its own.
#include "analysis/edit/cut.hpp"

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"
#include "tools/output/trace_output.hpp"
#include "tools/range_options.hpp"
#include "tools/redact_option.hpp"

namespace tacho {
namespace {

class Cut : public Command {
 public:
  std::vector<Option> options() override {
    return {trace_option(path_), range_.from_option("Keep the events from this time on (default: the start)"),
            range_.to_option("Keep the events before this time (default: the end)"), redact_.option(),
            output_option(output_)};
  }

  int run() override {
    TraceOutput output(output_);
    Input input(path_, {.redaction = redact_.redaction()});
    const std::vector<std::string> notes = cut_trace(input.trace(), range_.within(input.trace()), output.path());
    input.hide_progress();
    output.deliver(output.path());
    for (const std::string& note : notes) tell(note);
    redact_.tell_unused_keys();
    return input.finish();
  }

 private:
  std::string path_;
  RangeOptions range_;
  RedactOption redact_;
  std::string output_;
};

}  // namespace

const CommandEntry kCutCommand = {
    "cut", "Save a time range as a trace of its own",
    "A time counts from the trace's start, as 1.5s does, or back from its end, as -200ms does. A bare number is a\n"
    "`ts` of the JSON outputs. What is open at the start of the range is kept with its true begin.\n\n"
    "Examples:\n"
    "  tacho cut game.tacho --from 61s --to 63s -o hitch.tacho\n"
    "  tacho cut server.tacho --from=-5s --redact token,user -o last.tacho",
    make_command<Cut>};

}  // namespace tacho
