#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/pcm/pcm_collector.hpp"
#include "platform/clock.hpp"
#include "platform/process.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

constexpr Nanos kPollInterval = 25 * kMillisecond;
// A short recording waits until a tool has run for this long, so that its error message is not missed.
constexpr Nanos kTimeToReportError = 300 * kMillisecond;
// An old tool prints its last rows as it ends.
constexpr Nanos kTimeToFlush = 100 * kMillisecond;

// Each CPU's time stamp counter, its actual and its nominal busy cycles, and each package's count of system management
// interrupts: they show frequency changes and firmware pauses. Reading them occupies no PMU counter.
constexpr std::string_view kDefaultRawEvents =
    "thread_msr/config=0x10,config1=1,name=TSC/ thread_msr/config=0xe8,config1=1,name=APERF/ "
    "thread_msr/config=0xe7,config1=1,name=MPERF/ package_msr/config=0x34,config1=1,name=SMI/ ";

struct ErrorRank {
  char pattern[32];
  int rank;
};

// The first pattern that fits gives a line its rank, and other lines have rank 1. The line with the highest rank is
// shown, because PCM follows the real cause with a vaguer error, and then with messages about cleaning up.
constexpr ErrorRank kErrorRanks[] = {
    {"", -1},
    {"*cleaning up*", -1},
    {"*zeroed*", -1},
    {"*freeing up*", -1},
    {"*unknown command-line*", 5},
    {"warning*", 1},
    {"*unsupported*", 4},
    {"*(unknown error)*", 2},
    {"*denied*", 3},
    {"error*", 3},
    {"*error:*", 3},
    {"*error*", 2},
    {"*can*not *", 2},
    {"*failed*", 2},
    {"*not available*", 2},
};

std::string_view program_of(PcmTool tool) {
  if (tool == PcmTool::memory) return "pcm-memory";
  return tool == PcmTool::system ? "pcm" : "pcm-raw";
}

}  // namespace

void PcmCollector::ErrorSummary::feed(std::string_view text) {
  for (const char letter : text) {
    if (letter != '\n') {
      partial_.append(static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? ' ' : letter);
      continue;
    }
    const std::string_view line = trim(partial_);
    const ErrorRank* found =
        std::ranges::find_if(kErrorRanks, [&](const ErrorRank& one) { return matches(one.pattern, line); });
    if (const int rank = found == std::end(kErrorRanks) ? 1 : found->rank; rank >= rank_) {
      rank_ = rank;
      best_.assign(line);
    }
    partial_.assign();
  }
}

PcmCollector::PcmCollector(CollectorContext& context)
    : sink_(context.sink), findings_(context.findings), selection_(context.selection.pcm) {
  for (const PcmTool tool : kPcmTools) {
    if (selection_.interval(tool) == 0) continue;
    Run& run = runs_[static_cast<std::size_t>(tool)];
    run.tool = tool;
    run.program = find_program(program_of(tool));
    if (const Message conflict = conflict_of(tool, context.selection.uses_core_counters()); !conflict.empty()) {
      report(run, " would reprogram ", conflict);
    } else if (run.program.empty()) {
      report(run, " is not installed: it is not on PATH or in an sbin folder (Debian's package is pcm)");
    } else {
      launch(run);
    }
  }
}

std::string_view PcmCollector::raw_events() const {
  return selection_.raw_events.empty() ? kDefaultRawEvents : selection_.raw_events.view();
}

Message PcmCollector::conflict_of(PcmTool tool, bool core_is_taken) const {
  const auto raw_takes = [&](PcmEventKind kind) { return tool == PcmTool::raw && has_pcm_event(raw_events(), kind); };
  if (core_is_taken && (tool == PcmTool::system || raw_takes(PcmEventKind::core))) {
    return Message::of("the core counters that the count: and sample: items use");
  }
  for (const PcmTool other : {PcmTool::memory, PcmTool::system}) {
    if (runs_[static_cast<std::size_t>(other)].state != Run::State::finished &&
        (raw_takes(PcmEventKind::uncore) || (other == PcmTool::system && raw_takes(PcmEventKind::core)))) {
      return Message::of("counters that pcm:", name_of(other), " uses");
    }
  }
  return {};
}

