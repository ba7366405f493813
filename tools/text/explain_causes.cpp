// The sentences about one cause, from what happened to the end of its chain of waits.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/model/tolerances.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/values.hpp"
#include "tools/text/explain.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

constexpr std::size_t kFiguresShown = 3;
constexpr std::size_t kCallersInSentence = 3;

// A function or module with less of the samples is not called hot.
constexpr double kLeastHotShare = 0.05;

// By TimeKind.
constexpr std::array<std::string_view, kTimeKindNames.size()> kStates = {"running",
                                                                         "waiting for a CPU",
                                                                         "blocked",
                                                                         "waiting for a lock",
                                                                         "suspended",
                                                                         "throttled",
                                                                         "in Tacho's own work",
                                                                         "in an unknown state",
                                                                         "off the CPU",
                                                                         "on the GPU",
                                                                         "idle"};

std::string_view state_of(const Activity& activity) { return kStates.at(static_cast<std::size_t>(activity.kind)); }
std::string in_quotes(std::string_view name) { return fmt::format("\"{}\"", label(name)); }
std::string show_time_of(Nanos time, bool estimated) { return (estimated ? "about " : "") + show_duration(time); }

std::string show_actor(const Actor& actor) {
  const TimelineLane& lane = *actor.lane;
  if (lane.is_track) return "the track " + in_quotes(lane.name);
  const std::string thread = lane.name.empty() ? fmt::format("thread {}", lane.tid)
                                               : fmt::format("thread {} ({})", in_quotes(lane.name), lane.tid);
  return actor.fiber ? fmt::format("fiber {} on {}", hex(*actor.fiber), thread) : thread;
}

std::string show_figure(std::string_view name, double value) {
  const bool fits = value >= 0 && value < 1e18;
  if (fits && (name == "cpu-time" || name == "task-clock")) return show_duration(static_cast<Nanos>(value));
  return fits && value == std::floor(value) ? show_count(static_cast<std::uint64_t>(value))
                                            : fmt::format("{:.6g}", value);
}

std::string show_with_typical(const ComparedFigure& figure) {
  const std::string value = fmt::format("{} {}", label(figure.name), show_figure(figure.name, figure.value));
  return figure.typical ? fmt::format("{} (typically {})", value, show_figure(figure.name, *figure.typical)) : value;
}

template <class Items, class Show>
std::string list(const Items& items, Show show) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + show(item);
  return text;
}

class CauseSentences {
 public:
  CauseSentences(const Trace& trace, const Explanation& slow, const Cause& cause)
      : trace_(trace), slow_(slow), cause_(cause) {}

  std::vector<std::string> write() {
    const Activity& activity = cause_.activity;
    lines_ = {what_happened() + "."};
    if (activity.kind == TimeKind::gpu && cause_.root_is_inferred)
      lines_.emplace_back("The frame was in an idle scope, and seems to have waited there for that work (inferred).");
    add_stalls("It", activity);
    add_findings(activity, cause_.findings);
    if (repeats_root()) {
      lines_.push_back(fmt::format("It has the same root{}.", cause_.root_is_inferred ? " (inferred)" : ""));
      return std::move(lines_);
    }
    if (!cause_.chain.empty() && cause_.chain.front().job == nullptr && activity.stalls.empty() &&
        activity.intervals > 1 && cause_.chain.front().waited < activity.time - activity.time / 5) {
      lines_.push_back(fmt::format("In the longest of its {} waits:", show_count(activity.intervals)));
    }
    for (const Link& link : cause_.chain) {
      lines_.push_back(show_link(link));
      if (link.relation != Link::Relation::cpu && !link.meanwhile.empty()) lines_.push_back(show_meanwhile(link));
      for (const Activity& other : link.meanwhile) add_stalls("That thread", other);
    }
    if (cause_.deadlock) lines_.emplace_back("That closes a circle of locks: a deadlock.");
    if (cause_.other_root) {
      const Activity& root = *cause_.other_root;
      const bool is_on_thread = root.longest.actor.lane != nullptr && !root.longest.actor.lane->is_track;
      lines_.push_back(fmt::format("The root{} is {}{}.", cause_.root_is_inferred ? ", as inferred," : "", show_root(),
                                   is_on_thread ? ", on " + show_actor(root.longest.actor) : ""));
      add_findings(root, cause_.root_findings);
    }
    return std::move(lines_);
  }

