// tacho view: a trace in the Perfetto UI.
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/quantity.hpp"
#include "tools/command.hpp"
#include "tools/excerpt.hpp"
#include "tools/export/exporters.hpp"
#include "tools/output/output.hpp"
#include "tools/web/desktop.hpp"
#include "tools/web/survey.hpp"
#include "tools/web/trace_server.hpp"
#include "tools/web/view_command.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLastPort = 65535;
constexpr std::size_t kNoPort = SIZE_MAX;

// A proposed range is this many times smaller than the limit, so that it is accepted and opens quickly.
constexpr std::uint64_t kLimitToProposalRatio = 4;

class View : public Command {
 public:
  std::vector<Option> options() override {
    return {
        trace_option(path_),
        range_.from_option("Show the events from this time on (default: the start)"),
        range_.to_option("Show the events before this time (default: the end)"),
        {"--ui", &ui_, "A self-hosted Perfetto UI (default " + ui_ + ")", "URL"},
        {"--no-open", &no_open_, "Only print the address; start no browser"},
        {"--port", &port_, "Listen on this port; 0 is any (default: 9001, or any if that is taken)", "N"},
        {"--timeout", &timeout_, "How long to wait for a browser; 0 is for ever (default " + timeout_ + ")", "TIME"},
        {"--max-size", &max_size_, "The most to hand over; 0 is no limit (default " + max_size_ + ")", "SIZE"},
        symbols_option()};
  }

  int run() override {
    Offer offer = make_offer();
    const std::optional<std::uint64_t> most = parse_size(max_size_);
    if (!most) throw std::runtime_error("--max-size: '" + max_size_ + "' is not a size such as 500M");

    Output exported(Output::InMemory{});
    const int status = export_within(*most, exported, offer);
    offer.trace = exported.text();
    serve_once(offer, [this](const std::string& address) { announce(address); });
    tell(fmt::format("sent {} to the browser", show_size(offer.trace.size())));
    return status;
  }

 private:
  [[nodiscard]] Offer make_offer() const {
    Offer offer;
    offer.title = std::filesystem::path(path_).stem().string();
    offer.ui = parse_ui_address(ui_);
    if (port_ != kNoPort && port_ > kLastPort) throw std::runtime_error("--port: ports end at 65535");
    if (port_ != kNoPort) offer.port = static_cast<int>(port_);
    const std::optional<Nanos> timeout = parse_duration(timeout_);
    if (!timeout) throw std::runtime_error("--timeout: '" + timeout_ + "' is not a time such as 30s or 10min");
    offer.timeout = std::chrono::nanoseconds(*timeout);
    return offer;
  }

  // Returns the exit status.
  int export_within(std::uint64_t most, Output& out, Offer& offer) const {
    Excerpt excerpt({path_}, range_, {.grouping = Grouping::one_group});
    Input& input = excerpt.input();

    const TimeRange shown = input.trace().span();
    if (most > 0) {
      const ExportSize size(input.trace());
      if (size.bytes() > most) refuse(input, size, most, excerpt.source().span().from);
    }
    // A scope that was open at the range's start keeps its true begin, and the UI would zoom out to show that.
    if (range_.given()) offer.ui_arguments = fmt::format("&visStart={}&visEnd={}", shown.from, shown.to);
    export_perfetto(input.trace(), out);
    input.tell_caveats();
    return excerpt.finish();
  }

  [[noreturn]] void refuse(Input& input, const ExportSize& size, std::uint64_t most, Nanos start) const {
    const std::optional<Highlight> worst = find_highlight(input.trace());
    input.hide_progress();
    tell(fmt::format("this would be about {} for the Perfetto UI, and the limit is {} (--max-size sets that)",
                     show_size(size.bytes()), show_size(most)));
    if (worst) {
      tell(fmt::format("the worst {}, '{}', begins at {} and takes {}", worst->kind, label(worst->name),
                       show_time(worst->time.from - start), show_duration(worst->time.to - worst->time.from)));
    }
    const TimeRange range = size.propose(worst ? worst->time : TimeRange{0, 0}, most / kLimitToProposalRatio);
    throw std::runtime_error("try: " + view_command(path_, {range.from - start, range.to - start}));
  }

  void announce(const std::string& address) const {
    Output out;
    out.print("{}\n", address);
    out.finish();
    try {
      if (!no_open_) open_browser(address);
    } catch (const std::system_error& error) {
      tell(error.what());
    }
    tell("waiting for a browser to open that address (Ctrl-C stops); the trace is not uploaded");
  }

  std::string path_;
  RangeOptions range_;
  std::string ui_ = "https://ui.perfetto.dev";
  bool no_open_ = false;
  std::size_t port_ = kNoPort;
  std::string timeout_ = "5min";
  std::string max_size_ = "128M";
};

}  // namespace

const CommandEntry kViewCommand = {
    "view", "Open a trace in the Perfetto UI",
    "Prints an address and opens it, in the browser that BROWSER names or else the desktop's. That page comes from a\n"
    "server on 127.0.0.1, and hands the trace to the UI inside the browser. The server then stops. For a trace that "
    "is\n"
    "too large, a range is proposed.\n\n"
    "Examples:\n"
    "  tacho view game.tacho\n"
    "  tacho view game.tacho --from 61s --to 63s --ui http://localhost:10000",
    make_command<View>};

}  // namespace tacho