// Reports the tool's source, replacing any earlier report. Without a reason, the tool is being recorded.
template <class... Parts>
void PcmCollector::report(const Run& run, const Parts&... reason) {
  findings_.source(Message::of("pcm:", name_of(run.tool)),
                   sizeof...(reason) == 0 ? Message() : Message::of(program_of(run.tool), reason...));
}

void PcmCollector::launch(Run& run) {
  // The counters are global, and a second copy of a tool would reset them. So lock the tool; the supervisor keeps this.
  const File lock = File::open(run.program.c_str(), File::Access::read);
  if (lock && syscall(SYS_flock, lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::exchange(run.state, Run::State::queued) != Run::State::queued) {
      report(run, " is already running for another traced process, whose trace has the machine's counters");
    }
    return;
  }
  run.state = Run::State::finished;
  if (!lock) return report(run, " cannot be opened: ", Errno{errno});

  const Nanos millis = selection_.interval(run.tool) / kMillisecond;
  auto arguments = FixedText<8192>::of(millis / 1000, '.', millis / 100 % 10, millis / 10 % 10, millis % 10, ' ');
  if (run.tool != PcmTool::raw) arguments.append("-csv -nc ");
  if (run.flushes) arguments.append("-f ");
  for (std::string_view events = run.tool == PcmTool::raw ? raw_events() : ""; !events.empty();) {
    arguments.append("-e ", take_until(events, " "), ' ');
  }
  // Two tools can share the memory controllers only through perf.
  const bool both = selection_.interval(PcmTool::memory) != 0 && selection_.interval(PcmTool::system) != 0;
  const Message defaults =
      Message::of(run.keeps_watchdog ? "PCM_KEEP_NMI_WATCHDOG=1 " : "", both ? "PCM_USE_UNCORE_PERF=1 " : "");

  run.started = monotonic_now();
  run.errors = {};
  run.csv = Mapped<PcmCsv>::make(sink_, run.tool, raw_events(), run.started);
  const Message failure = run.csv ? run.helper.start({run.program, arguments, environment_, "TZ=UTC0 ", defaults, lock})
                                  : Message::of(Errno{ENOMEM});
  if (!failure.empty()) return report(run, " cannot be started: ", failure);
  run.state = Run::State::running;
  report(run, " has given no reading yet");
}

// Reads each pipe only once, which can empty it, so that a tool that floods its output cannot hold up the writer.
void PcmCollector::read(Run& run) {
  const bool had_rows = run.csv->rows() > 0;
  const std::string_view text = run.helper.read_output(buffer_);
  run.csv->feed(text, {monotonic_now(), wall_now()});
  run.errors.feed(run.helper.read_errors(buffer_));
  if (had_rows || run.csv->rows() == 0) return;
  run.errors.forget_rank();
  report(run);
}

void PcmCollector::poll_tool(Run& run) {
  if (run.state == Run::State::queued) return launch(run);
  if (run.state != Run::State::running) return;
  const std::optional<HelperProgram::Ending> ending = run.helper.ending();
  read(run);
  if (!ending) return;

  // The last row of a tool that died may stop in the middle of a number.
  if (ending->status == 0) run.csv->feed("\n", {monotonic_now(), wall_now()});
  run.errors.feed("\n");
  run.helper.stop();
  run.state = Run::State::finished;
  // Before 2022, pcm and pcm-memory could not be told to flush each row.
  if (run.csv->rows() == 0 && matches("*unknown command-line*", run.errors.line()) &&
      std::exchange(run.flushes, false)) {
    return launch(run);
  }
  // Where PCM programs the counters without perf, as on every hybrid CPU, it cannot share them with the watchdog.
  if (run.csv->rows() == 0 && matches("*unsupported mode. nmi watchdog*", run.errors.line()) &&
      environment_variable("PCM_KEEP_NMI_WATCHDOG") == nullptr && std::exchange(run.keeps_watchdog, false)) {
    findings_.add("note", Message::of(program_of(run.tool),
                                      " turns off the NMI watchdog while it runs, as it must on this CPU."));
    return launch(run);
  }
  explain(run, *ending);
  note_omissions(run);
}

