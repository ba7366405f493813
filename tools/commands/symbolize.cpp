// tacho symbolize: a copy of a trace that carries the names of its stacks' functions.
#include "analysis/edit/symbolize.hpp"

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"
#include "tools/output/trace_output.hpp"

namespace tacho {
namespace {

class Symbolize : public Command {
 public:
  std::vector<Option> options() override { return {trace_option(path_), output_option(output_), symbols_option()}; }

  int run() override {
    TraceOutput output(output_);
    Input input(path_);
    const std::vector<std::string> problems = symbolize_trace(input.trace(), output.path());
    input.hide_progress();
    for (const std::string& problem : problems) tell(problem);
    output.deliver(output.path());
    return input.finish();
  }

 private:
  std::string path_;
  std::string output_;
};

}  // namespace

const CommandEntry kSymbolizeCommand = {
    "symbolize", "Save a copy that names its functions without the binaries",
    "Run it where the binaries or their debug files are. The copy has the function, source file and line of every\n"
    "address in its samples, stalls and crash, and keeps them through `cut` and `merge`.\n\n"
    "Example:\n  tacho symbolize hitch.tacho -o hitch-named.tacho",
    make_command<Symbolize>};

}  // namespace tacho
