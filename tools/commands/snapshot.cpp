// tacho snapshot: saves what a live process's buffer holds.
#include <fmt/format.h>

#include <stdexcept>

#include "tools/command.hpp"
#include "tools/output/trace_output.hpp"
#include "tools/system/buffers.hpp"

namespace tacho {
namespace {

class Snapshot : public Command {
 public:
  std::vector<Option> options() override { return {process_option(pid_), output_option(output_)}; }

  int run() override {
    TraceOutput output(output_);
    std::size_t copy = 0;
    for (const BufferFile& file : buffers_of_process(pid_)) {
      const std::string trace = output.path(copy++);
      Message error;
      if (!snapshot_buffer(file, Path::of(trace), error)) {
        throw std::runtime_error(fmt::format("no snapshot of process {}: {}", pid_, error.view()));
      }
      output.deliver(trace);
    }
    return kExitDone;
  }

 private:
  std::size_t pid_ = 0;
  std::string output_;
};

}  // namespace

const CommandEntry kSnapshotCommand = {"snapshot", "Save the newest events of a running process",
                                       "The process goes on, and need not cooperate: it may be hung or stopped.\n\n"
                                       "Example:\n  tacho snapshot $(pidof server) -o now.tacho",
                                       make_command<Snapshot>};

}  // namespace tacho