void PcmCollector::explain(Run& run, const HelperProgram::Ending& ending) {
  const std::uint64_t rows = run.csv->rows();
  Message how = Message::of(" ended");
  if (ending.signal != 0) {
    how.assign(" was killed by signal ", ending.signal);
  } else if (ending.status) {
    how.append(" with status ", *ending.status);
  }
  if (rows > 0) how.append(" after ", rows, rows == 1 ? " reading" : " readings");
  if (rows > 0 && ending.status == 0) {
    report(run);
    return findings_.add("note", Message::of(program_of(run.tool), how, ", before the recording did."));
  }
  if (rows == 0) how.append(run.csv->bad_rows() > 0 ? " and no row that fits its CSV headings" : " and no reading");
  const bool quoted = !run.errors.line().empty() && (ending.signal == 0 || run.errors.is_serious());
  report(run, how, quoted ? ": " : "", quoted ? run.errors.line() : "");
}

void PcmCollector::note_omissions(const Run& run) {
  if (run.csv->rows() > 0 && run.csv->bad_rows() > 0) {
    findings_.add("note", Message::of(run.csv->bad_rows(), " of ", program_of(run.tool),
                                      "'s rows did not fit its headings, and are left out."));
  }
  if (run.csv->has_too_many_tracks()) {
    findings_.add("note", Message::of(program_of(run.tool), "'s counters past the limit of ", PcmCsv::kMaxTracks,
                                      " are left out."));
  }
}

Nanos PcmCollector::collect(bool force) {
  const Nanos now = monotonic_now();
  if (now < next_ && !force) return next_;
  for (Run& run : runs_) poll_tool(run);
  const bool any = std::ranges::any_of(runs_, [](const Run& run) { return run.state != Run::State::finished; });
  return next_ = now + (any ? kPollInterval : kSecond);
}

void PcmCollector::collect_last() {
  const auto is_running = [](const Run& run) { return run.state == Run::State::running; };
  for (Run& run : runs_) {
    while (is_running(run)) {
      poll_tool(run);
      if (!is_running(run) || run.csv->rows() > 0 || monotonic_now() > run.started + kTimeToReportError) break;
      sleep_for(2 * kMillisecond);
    }
  }
  const Nanos asked = monotonic_now();
  for (Run& run : runs_) {
    if (is_running(run)) run.helper.ask_to_end();
  }
  for (Run& run : runs_) {
    if (!is_running(run)) continue;
    for (bool last = false; !last; read(run)) {
      last = run.helper.ending() || monotonic_now() > asked + kTimeToFlush;
      if (!last) sleep_for(kMillisecond);
    }
    if (run.csv->rows() == 0) {
      report(run, run.csv->bad_rows() > 0 ? " gave no row that fits its CSV headings" : " gave no reading", " in the ",
             (asked - run.started) / kMillisecond, " ms for which it ran", run.errors.is_serious() ? ": " : "",
             run.errors.is_serious() ? run.errors.line() : "");
    }
    note_omissions(run);
  }
}

void PcmCollector::stop() {
  for (Run& run : runs_) {
    if (run.state == Run::State::running) run.helper.ask_to_end();
  }
  for (Run& run : runs_) {
    if (std::exchange(run.state, Run::State::finished) == Run::State::running) run.helper.stop();
  }
}

}  // namespace tacho
