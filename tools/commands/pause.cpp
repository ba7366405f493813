// tacho pause and tacho resume: switch a live process's recording.
#include <fmt/format.h>

#include "analysis/wording/text.hpp"
#include "tools/command.hpp"
#include "tools/output/output.hpp"
#include "tools/system/buffers.hpp"

namespace tacho {
namespace {

constexpr Nanos kAnswerTimeout = 3 * kSecond;

template <bool kPaused>
class Switch : public Command {
 public:
  std::vector<Option> options() override { return {process_option(pid_)}; }

  int run() override {
    bool answered = true;
    for (const BufferFile& file : buffers_of_process(pid_)) {
      if (const std::optional<Buffer> buffer = file.buffer())
        answered &= request_pause(*buffer, kPaused, kAnswerTimeout);
    }
    tell(answered ? fmt::format("process {} is {}", pid_, kPaused ? "paused" : "recording")
                  : fmt::format("process {} has not answered, and may be stopped; the request stands", pid_));
    return kExitDone;
  }

 private:
  std::size_t pid_ = 0;
};

}  // namespace

const CommandEntry kPauseCommand = {"pause", "Make a running process stop recording for now",
                                    "The program itself goes on. `tacho resume` undoes this.\n\n"
                                    "Example:\n  tacho pause $(pidof server)",
                                    make_command<Switch<true>>};

const CommandEntry kResumeCommand = {"resume", "Make a paused process record",
                                     "This also starts a process that was run with TACHO_PAUSED=1.\n\n"
                                     "Example:\n  tacho resume $(pidof server)",
                                     make_command<Switch<false>>};

}  // namespace tacho
