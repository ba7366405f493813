// tacho recover: finishes the traces of dead processes, or takes one out of a core file.
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "analysis/edit/open_traces.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "collectors/os_collectors.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"
#include "tools/output/trace_output.hpp"
#include "tools/system/buffers.hpp"
#include "tools/system/core_file.hpp"

namespace tacho {
namespace {

using Outcome = Recovered::Outcome;

void tell_outcome(const Recovered& result) {
  const std::string_view trace = result.trace.empty() ? "a trace" : result.trace.view();
  if (result.outcome == Outcome::finished) {
    tell(fmt::format("finished {} with {} from its buffer", trace, show_count(result.events, "event")));
  } else if (result.outcome == Outcome::discarded) {
    tell(fmt::format("removed the buffer of {}, whose folder is gone", trace));
  } else if (result.outcome == Outcome::failed) {
    tell(fmt::format("cannot finish {}: {}", trace, result.reason.view()));
  }
}

int recover_all(const std::string& folder) {
  std::error_code error;
  const std::filesystem::directory_iterator trial(folder, error);
  if (error) throw std::system_error(error, "cannot read " + folder);
  int status = kExitDone;
  bool any = false;
  recover_folder(folder.c_str(), salvage_kernel_events, kRecoveryTimeout, [&](const Recovered& result) {
    tell_outcome(result);
    any |= result.outcome != Outcome::nothing_to_do && result.outcome != Outcome::running;
    if (result.outcome == Outcome::failed) status = kExitUnusable;
  });
  remove_dead_collectors();
  if (!any) tell("nothing to recover in " + folder);
  return status;
}

int recover_traces(const std::vector<std::string>& files_or_folders) {
  const std::vector<std::string> files = find_traces(files_or_folders);
  bool any = false;
  bool has_failed = false;
  for (const std::string& path : files) {
    const Recovered result = recover_trace(path);
    tell_outcome(result);
    if (result.outcome == Outcome::running) tell(path + " is still being recorded; any command can read it as it is");
    any |= result.outcome != Outcome::nothing_to_do;
    has_failed |= result.outcome == Outcome::failed;
  }
  if (has_failed) return kExitUnusable;
  Input input(files);
  input.hide_progress();
  if (!any) {
    tell(fmt::format("nothing to recover: {} is finished, or its buffer is gone",
                     files.size() == 1 ? files.front() : "each trace"));
  }
  return input.finish();
}

// Where the program's own handler bypassed Tacho's, only the core knows of the signal.
void note_crash(const Buffer& buffer, const Crash& crash) {
  BufferHeader& header = buffer.header();
  if (header.crash_size != 0) return;
  const Nanos latest = header.anchors[(header.anchor_count - 1) % BufferHeader::kAnchors].time;
  ByteWriter note(buffer.crash());
  write_record(note, "crash", crash.signal, crash.code, "", crash.tid, latest);
  header.crash_size = static_cast<std::uint32_t>(note.size());
}

int recover_core(const std::string& path, TraceOutput& output) {
  const CoreContents core = read_core(path);
  std::error_code absent;
  if (std::filesystem::equivalent(path, output.path(), absent)) throw std::runtime_error("the output is the core file");
  std::size_t copy = 0;
  for (const Mapping& image : core.buffers) {
    if (const std::optional<Buffer> buffer = Buffer::in(image.bytes()); buffer && core.crash) {
      note_crash(*buffer, *core.crash);
    }
    const std::string trace = output.path(copy++);
    Message error;
    if (!save_buffer_image(image.bytes(), {.kind = "snapshot", .detail = "core file"}, Path::of(trace), error)) {
      throw std::runtime_error(error.c_str());
    }
    output.deliver(trace);
  }
  return kExitDone;
}

class Recover : public Command {
 public:
  std::vector<Option> options() override {
    return {
        {"FILE", &paths_, "The traces to finish, or folders of them; without any, all of this user's"},
        {"--buffer-dir", &folder_, "Where to look for buffers (default TACHO_BUFFER_DIR, or the system's)", "DIR"},
        {"--core", &core_, "Take the buffered events out of this core file", "CORE"},
        {"-o,--output", &output_, "Where to write the core's trace; - is standard output", "OUT"},
    };
  }

  int run() override {
    if (core_.has_value() != output_.has_value()) throw std::runtime_error("--core and -o go together");
    if ((!paths_.empty() && folder_) || (core_ && (!paths_.empty() || folder_))) {
      throw std::runtime_error("give only one of FILE, --buffer-dir and --core");
    }
    if (core_ && output_) {
      TraceOutput output(*output_);
      return recover_core(*core_, output);
    }
    return paths_.empty() ? recover_all(folder_.value_or(buffer_folder())) : recover_traces(paths_);
  }

 private:
  std::vector<std::string> paths_;
  std::optional<std::string> folder_;
  std::optional<std::string> core_;
  std::optional<std::string> output_;
};

}  // namespace

const CommandEntry kRecoverCommand = {
    "recover", "Finish the traces of dead processes, or take one out of a core file",
    "A killed process leaves its newest events in a buffer file. Every command reads them there; this one moves them\n"
    "into the trace and frees the buffer. It is safe to repeat or interrupt.\n\n"
    "Examples:\n  tacho recover\n  tacho recover --core core.1234 -o crash.tacho",
    make_command<Recover>};

}  // namespace tacho
