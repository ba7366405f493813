#include "analysis/explain/unknowns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tacho {
namespace {

bool ends_unexplained(const Cause& cause, TimeKind kind) { return cause.root().kind == kind; }

bool lost_cpu_to_strangers(const Explanation& /*slow*/, const Cause& cause) {
  return std::ranges::any_of(cause.chain, [](const Link& link) {
    return link.relation == Link::Relation::cpu && 2 * link.in_trace < link.waited;
  });
}

bool lost_cpu_to_the_nameless(const Explanation& slow, const Cause& cause) {
  return lost_cpu_to_strangers(slow, cause) && cause.chain.back().name.empty();
}

bool slept_for_no_reason(const Explanation& /*slow*/, const Cause& cause) {
  return ends_unexplained(cause, TimeKind::blocked) && cause.root().stalls.empty();
}

bool ran_longer(const Explanation& /*slow*/, const Cause& cause) {
  return !cause.more_often && ends_unexplained(cause, TimeKind::running);
}

bool is_undivided(const Explanation& /*slow*/, const Cause& cause) { return cause.activity.kind == TimeKind::unknown; }

struct MissingSource {
  bool (*applies)(const Explanation&, const Cause&);
  std::string_view source;  // a prefix of the name of the one that would fill it, if any does
  std::string_view sentence;
  std::optional<std::string_view> on_windows = {};  // where that differs; empty if it does not apply
  std::string_view other_source = {};
};

constexpr std::array<MissingSource, 13> kMissingSources = {{
    {is_undivided, "THREAD_TIMES",
     "For that time, running, waiting for a CPU and sleeping look alike. THREAD_TIMES tells them apart. It needs no "
     "permission, and is on unless TACHO_COLLECT removes it."},
    {[](const Explanation& slow, const Cause& cause) { return slow.subject->open && is_undivided(slow, cause); },
     "CSWITCH",
     "A thread's time is divided at its next event, and this one made no more. Context switches need none: `tacho "
     "doctor` says how to allow them."},
    {[](const Explanation& /*slow*/, const Cause& cause) { return ends_unexplained(cause, TimeKind::off_cpu); },
     "CSWITCH",
     "This trace does not tell being blocked from waiting for a CPU. Context switches do: `tacho doctor` says how to "
     "allow them."},
    {[](const Explanation& /*slow*/, const Cause& cause) { return cause.activity.kind == TimeKind::preempted; },
     "CSWITCH",
     "Whether this program's own threads took the CPU is not recorded. Context switches show it: `tacho doctor` says "
     "how to allow them."},
    {[](const Explanation& slow, const Cause& /*cause*/) { return slow.subject->is_on_track(); }, "",
     "A span with given times has nothing inside it. Name a frame or scope of the thread that made the work."},
    {ran_longer, "PROFILE", "Which functions ran is not recorded: TACHO_COLLECT=PROFILE samples them."},
    {ran_longer, "THREAD_TIMES", "Whether page faults slowed it is not recorded: THREAD_TIMES counts them.", "",
     "count:page-faults"},
    {ran_longer, "count:cache-misses",
     "Whether cache misses slowed it is not recorded: TACHO_COLLECT=count:cache-misses counts them.", ""},
    {slept_for_no_reason, "DISPATCHER",
     "What a blocked thread was waiting for is not recorded. tacho::TracedLock and TRACE_FLOW_BEGIN name locks and "
     "jobs; as root, TACHO_COLLECT=DISPATCHER+SYSCALL+stack:CSWITCH gives the waker, I/O and the call.",
     "What a blocked thread was waiting for is not recorded. tacho::TracedLock and TRACE_FLOW_BEGIN name locks and "
     "jobs; TACHO_COLLECT=DISPATCHER+stack:CSWITCH gives the waker and the call."},
    {lost_cpu_to_the_nameless, "DISPATCHER",
     "Which other process took the CPU is not recorded: as root, TACHO_COLLECT=DISPATCHER names it.", ""},
    {lost_cpu_to_strangers, "cgroup_throttled",
     "A cgroup's CPU quota would look the same, and its throttling is not recorded: `tacho doctor` says whether it can "
     "be.",
     ""},
    {[](const Explanation& slow, const Cause& cause) {
       return slow.subject->kind() == OccurrenceKind::span && cause.activity.kind == TimeKind::suspended &&
              (cause.chain.empty() || cause.chain.front().relation == Link::Relation::finisher);
     },
     "",
     "No thread is known to have worked for the span in that time. Mark the work that is done for it with "
     "TRACE_ASYNC_SCOPE."},
    {[](const Explanation& /*slow*/, const Cause& cause) { return cause.activity.kind == TimeKind::tracer; }, "",
     "Tacho's own time comes from a full buffer or TACHO_WRITER=none: raise TACHO_BUFFER, or set TACHO_OVERFLOW=drop."},
}};

bool has_source(const RecordingRange& recordings, std::string_view prefix) {
  return !prefix.empty() && std::any_of(recordings.begin(), recordings.end(), [&](const Recording& recording) {
    return std::ranges::any_of(
        recording.sources, [&](const Source& source) { return source.available && source.name.starts_with(prefix); });
  });
}

}  // namespace

std::vector<std::string> unknowns_of(const Explanations& all) {
  const Trace& trace = *all.trace;
  const std::vector<Explanation> slowest(all.examined.begin(),
                                         all.examined.begin() + static_cast<std::ptrdiff_t>(all.shown));
  const bool windows = trace.recordings().front().system == "windows";
  std::vector<std::string> sentences;
  for (const MissingSource& missing : kMissingSources) {
    const auto applies = [&](const Explanation& slow) {
      const RecordingRange group = trace.recordings_of(slow.subject->group());
      return (&slow == slowest.data() || slow.is_hitch) && !slow.causes.empty() &&
             missing.applies(slow, slow.causes.front()) && !has_source(group, missing.source) &&
             !has_source(group, missing.other_source);
    };
    const std::string_view sentence = windows ? missing.on_windows.value_or(missing.sentence) : missing.sentence;
    if (!sentence.empty() && std::ranges::any_of(slowest, applies)) sentences.emplace_back(sentence);
  }
  if (all.options.by && all.occurrences > 0 && !all.has_values)
    sentences.push_back(fmt::format("--by: none of them has an argument '{}'.", *all.options.by));
  if (all.has_further_values) {
    sentences.push_back(
        fmt::format("--by keeps the first {} values apart, and the rest together. --where can choose among them.",
                    OccurrenceCollector::kMostSeries));
  }
  if (all.tails_left_out > 0)
    sentences.push_back(
        fmt::format("Tails with less excess are left out ({}). NAME or --where can choose them.", all.tails_left_out));
  const auto is_partial = [](const auto& entry) { return entry.second.timeline && entry.second.timeline->is_partial; };
  if (std::ranges::any_of(all.groups, is_partial))
    sentences.emplace_back("Too much happened in that time to keep it all, so a cause may lack some details.");
  return sentences;
}

}  // namespace tacho
