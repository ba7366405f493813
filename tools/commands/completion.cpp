// tacho completion: a shell's completion script, and the answers to that script.
#include "tools/help/completion.hpp"

#include "tools/command.hpp"
#include "tools/help/completion_scripts.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

class CompletionCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {{"SHELL", &shell_, "The shell", "", true, names_of(kCompletionScripts)},
            {"--line", &line_, "For the script's own use: print what can follow this part of a command", "TEXT"},
            optional_output_option(output_)};
  }

  int run() override {
    Output out(output_);
    if (line_) {
      write_completions(out, *line_);
    } else {
      for (const CompletionScript& script : kCompletionScripts) {
        if (script.name == shell_) out.write(script.text);
      }
    }
    out.finish();
    return kExitDone;
  }

 private:
  std::string shell_;
  std::optional<std::string> line_;
  std::string output_ = "-";
};

}  // namespace

const CommandEntry kCompletionCommand = {
    "completion", "Print the script with which a shell completes commands and options",
    "Installing Tacho installs these scripts. Otherwise, put one of these lines in the shell's startup file; for zsh,\n"
    "after `compinit`.\n\n"
    "Examples:\n"
    "  source <(tacho completion bash)\n"
    "  source <(tacho completion zsh)\n"
    "  tacho completion fish | source",
    make_command<CompletionCommand>};

}  // namespace tacho
