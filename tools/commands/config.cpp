// tacho config: what a WPR profile or a file of gator's counters means here.
#include "tools/command.hpp"
#include "tools/config/config_file.hpp"
#include "tools/output/answer.hpp"
#include "tools/text/gator_counters.hpp"
#include "tools/text/profiles.hpp"

namespace tacho {
namespace {

void write_file(JsonWriter& json, const ConfigFile& file, Machine& machine) {
  json.array("profiles", [&] {
    for (const WprPart* profile : file.profiles()) {
      json.object([&] { write_profile(json, translate_profile(*profile, machine)); });
    }
  });
  if (const auto& gator = file.gator()) write_gator_file(json, *gator, machine);
}

void print_file(Output& out, const ConfigFile& file, Machine& machine) {
  for (const WprPart* profile : file.profiles()) {
    if (profile != file.profiles().front()) out.write('\n');
    print_profile(out, translate_profile(*profile, machine));
  }
  if (const auto& gator = file.gator()) print_gator_file(out, *gator, machine);
}

class Config : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", &path_, "The .wprp or counter file; FILE!NAME picks a profile by its Id or Name", "", true},
            json_option(json_),
            optional_output_option(output_)};
  }

  int run() override {
    const ConfigFile file(path_);
    Machine machine;
    answer(
        Output(output_, path_), json_, [&](JsonWriter& json) { write_file(json, file, machine); },
        [&](Output& out) { print_file(out, file, machine); });
    return kExitDone;
  }

 private:
  std::string path_;
  bool json_ = false;
  std::string output_ = "-";
};

}  // namespace

const CommandEntry kConfigCommand = {
    "config", "Show what a WPR profile or a file of gator's counters means here",
    "Each line that begins with NO is something that this machine or user cannot have.\n\n"
    "Examples:\n  tacho config 'game.wprp!Frames'\n  tacho config events-ftrace.xml",
    make_command<Config>};

}  // namespace tacho
