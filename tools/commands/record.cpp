// tacho record: runs a program traced, and finishes its trace however it ends.
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "analysis/wording/text.hpp"
#include "formats/write/trace_file.hpp"
#include "tools/command.hpp"
#include "tools/config/config_file.hpp"
#include "tools/output/output.hpp"
#include "tools/output/trace_output.hpp"
#include "tools/system/buffers.hpp"
#include "tools/system/child.hpp"
#include "tools/system/host.hpp"
#include "tools/system/main_trace.hpp"
#include "tools/system/preloading.hpp"
#include "tools/system/trace_files.hpp"

namespace tacho {
namespace {

constexpr const char* kAutomaticName = "%e-%p.tacho";

// The path is made absolute, since the program may change its directory before it records.
std::string absolute_pattern(std::filesystem::path pattern) {
  if (std::error_code absent; !pattern.has_filename() || std::filesystem::is_directory(pattern, absent))
    pattern /= kAutomaticName;
  if (pattern.is_absolute()) return pattern.string();
  std::string folder;
  for (const char letter : std::filesystem::current_path().string()) folder.append(letter == '%' ? 2 : 1, letter);
  return (folder / pattern).string();
}

// Checks the trace's folder before the program runs, so that a long run is not wasted. If the path ends in a slash,
// this creates the folder.
void prepare_folder(const std::string& path) {
  const std::string folder(folder_in_path(path));
  if (std::error_code error; path == folder && folder.find('%') == std::string::npos) {
    std::filesystem::create_directories(folder, error);
    if (error) throw std::system_error(error, "cannot make the folder " + folder);
  }
  if (!file_status(path.c_str()) && folder.find('%') == std::string::npos && !may_create_in(folder)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

class Record : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"-o,--output", &output_, "The trace, named as in TACHO_TRACE (default PROGRAM.tacho); - is standard output",
         "FILE"},
        {"--collect", &collect_, "What the OS adds, as in TACHO_COLLECT, such as Latency+stats", "LIST"},
        {"--config", &config_, "A WPR profile or a file of gator's counters, to record as well", "FILE[!NAME]"},
        {"--no-strict", &no_strict_, "Run even without what the profile marks Strict"},
        {"--no-preload", &no_preload_, "Record only programs that are linked with Tacho"},
        {"CMD", &command_, "The program and its arguments", "", true},
    };
  }

  int run() override { return exit_like_child(record()); }

 private:
  // Returns the program's wait status.
  int record() {
    TraceOutput output(output_.value_or(default_output()));
    prepare_folder(output.path());
    const std::string pattern = absolute_pattern(output.path());
    set_variable("TACHO_TRACE", pattern);
    if (collect_) set_variable("TACHO_COLLECT", *collect_);
    if (config_) ConfigFile(*config_).apply(!no_strict_);

    if (!no_preload_) preloading_ = preload_into_children(command_.front());
    if (!preloading_.obstacle.empty())
      tell(fmt::format("cannot record {}: {}; running it anyway", command_.front(), preloading_.obstacle));

    std::set<TraceFile::Version> earlier;
    for (const auto& [path, version] : trace_files(pattern)) earlier.insert(version);
    const EndedChild child = run_child(command_, output.is_standard_output());
    try {
      finish(pattern, earlier, output, child.pid);
    } catch (const std::exception& error) {
      tell(error.what());
    }
    return child.wait_status;
  }

  [[nodiscard]] std::string default_output() const {
    const std::string_view setting = variable("TACHO_TRACE");
    if (setting == "1") return kAutomaticName;
    if (!setting.empty() && setting != "0") return std::string(setting);
    std::string_view program = name_in_path(command_.front());
    if (kOnWindows && matches("*.exe", program)) program.remove_suffix(4);
    return fmt::format("{}{}", program, kTraceExtension);
  }

  void finish(const std::string& pattern, std::set<TraceFile::Version>& seen, TraceOutput& output,
              std::uint32_t pid) const {
    // This also finds the buffers whose trace has been moved or removed.
    recover_folder(buffer_folder().c_str(), salvage_kernel_events, kRecoveryTimeout,
                   [](const Recovered& /*result*/) {});
    std::vector<RecordedTrace> traces;
    bool recorded = false;
    for (const auto& [path, version] : trace_files(pattern)) {
      if (!seen.insert(version).second) continue;
      recorded = true;
      const Recovered result = recover_trace(path);
      if (result.outcome == Recovered::Outcome::failed) {
        tell(fmt::format("cannot finish {}: {}; `tacho recover` can try again", path, result.reason.view()));
      } else {
        traces.push_back({.path = path, .is_running = result.outcome == Recovered::Outcome::running});
      }
    }
    if (traces.size() > 1) {
      std::ranges::for_each(traces, &RecordedTrace::read_description);
      give_name_to_main_trace(traces, pattern, pid);
    }
    for (const RecordedTrace& trace : traces) {
      if (trace.is_running) {
        tell(fmt::format("a process that {} started is still recording to {}", command_.front(), trace.path));
      } else {
        output.deliver(output.is_standard_output() ? trace.path : shortest(trace.path), trace.program);
      }
    }
    const std::optional<FileStatus> target = file_status(pattern.c_str());
    if (!recorded && preloading_.obstacle.empty() && (!target || target->kind == FileStatus::Kind::regular))
      tell(fmt::format("{} recorded nothing: {}", command_.front(), why_nothing()));
  }

  [[nodiscard]] std::string why_nothing() const {
    constexpr const char* kLinked = "it must be linked with Tacho, and reach a trace point";
    if (no_preload_) return kLinked;
    if (!preloading_.why_off.empty()) return fmt::format("{}, since {}", kLinked, preloading_.why_off);
    return "it ended within a few milliseconds, ran only shells and small tools, or links Tacho and reached no trace "
           "point";
  }

  static std::string shortest(const std::string& path) {
    const std::string here = (std::filesystem::current_path() / "").string();
    return path.starts_with(here) ? path.substr(here.size()) : path;
  }

  std::optional<std::string> output_;
  std::optional<std::string> collect_;
  std::optional<std::string> config_;
  bool no_strict_ = false;
  bool no_preload_ = false;
  Preloading preloading_;
  std::vector<std::string> command_;
};

}  // namespace

const CommandEntry kRecordCommand = {
    "record", "Run a program traced, and finish its trace however it ends",
    "On Linux the program needs no trace points: a preloaded library then records its frames, its event loop, its "
    "long\n"
    "calls and samples of its stacks. Other TACHO_ variables apply as usual, and an earlier trace is renamed, never\n"
    "overwritten. tacho exits as the program did.\n\n"
    "Examples:\n  tacho record -o game.tacho -- ./game --level 3\n  tacho record -- redis-server",
    make_command<Record>};

}  // namespace tacho
