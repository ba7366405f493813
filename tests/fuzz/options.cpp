// The values of the command's options, on a good trace. The first byte picks an option, and the rest is its value.
#include "tests/fuzz/target.hpp"

namespace tacho::test {
namespace {

struct OptionUse {
  const CommandEntry* command;
  std::string_view option;
  std::string_view example;
  Arguments others = {};
};

const std::vector<OptionUse>& option_uses() {
  static const std::vector<OptionUse> all = {
      {&kReportCommand, "--where", "value>=5"},
      {&kReportCommand, "--where", "route!=/a*"},
      {&kReportCommand, "--by", "route,host"},
      {&kReportCommand, "--sort", "p99.9"},
      {&kReportCommand, "--from", "2020-01-02T03:04:05.678+01:00"},
      {&kReportCommand, "--to", "1.5ms"},
      {&kExplainCommand, "--id", "00-00000000000000010000000000000002-00f067aa0ba902b7-01"},
      {&kExplainCommand, "--percentile", "p99.9", {{"FILE", "request"}}},
      {&kExplainCommand, "FILE", "net/pre*::d"},
      {&kCheckCommand, "--budget", "load:p99.9=1.5ms,*:count=10k"},
      {&kExportCommand, "--slower-than", "20us", {{"--format", "otlp"}, {"--output", "-"}}},
      {&kCutCommand, "--redact", "rou*,build", {{"--output", "-"}}},
  };
  return all;
}

void read(std::string_view input) {
  const OptionUse& use = option_uses()[take<std::uint8_t>(input) % option_uses().size()];
  // A further FILE may name a file or a folder of this machine.
  if (use.option == "FILE" && (input.starts_with('/') || input.starts_with('.') || input == "-")) return;
  Arguments arguments = {{"FILE", TACHO_SOURCE_DIR "/tests/golden/links.tacho"}};
  arguments.insert(arguments.end(), use.others.begin(), use.others.end());
  arguments.emplace_back(use.option, std::string(input.substr(0, input.find('\0'))));
  run_command(*use.command, arguments);
}

Strings seeds() {
  Strings seeds;
  for (const OptionUse& use : option_uses())
    seeds.push_back(static_cast<char>(seeds.size()) + std::string(use.example));
  return seeds;
}

}  // namespace

const FuzzTarget kOptionsTarget = {"options", read, seeds};

}  // namespace tacho::test
