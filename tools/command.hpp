// What a command tells the dispatcher. Only main.cpp sees the option parser, which is slow to compile.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tacho {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;    // a gate (check or diff) has failed
constexpr int kExitUnusable = 2;  // bad usage, or nothing readable
constexpr int kExitDamaged = 3;

struct Option {
  std::string names;  // "-o,--output"; one without a dash is positional
  std::variant<bool*, std::size_t*, std::string*, std::optional<std::string>*, std::vector<std::string>*> target;
  std::string help;
  std::string value_name = {};
  bool required = false;
  std::vector<std::string> choices = {};
};

class Command {
 public:
  virtual ~Command() = default;

  // The targets are filled in before run().
  virtual std::vector<Option> options() = 0;

  // Returns the exit status. The message of an exception is shown to the user, and gives kExitUnusable.
  virtual int run() = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;
  const char* details;  // ends the command's --help, and ends with examples; an indented line is never reflowed
  std::unique_ptr<Command> (*make)();
};

template <class Kind>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Kind>();
}

inline Option trace_option(std::string& path) { return {"FILE", &path, "The trace; - is standard input", "", true}; }
inline Option traces_option(std::vector<std::string>& paths) {
  return {"FILE", &paths, "One or more traces, or folders of them; - is standard input", "", true};
}
inline Option process_option(std::size_t& pid) { return {"PID", &pid, "The process", "", true}; }
inline Option json_option(bool& json) { return {"--json", &json, "Print JSON"}; }
inline Option output_option(std::string& path) {
  return {"-o,--output", &path, "Where to write; - is standard output", "OUT", true};
}
// For a command that prints its result unless it is told otherwise. `path` starts as "-".
inline Option optional_output_option(std::string& path) {
  return {"-o,--output", &path, "Where to write, instead of standard output", "OUT"};
}

// The names in a table whose rows have one, as an option's choices.
template <class Rows>
std::vector<std::string> names_of(const Rows& rows) {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const auto& row : rows) names.emplace_back(row.name);
  return names;
}

// Each is defined in commands/.
extern const CommandEntry kRecordCommand, kInfoCommand, kReportCommand, kExplainCommand, kDumpCommand, kExportCommand,
    kViewCommand, kTopCommand, kDiffCommand, kCheckCommand, kCutCommand, kMergeCommand, kSymbolizeCommand,
    kRecoverCommand, kSnapshotCommand, kPauseCommand, kResumeCommand, kConfigCommand, kListCommand, kDoctorCommand,
    kManCommand, kCompletionCommand;

}  // namespace tacho
