// tacho man: the man page.
#include "tools/command.hpp"
#include "tools/help/man_page.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

class ManCommand : public Command {
 public:
  std::vector<Option> options() override { return {optional_output_option(output_)}; }

  int run() override {
    Output out(output_);
    write_man_page(out);
    out.finish();
    return kExitDone;
  }

 private:
  std::string output_ = "-";
};

}  // namespace

const CommandEntry kManCommand = {"man", "Print the source of the man page",
                                  "Where Tacho is installed, `man tacho` shows the same page.\n\n"
                                  "Example:\n  tacho man | man -l -",
                                  make_command<ManCommand>};

}  // namespace tacho
