// tacho dump: every event as a line of JSON.
#include "tools/command.hpp"
#include "tools/export/exporters.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

class Dump : public Command {
 public:
  std::vector<Option> options() override {
    return {trace_option(path_), optional_output_option(output_), symbols_option()};
  }

  int run() override {
    Input input(path_);
    Output out(output_, path_);
    if (out.is_terminal()) input.hide_progress();
    const std::vector<std::string> problems = write_dump(input.trace(), out);
    out.finish();
    input.hide_progress();
    for (const std::string& problem : problems) tell(problem);
    return input.finish();
  }

 private:
  std::string path_;
  std::string output_ = "-";
};

}  // namespace

const CommandEntry kDumpCommand = {"dump", "Print every event, in time order, as JSON Lines",
                                   "Times are nanoseconds on the recording machine's CLOCK_MONOTONIC.\n\n"
                                   "Example:\n  tacho dump game.tacho | jq 'select(.dur > 16e6)'",
                                   make_command<Dump>};

}  // namespace tacho
