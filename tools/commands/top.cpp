// tacho top: a running program, live.
#include "tools/text/top.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "platform/clock.hpp"
#include "platform/quantity.hpp"
#include "tools/command.hpp"
#include "tools/system/buffers.hpp"
#include "tools/system/host.hpp"
#include "tools/system/screen.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLinesWithoutScreen = 40;

Nanos duration_option(std::string_view option, const std::string& typed) {
  const std::optional<Nanos> duration = parse_duration(trim(typed));
  if (duration && *duration >= 100 * kMillisecond && *duration <= 3600 * kSecond) return *duration;
  throw std::runtime_error(fmt::format("{}: '{}' is not a time from 100ms to 1h", option, typed));
}

class Top : public Command {
 public:
  std::vector<Option> options() override {
    return {{"PID", &target_, "The process, or the path of the trace that it writes", "|FILE", true},
            {"--window", &window_, "How far back the figures go (default 10s)", "TIME"},
            {"-d,--interval", &interval_, "The time between updates (default 1s)", "TIME"},
            {"-n,--count", &count_, "Print this many updates one after another, and stop", "N"},
            {"--json", &json_, "Print a line of JSON for each update"}};
  }

  int run() override {
    const Nanos interval = duration_option("--interval", interval_);
    Monitor monitor(open_source(), duration_option("--window", window_));
    monitor.update();
    const bool has_screen = is_terminal(kStandardOutput) && variable("TERM") != "dumb" && !json_ && count_ == 0;
    if (has_screen && !show_on_screen(monitor, interval)) return kExitDone;
    // The last figures of a program that has ended stay in the terminal.
    for (std::size_t shown = 1; print(monitor) && shown != count_; ++shown) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(interval));
      monitor.update();
    }
    return kExitDone;
  }

 private:
  [[nodiscard]] std::unique_ptr<LiveSource> open_source() const {
    std::size_t pid = 0;
    return parse_number(trim(target_), pid) ? follow_buffer(std::move(buffers_of_process(pid).front()))
                                            : follow_trace(target_);
  }

  // Returns whether the program still runs.
  [[nodiscard]] bool print(const Monitor& monitor) const {
    const LiveFigures figures = monitor.figures(kLinesWithoutScreen);
    Output out;
    json_ ? write_live_figures(out, figures) : print_live_figures(out, figures, kLinesWithoutScreen);
    if (!json_ && !figures.has_ended && count_ != 1) out.write('\n');
    out.finish();
    return !figures.has_ended;
  }

  // Returns true when the program has ended, and false when the user has had enough.
  static bool show_on_screen(Monitor& monitor, Nanos interval) {
    const Screen screen;
    for (Nanos next_update = monotonic_now() + interval;;) {
      const std::size_t lines = Screen::lines();
      const LiveFigures figures = monitor.figures(lines);
      if (figures.has_ended) return true;
      Output text(Output::InMemory{});
      print_live_figures(text, figures, lines);
      std::string drawing = "\x1b[H\x1b[J";
      drawing += text.text().substr(0, text.size() - 1);  // a last line feed could scroll
      if (!write_all(kStandardOutput, drawing) || !Screen::wait(std::max<Nanos>(next_update - monotonic_now(), 0)))
        return false;
      if (monotonic_now() < next_update) continue;
      next_update = monotonic_now() + interval;
      monitor.update();
    }
  }

  std::string target_;
  std::string window_ = "10s";
  std::string interval_ = "1s";
  std::size_t count_ = 0;
  bool json_ = false;
};

}  // namespace

const CommandEntry kTopCommand = {
    "top", "Watch a running program's frames, requests, scopes and hitches",
    "The program must be recording, to a file or a ring, and need do nothing else. Self is a scope's own time as a "
    "share\n"
    "of one CPU. Running, Preempted and Blocked divide its whole time. Press q to leave.\n\n"
    "Examples:\n"
    "  tacho top $(pidof server)\n"
    "  tacho top game.tacho --window 30s --count 1",
    make_command<Top>};

}  // namespace tacho
