// tacho report: statistics by scope, frame, counter and thread.
#include "tools/text/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

#include "tools/command.hpp"
#include "tools/range_options.hpp"
#include "tools/selection_options.hpp"
#include "tools/web/html_report.hpp"
#include "tools/web/slowest.hpp"

namespace tacho {
namespace {

constexpr std::size_t kDefaultRows = 100;
constexpr std::size_t kDefaultPageRows = 500;
constexpr std::size_t kUnset = SIZE_MAX;

class ReportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        traces_option(paths_),
        json_option(json_),
        optional_output_option(output_),
        {"--html", &html_, "Write one page, with plots, that works offline", "OUT"},
        symbols_option(),
        {"--sort", &sort_,
         fmt::format("Order by {}, by a numeric argument, or by a counter: cache-misses, cache-misses/call, ipc, "
                     "sample:cycles (default total)",
                     fmt::join(sort_keys(), ", ")),
         "KEY"},
        {"--top", &top_, "Rows a table; 0 is all (default 100; 500 in HTML, and all in JSON)", "N"},
        {"--tree", &options_.tree, "Show scopes as a call tree"},
        {"--by-thread", &options_.by_thread, "Show each thread's scopes apart"},
        {"--thread", &thread_, "Only the threads with this name or tid", "THREAD"},
        selection_.where_option(),
        selection_.by_option(),
        range_.from_option("Only what begins this long after the trace's start, or later"),
        range_.to_option("Only what begins before this time"),
        {"--max-threads", &options_.finished_threads, "Finished threads that keep their own row (default 2000)", "N"},
    };
  }

  int run() override {
    if (html_ && (json_ || options_.by_thread))
      throw std::runtime_error("--html goes with neither --json nor --by-thread");
    if (html_ && output_ != "-") throw std::runtime_error("--html names its own output, so it does not go with -o");
    if (html_) check_html_report();
    options_.selection = selection_.selection();
    if (const std::optional<std::string> argument = argument_to_sort_by(sort_)) options_.measures.names = {*argument};
    Input input(paths_);
    options_.plots = html_ && input.trace().groups().size() == 1;
    if (thread_) {
      options_.threads = find_threads(input.trace(), *thread_);
      if (options_.threads->empty()) {
        throw std::runtime_error("no thread has the name or tid '" + *thread_ + "'; `tacho info` lists them");
      }
    }
    options_.range = range_.within(input.trace());
    Summary report = html_ ? Summary() : summarise(input.trace(), options_);
    const Explanations slowest = html_ ? slowest_in(input.trace(), options_, report) : Explanations();
    if (!html_ || html_ == "-") input.hide_progress();

    const bool has_size_limit = top_ == kUnset;
    if (top_ == kUnset) top_ = json_ ? 0 : html_ ? kDefaultPageRows : kDefaultRows;
    const Ordering ordering(input.trace(), report, sort_);
    const ReportView view{input, report, options_, ordering, top_ == 0 ? SIZE_MAX : top_, selection_.description()};
    Output out(html_.value_or(output_), paths_.front());
    html_ ? write_report_html(out, view, {input.name(), thread_, slowest, has_size_limit})
          : (json_ ? write_report_json : print_report)(out, view);
    out.finish();
    if (html_) input.tell_caveats();
    return input.finish();
  }

 private:
  std::vector<std::string> paths_;
  bool json_ = false;
  std::string output_ = "-";
  std::optional<std::string> html_;
  std::string sort_ = "total";
  std::size_t top_ = kUnset;
  std::optional<std::string> thread_;
  RangeOptions range_;
  SelectionOptions selection_;
  SummaryOptions options_;
};

}  // namespace

const CommandEntry kReportCommand = {
    "report", "Show how long each scope and frame took, and where that time went",
    "Running is time on a CPU, preempted is time spent waiting for one, and blocked is time asleep or waiting for\n"
    "I/O or a lock. Percentiles are within 1%, and a time with ~ is an estimate.\n\n"
    "Examples:\n"
    "  tacho report game.tacho --sort p99\n"
    "  tacho report server.tacho --by route --where 'status>=500'\n"
    "  tacho report traces/ --by build\n"
    "  tacho report game.tacho --html report.html\n"
    "  tacho report game.tacho --tree --thread render --from 2s --to 2.5s",
    make_command<ReportCommand>};

}  // namespace tacho
