// tacho info: what was recorded, how it ended, and what is missing.
#include "tools/text/info.hpp"
#include "analysis/summary/inventory.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"

namespace tacho {
namespace {

class Info : public Command {
 public:
  std::vector<Option> options() override {
    return {trace_option(path_),
            json_option(json_),
            optional_output_option(output_),
            symbols_option(),
            {"--last", &last_, "How many of each thread's last events to show (default 8)", "N"}};
  }

  int run() override {
    Input input(path_);
    Inventory inventory = take_inventory(input.trace(), last_);
    input.hide_progress();
    Output out(output_, path_);
    (json_ ? write_info_json : print_info)(out, input, inventory);
    out.finish();
    return input.finish();
  }

 private:
  std::string path_;
  bool json_ = false;
  std::string output_ = "-";
  std::size_t last_ = 8;
};

}  // namespace

const CommandEntry kInfoCommand = {
    "info", "Say what was recorded, how it ended, and what is missing",
    "Unless the process exited normally, this is a post-mortem: the signal and its call stack, and each thread's\n"
    "open scopes and last events. It also works on the trace of a process that is still running.\n\n"
    "Examples:\n  tacho info game.tacho\n  tacho info crash.tacho --last 20",
    make_command<Info>};

}  // namespace tacho