  [[nodiscard]] std::string show_root() const {
    const Activity& root = cause_.root();
    const bool is_subjects = !cause_.other_root || root.kind == TimeKind::suspended;
    const std::string state = !root.stalls.empty()       ? "blocked in " + show_wait(root.stalls.front().longest)
                              : cause_.root_code.empty() ? std::string(state_of(root))
                                                         : "running in " + label(cause_.root_code);
    if (cause_.inner_scopes > 0 && !cause_.other_root)
      return fmt::format("many scopes in {}, {}", quoted(root.scope.value_or(slow_.subject->name)), state);
    return root.scope    ? fmt::format("{} {}", quoted(*root.scope), state)
           : is_subjects ? fmt::format("{} {}", quoted(slow_.subject->name), state)
                         : "code outside any scope, " + state;
  }

 private:
  // Whether its waits lead to the same root as those of the cause before it.
  [[nodiscard]] bool repeats_root() const {
    if (&cause_ == slow_.causes.data() || !cause_.other_root) return false;
    const std::optional<Activity>& before = (&cause_ - 1)->other_root;
    const Activity& root = cause_.root();
    return before && before->scope == root.scope && before->kind == root.kind &&
           before->longest.actor.lane == root.longest.actor.lane;
  }

  [[nodiscard]] std::string quoted(NameId name) const { return in_quotes(trace_.label(name)); }
  [[nodiscard]] std::string in_scope(std::optional<NameId> scope) const {
    return scope ? "in " + quoted(*scope) : "outside any scope";
  }

  [[nodiscard]] std::string what_happened() const {
    const Activity& activity = cause_.activity;
    const std::string subject = quoted(activity.scope.value_or(slow_.subject->name));
    const std::string who =
        activity.scope || activity.kind == TimeKind::suspended ? subject : subject + ", outside any scope,";
    const std::string time = show_time_of(activity.time, activity.estimated);
    const std::string against = !cause_.typical        ? ""
                                : *cause_.typical == 0 ? " (typically not at all)"
                                                       : fmt::format(" (typically {})", show_duration(cause_.typical));
    if (cause_.inner_scopes > 0) {
      return fmt::format("{} in {} each took a little longer: together they were {} for {}{}",
                         show_count(cause_.inner_scopes, "scope"), subject, state_of(activity), time, against);
    }
    if (cause_.more_often && cause_.calls) {
      return fmt::format("{} ran more often: {} calls (typically {}), {} for {}{}", who,
                         show_figure("", cause_.calls->value), show_figure("", cause_.calls->typical.value_or(0)),
                         state_of(activity), time, against);
    }
    switch (activity.kind) {
      case TimeKind::running:
        if (cause_.other_root) return fmt::format("{} was spinning for {}{}", who, time, against);
        return cause_.typical.value_or(0) > 0 ? fmt::format("{} ran longer: {} on a CPU{}", who, time, against)
                                              : fmt::format("{} ran for {}{}", who, time, against);
      case TimeKind::preempted:
        return fmt::format("{} {}: it waited {} for a CPU{}{}", who,
                           cause_.other_root ? "gave way to other threads" : "was preempted", time,
                           2 * activity.after_waking > activity.time ? " after waking" : "", against);
      case TimeKind::off_cpu:
        return fmt::format("{} was off the CPU, either blocked or preempted, for {}{}", who, time, against);
      case TimeKind::lock:
        return fmt::format("{} waited {} for {}{}", who, time,
                           activity.several_locks             ? "locks"
                           : activity.longest.lock != nullptr ? "the lock " + quoted(activity.longest.lock->lock)
                                                              : "a lock",
                           against);
      case TimeKind::suspended:
        return fmt::format("{} {} for {}{}", who,
                           activity.longest.actor.fiber && activity.scope ? "was parked with its fiber"
                           : activity.longest.only_ended_by               ? "was on no thread"
                                                                          : "was queued, on no thread,",
                           time, against);
      case TimeKind::gpu:
        return fmt::format("{} ran for {} on {}{}", who, time, show_actor(activity.longest.actor), against);
      case TimeKind::throttled:
        return fmt::format("{} was throttled by its cgroup's CPU quota for {}", who, time);
      case TimeKind::tracer:
        return fmt::format("Tacho itself took {} in {}{}", time, who, against);
      case TimeKind::unknown:
        return fmt::format("{} took {}{}{}", who, time, against,
                           activity.stalls.empty() ? ", and how is not known" : "");
      default:
        return fmt::format("{} was {} for {}{}", who, state_of(activity), time, against);
    }
  }

  void add_stalls(std::string_view who, const Activity& activity) {
    for (const StallGroup& stall : activity.stalls) {
      const std::string callers = show_callers(stall.longest, kCallersInSentence);
      lines_.push_back(fmt::format("{} was blocked in {} for {}{}{}.", who, show_wait(stall.longest),
                                   show_time_of(stall.time, !stall.longest.exact),
                                   stall.count > 1 ? fmt::format(" in {} waits", show_count(stall.count)) : "",
                                   callers.empty() ? "" : ", called from " + callers));
    }
  }

