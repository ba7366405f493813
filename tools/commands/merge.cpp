// tacho merge: several processes on one timeline.
#include "analysis/edit/merge.hpp"

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"
#include "tools/output/progress_bar.hpp"
#include "tools/output/trace_output.hpp"

namespace tacho {
namespace {

class Merge : public Command {
 public:
  std::vector<Option> options() override {
    return {{"FILE", &paths_, "The traces", "", true},
            output_option(output_),
            {"--force", &force_, "Also merge traces of different machines or boots, whose times cannot be compared"}};
  }

  int run() override {
    TraceOutput output(output_);
    ProgressBar progress;
    const auto open = [](const std::string& path) { return open_trace(path); };
    const Merged merged = merge_traces(paths_, open, output.path(), force_, [&](double done) { progress.show(done); });
    progress.hide();
    for (const std::string& remark : merged.remarks) tell(remark);
    output.deliver(output.path());
    for (const std::string& damage : merged.damage) tell(damage);
    return merged.damage.empty() ? kExitDone : kExitDamaged;
  }

 private:
  std::vector<std::string> paths_;
  std::string output_;
  bool force_ = false;
};

}  // namespace

const CommandEntry kMergeCommand = {
    "merge", "Put the traces of several processes of one machine on one timeline",
    "Pieces of one recording, such as its rotated files and snapshots, are joined, and no event counts twice.\n"
    "Processes with equal pids, as in containers, are kept apart.\n\n"
    "Example:\n  tacho merge client.tacho server.tacho -o both.tacho",
    make_command<Merge>};

}  // namespace tacho
