// tacho explain: why the slowest frames, spans or scopes were slow.
#include "tools/text/explain.hpp"

#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/range_options.hpp"

namespace tacho {
namespace {

class Explain : public Command {
 public:
  std::vector<Option> options() override {
    return {
        trace_option(path_),
        {"NAME", &options_.name, "A frame series, scope or span, in which * is any text"},
        json_option(json_),
        optional_output_option(output_),
        symbols_option(),
        {"--top", &options_.most, "How many to explain, from 1 to 100 (default 5)", "N"},
        {"--ignore-preemption", &options_.ignores_preemption, "Leave out the waits for a CPU, as on a busy machine"},
        range_.from_option("Only those that begin this long after the trace's start, or later"),
        range_.to_option("Only those that begin before this time"),
    };
  }

  int run() override {
    if (options_.most == 0 || options_.most > ExplainOptions::kMost)
      throw std::runtime_error("--top must be from 1 to 100");
    Input input(path_);
    options_.range = range_.within(input.trace());
    SummaryOptions whole;
    whole.without_preemption = options_.ignores_preemption;
    const Summary report = summarise(input.trace(), whole);
    const Explanations explanations = explain(input.trace(), report, options_);
    input.hide_progress();

    Output out(output_, path_);
    if (json_) {
      JsonWriter json(out);
      json.object([&] {
        json.member("start_ts", explanations.start);
        write_explanations(json, explanations);
        input.write_caveats(json);
      });
      json.end_line();
    } else {
      print_explanations(out, explanations);
      for (const std::string& caveat : input.caveats()) out.print("{}\n", printable(caveat));
    }
    out.finish();
    return input.finish();
  }

 private:
  std::string path_;
  bool json_ = false;
  std::string output_ = "-";
  RangeOptions range_;
  ExplainOptions options_;
};

}  // namespace

const CommandEntry kExplainCommand = {"explain", "Say why the slowest frames, requests or scopes were slow",
                                      "It compares each with a typical one of its name, and follows waits to their "
                                      "other side. Without NAME, it takes the\n"
                                      "frames, or else the async spans, or else the scopes that repeat.\n\n"
                                      "Examples:\n"
                                      "  tacho explain game.tacho\n"
                                      "  tacho explain server.tacho request --from 5s --top 10",
                                      make_command<Explain>};

}  // namespace tacho