  [[nodiscard]] std::string show_meanwhile(const Link& link) const {
    const std::string_view who = !link.actor ? "span" : link.actor->lane->is_track ? "track" : "thread";
    return fmt::format("Meanwhile that {} was {}.", who, list(link.meanwhile, [&](const Activity& activity) {
                         const std::string state =
                             activity.longest.lock != nullptr
                                 ? "waiting for the lock " + quoted(activity.longest.lock->lock)
                                 : std::string(activity.kind == TimeKind::gpu ? "busy" : state_of(activity));
                         return fmt::format("{} {} for {}", state, in_scope(activity.scope),
                                            show_time_of(activity.time, activity.estimated));
                       }));
  }

  [[nodiscard]] std::string show_cpu(const Link& link) const {
    std::string takers = list(link.meanwhile, [&](const Activity& activity) {
      const Actor& actor = activity.longest.actor;
      const std::string who = activity.threads > 1
                                  ? fmt::format("{} threads {}", activity.threads, in_quotes(actor.lane->name))
                                  : show_actor(actor);
      return fmt::format("{} {} for {}", who, in_scope(activity.scope), show_time_of(activity.time, link.estimated));
    });
    Nanos unnamed = link.in_trace;
    for (const Activity& activity : link.meanwhile) unnamed -= activity.time;
    const auto add = [&](std::string_view who, Nanos time) {
      if (time > link.waited / 10)
        takers += fmt::format("{}{} for {}", takers.empty() ? "" : ", ", who, show_time_of(time, link.estimated));
    };
    add(takers.empty() ? "threads of this program" : "more of its threads", unnamed);
    add(link.name.empty() ? "something outside this program" : "other tasks, such as " + in_quotes(link.name) + ",",
        link.waited - link.in_trace);
    return fmt::format("CPU {} was taken by {}.", link.cpu.value_or(0), takers);
  }

  [[nodiscard]] std::string show_job(const Link& link, const Job& job) const {
    const std::string queued =
        job.submitted ? fmt::format("was queued for {} and ", show_duration(job.begin - *job.submitted)) : "";
    return fmt::format("It was waiting for the job {}(flow {} {}) on {}, which {}took {}.",
                       job.scope ? quoted(*job.scope) + " " : "", in_quotes(link.name), hex(job.id),
                       show_actor(job.actor), queued, show_duration(job.end - job.begin));
  }

  [[nodiscard]] std::string show_link(const Link& link) const {
    using enum Link::Relation;
    if (link.relation == cpu) return show_cpu(link);
    if (link.job != nullptr) return show_job(link, *link.job);
    if (link.span != nullptr)
      return fmt::format("It was waiting for the span {} {} of pid {}.", in_quotes(link.name), hex(link.span->id),
                         link.span->began_on->recording->pid);
    if (!link.actor && link.tid == 0) {
      return link.relation == lock_holder
                 ? fmt::format("The trace does not show who held {}.", in_quotes(link.name))
                 : fmt::format("It was woken by {}.", link.name == "interrupt" ? "an interrupt" : in_quotes(link.name));
    }
    const std::string actor = link.actor ? show_actor(*link.actor) : fmt::format("thread {}", link.tid);
    switch (link.relation) {
      case lock_holder:
        return fmt::format(
            "{} was held{} by {} for {} of the wait{}.", link.is_plain_mutex ? "The mutex" : in_quotes(link.name),
            link.scope ? " " + in_scope(link.scope) : "", actor, show_time_of(link.waited, link.estimated),
            link.others > 1 ? fmt::format(", the longest of {} holds", show_count(link.others)) : "");
      case joined:
        return fmt::format("It was waiting for {} to end.", actor);
      case finisher:
        return fmt::format("It was ended by {}.", actor);
      case waker:
        return fmt::format("It was woken by {}.", actor);
      case awaited:
        return fmt::format("It seems to have waited for {}: it went on just as unusual work ended there (inferred).",
                           actor);
      default:
        return fmt::format("It was taken up by {}{}.", actor,
                           link.others > 0 ? fmt::format(", behind {}", show_count(link.others, "other")) : "");
    }
  }

  template <class Show>
  void add_amounts(std::string_view title, ActivityFindings::Amounts amounts, double least, Show show) {
    std::erase_if(amounts, [least](const auto& any) { return any.second < least; });
    amounts.resize(std::min(amounts.size(), kFiguresShown));
    if (amounts.empty()) return;
    lines_.push_back(fmt::format(
        "{}: {}.", title, list(amounts, [&](const auto& any) { return label(any.first) + " " + show(any.second); })));
  }

