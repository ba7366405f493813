// All the commands. The option parser, the man page and the shell completions are made from this table.
#pragma once

#include <array>

#include "tools/command.hpp"

namespace tacho {

inline constexpr std::array kCommands = {
    &kRecordCommand,    &kInfoCommand,    &kReportCommand,   &kExplainCommand,   &kDumpCommand,   &kExportCommand,
    &kViewCommand,      &kTopCommand,     &kDiffCommand,     &kCheckCommand,     &kCutCommand,    &kMergeCommand,
    &kSymbolizeCommand, &kRecoverCommand, &kSnapshotCommand, &kPauseCommand,     &kResumeCommand, &kConfigCommand,
    &kListCommand,      &kDoctorCommand,  &kManCommand,      &kCompletionCommand};

// As a CommandEntry's summary and details, for `tacho` itself.
inline constexpr const char* kProgramSummary = "Tacho records where a program's time goes, and why.";
inline constexpr const char* kProgramDetails =
    "`tacho help COMMAND` describes a command.\n\n"
    "Exit status: 0 done; 1 a gate failed; 2 bad usage or nothing readable;\n"
    "3 the trace is damaged, and all the rest was read.\n\n"
    "Examples:\n"
    "  tacho record -o game.tacho -- ./game\n"
    "  tacho explain game.tacho";

}  // namespace tacho
