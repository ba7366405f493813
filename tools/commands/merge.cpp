// tacho merge: several processes on one timeline.
#include "analysis/edit/merge.hpp"

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"
#include "tools/output/trace_output.hpp"

namespace tacho {
namespace {

class Merge : public Command {
 public:
  std::vector<Option> options() override {
    return {traces_option(paths_),
            output_option(output_),
            {"--force", &force_, "Also merge traces of different machines or boots, whose times cannot be compared"}};
  }

  int run() override {
    TraceOutput output(output_);
    Input input(paths_, {.grouping = Grouping::one_group});
    for (const std::shared_ptr<OpenedFile>& file : input.trace().index().files) {
      if (!file->bytes) throw std::runtime_error(file->path + ": " + file->damage.sentences().front());
    }
    const std::string problem = clock_problem(input.trace());
    if (!problem.empty() && !force_) throw std::runtime_error(problem + "; --force merges them all the same");
    const std::vector<std::string> remarks = merge_traces(input.trace(), output.path());
    input.hide_progress();
    if (!problem.empty()) tell(problem);
    for (const std::string& remark : remarks) tell(remark);
    output.deliver(output.path());
    return input.finish();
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