  // Where the scope is in the source, and the arguments of it and of the scopes around it.
  void add_place(const Activity& activity, const ActivityFindings& findings) {
    const ScopeCall* call = activity.call();
    const auto has_same_scope = [&](const Cause& any) { return any.root().scope == activity.scope; };
    const auto first = std::ranges::find_if(slow_.causes, has_same_scope);
    if (call == nullptr || cause_.inner_scopes > 0 || (first != slow_.causes.end() && &*first != &cause_)) return;
    std::string text =
        call->site->file.empty() ? "" : fmt::format(" is at {}:{}", label(call->site->file), call->site->line);
    if (const std::string own = show_arguments(call->arguments.view()); !own.empty())
      text += fmt::format("{} had {}", text.empty() ? "" : ", and", own);
    for (const auto& [name, arguments] : findings.unusual_arguments)
      text += fmt::format("{} inside {} ({})", text.empty() ? " was" : ",", quoted(name), show_arguments(arguments));
    if (!text.empty()) lines_.push_back(quoted(call->name) + text + ".");
    if (const Submission* submission = call->submission) {
      lines_.push_back(fmt::format("It was submitted by {} {}, {} before it began.", show_actor({submission->lane}),
                                   in_scope(submission->scope),
                                   show_duration(std::max<Nanos>(call->begin - submission->time, 0))));
    }
  }

  void add_findings(const Activity& activity, const ActivityFindings& findings) {
    if (&activity == &cause_.root()) add_place(activity, findings);
    if (!findings.counters.empty())
      lines_.push_back(fmt::format("Counters: {}.", list(findings.counters, show_with_typical)));
    const auto samples = static_cast<double>(findings.samples);
    const auto as_share = [&](double count) { return fmt::format("({:.0f}%)", 100 * count / samples); };
    const std::string of_samples = fmt::format(", of {}", show_count(findings.samples, "sample"));
    const bool has_enough = findings.samples >= tolerance::kFewestSamples;
    const double least = has_enough ? std::max(kLeastHotShare * samples, 2.0) : samples + 1;
    add_amounts("Hot functions" + of_samples, findings.functions, least, as_share);
    add_amounts("Hot modules" + of_samples, findings.modules, least, as_share);
    if (!findings.common_callers.empty())
      lines_.push_back(fmt::format("{} inside {}.",
                                   has_enough     ? "Most samples are"
                                   : samples == 1 ? "Its only sample is"
                                                  : fmt::format("Its {} samples are", samples),
                                   printable(fmt::format("{}", fmt::join(findings.common_callers, " < ")))));
    if (activity.in_io > cause_.excess / 10)
      lines_.push_back(fmt::format("It waited {} for I/O.", show_time_of(activity.in_io, activity.estimated)));
    if (!findings.blocked_in.empty()) lines_.push_back(fmt::format("Blocked in: {}.", label(findings.blocked_in)));
    const auto as_count = [](double count) { return show_figure("", count); };
    add_amounts("System calls", findings.system_calls, 1, [](double time) { return show_figure("cpu-time", time); });
    add_amounts("Kernel events", findings.tracepoints, 1, as_count);
    add_amounts("Samples", findings.other_samples, 1, as_count);
  }

  const Trace& trace_;
  const Explanation& slow_;
  const Cause& cause_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> cause_sentences(const Explanations& all, const Explanation& slow, const Cause& cause) {
  return CauseSentences(*all.trace, slow, cause).write();
}

std::string show_root(const Explanations& all, const Explanation& slow, const Cause& cause) {
  return CauseSentences(*all.trace, slow, cause).show_root();
}

std::vector<std::string> closing_sentences(const Explanations& all, const Explanation& slow) {
  std::vector<std::string> lines;
  if (!slow.levels.empty()) lines.push_back(fmt::format("At the same time: {}.", list(slow.levels, show_with_typical)));
  for (const ProgramEvent* instant : slow.instants) {
    const std::string arguments = show_arguments(instant->arguments.view());
    lines.push_back(fmt::format("{} into it: {}{}{}.", show_duration(instant->time - slow.subject->begin),
                                in_quotes(all.trace->label(instant->name)), arguments.empty() ? "" : " ", arguments));
  }
  if (slow.typical && slow.excess > 0 && slow.unexplained() > slow.excess / 20)
    lines.push_back(fmt::format("{} of the excess of {} is not explained.", show_duration(slow.unexplained()),
                                show_duration(slow.excess)));
  return lines;
}

}  // namespace tacho
