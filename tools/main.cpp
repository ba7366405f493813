// Parses the command line and runs one command.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <iostream>
#include <type_traits>

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/command_hint.hpp"
#include "tools/command_table.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

void declare(CLI::App& parser, const Option& option) {
  std::visit(
      [&]<class Target>(Target* target) {
        if constexpr (std::is_same_v<Target, bool>) {
          parser.add_flag(option.names, *target, option.help);
        } else {
          CLI::Option* added = parser.add_option(option.names, *target, option.help);
          added->type_name(option.value_name)->required(option.required);
          if (!option.choices.empty()) added->transform(CLI::IsMember(option.choices, CLI::ignore_case));
          if (std::is_same_v<Target, std::size_t>) added->check(CLI::Range(0, 1'000'000'000).description(""));
          // What follows a program's name belongs to that program.
          if (option.names == "CMD") parser.positionals_at_end();
          // An option that may be repeated takes one value each time.
          if (option.names.starts_with('-')) added->allow_extra_args(false);
        }
      },
      option.target);
}

// Returns the arguments in reverse, as the parser takes them, with `help COMMAND` turned into `COMMAND --help`. Throws
// for an unknown command.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  if (!arguments.empty() && arguments.front() == "help") {
    const bool names_command = arguments.size() > 1 && arguments[1] != "help";
    arguments = names_command ? std::vector<std::string>{arguments[1], "--help"} : std::vector<std::string>{"--help"};
  }
  if (!arguments.empty() && !arguments.front().starts_with('-')) require_command(arguments.front(), kCommands);
  std::ranges::reverse(arguments);
  return arguments;
}

int dispatch(int argc, char** argv) {
  CLI::App parser(kProgramSummary, "tacho");
  parser.set_version_flag("--version", "tacho " TACHO_VERSION);
  parser.require_subcommand(0, 1);
  parser.footer(kProgramDetails);

  std::vector<std::pair<const CLI::App*, std::unique_ptr<Command>>> commands;
  for (const CommandEntry* entry : kCommands) {
    CLI::App* subparser = parser.add_subcommand(entry->name, entry->summary)->footer(entry->details)->group("Commands");
    commands.emplace_back(subparser, entry->make());
    for (const Option& option : commands.back().second->options()) declare(*subparser, option);
  }

  try {
    parser.parse(arguments_of(argc, argv));
  } catch (const CLI::Success& request) {
    return parser.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = parser.get_subcommands();
    tell(error.what());
    tell("see `tacho " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`");
    return kExitUnusable;
  }
  for (const auto& [subparser, command] : commands) {
    if (subparser->parsed()) return command->run();
  }
  std::cerr << parser.help();
  return kExitUnusable;
}

}  // namespace
}  // namespace tacho

int main(int argc, char** argv) {
  try {
    return tacho::dispatch(argc, argv);
  } catch (const std::exception& error) {
    tacho::tell(error.what());
    return tacho::kExitUnusable;
  }
}
