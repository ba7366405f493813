#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/summary/largest.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/values.hpp"
#include "tools/text/explain.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

constexpr std::size_t kCausesShown = 3;
constexpr std::size_t kFiguresShown = 3;
constexpr std::size_t kCallersShown = 3;

// By TimeKind.
constexpr std::array<std::string_view, kTimeKindNames.size()> kStates = {"running",
                                                                         "waiting for a CPU",
                                                                         "blocked",
                                                                         "waiting for a lock",
                                                                         "suspended",
                                                                         "throttled",
                                                                         "in Tacho's own work",
                                                                         "in an unknown state",
                                                                         "off the CPU"};
constexpr std::array<std::string_view, 3> kSubjects = {"Frame", "Span", "Scope"};

std::string in_quotes(std::string_view name) { return fmt::format("\"{}\"", label(name)); }

std::string in_scope(const std::optional<std::string>& scope) {
  return scope ? "in " + in_quotes(*scope) : "outside any scope";
}

std::string show_actor(const Actor& actor) {
  const std::string thread = actor.thread_name.empty()
                                 ? fmt::format("thread {}", actor.tid)
                                 : fmt::format("thread {} ({})", in_quotes(actor.thread_name), actor.tid);
  return actor.fiber ? fmt::format("fiber {} on {}", hex(*actor.fiber), thread) : thread;
}

std::string show_figure(std::string_view name, double value) {
  const bool fits = value >= 0 && value < 1e18;
  if (fits && (name == "cpu-time" || name == "task-clock")) return show_duration(static_cast<Nanos>(value));
  return fits && value == std::floor(value) ? show_count(static_cast<std::uint64_t>(value))
                                            : fmt::format("{:.6g}", value);
}

std::string show_comparison(const Comparison& figure) {
  const std::string value = fmt::format("{} {}", label(figure.name), show_figure(figure.name, figure.value));
  return figure.typical ? fmt::format("{} (typically {})", value, show_figure(figure.name, *figure.typical)) : value;
}

template <class Items, class Show>
std::string list(const Items& items, Show show) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ", ") + show(item);
  return text;
}

std::string what_happened(const Explanation& slow, const Cause& cause) {
  const Cell& cell = cause.cell;
  const std::string who = cell.scope                         ? in_quotes(*cell.scope)
                          : cell.kind == TimeKind::suspended ? in_quotes(slow.name)
                                                             : in_quotes(slow.name) + ", outside any scope,";
  const std::string time = (cell.estimated ? "about " : "") + show_duration(cell.time);
  const std::string against = !cause.typical        ? ""
                              : *cause.typical == 0 ? " (typically not at all)"
                                                    : fmt::format(" (typically {})", show_duration(cause.typical));
  if (cause.inner_scopes > 0) {
    return fmt::format("{} in {} each took a little longer: together they were {} for {}{}",
                       show_count(cause.inner_scopes, "scope"), in_quotes(cell.scope.value_or(slow.name)),
                       kStates[static_cast<std::size_t>(cell.kind)], time, against);
  }
  if (cause.more_often && cause.calls) {
    return fmt::format("{} ran more often: {} calls (typically {}), {} for {}{}", who,
                       show_figure("", cause.calls->value), show_figure("", cause.calls->typical.value_or(0)),
                       kStates[static_cast<std::size_t>(cell.kind)], time, against);
  }
  const bool usual = cause.typical.value_or(0) > 0;
  switch (cell.kind) {
    case TimeKind::running:
      return usual ? fmt::format("{} ran longer: {} on a CPU{}", who, time, against)
                   : fmt::format("{} ran for {}{}", who, time, against);
    case TimeKind::preempted:
      return fmt::format("{} was preempted: it waited {} for a CPU{}{}", who, time,
                         2 * cell.after_waking > cell.time ? " after waking" : "", against);
    case TimeKind::blocked:
      return fmt::format("{} was blocked for {}{}", who, time, against);
    case TimeKind::off_cpu:
      return fmt::format("{} was off the CPU, either blocked or preempted, for {}{}", who, time, against);
    case TimeKind::lock:
      return fmt::format("{} waited {} for {}{}", who, time,
                         cell.several_locks  ? "locks"
                         : cell.longest.lock ? "the lock " + in_quotes(cell.longest.lock->lock)
                                             : "a lock",
                         against);
    case TimeKind::suspended:
      return fmt::format("{} {} for {}{}", who,
                         cell.longest.actor.fiber && cell.scope ? "was parked with its fiber"
                         : cell.longest.ended_by_other          ? "was on no thread"
                                                                : "was queued, on no thread,",
                         time, against);
    case TimeKind::throttled:
      return fmt::format("{} was throttled by its cgroup's CPU quota for {}", who, time);
    case TimeKind::tracer:
      return fmt::format("Tacho itself took {} in {}{}", time, who, against);
    default:
      return fmt::format("{} took {}{}{}", who, time, against, cell.stalls.empty() ? ", and how is not known" : "");
  }
}

void add_stalls(std::vector<std::string>& lines, std::string_view who, const Cell& cell) {
  for (const CellStall& stall : cell.stalls) {
    const std::string callers = show_callers(stall.longest, kCallersShown);
    lines.push_back(fmt::format("{} was blocked in {} for {}{}{}{}.", who, show_wait(stall.longest),
                                stall.longest.exact ? "" : "about ", show_duration(stall.time),
                                stall.count > 1 ? fmt::format(" in {} waits", show_count(stall.count)) : "",
                                callers.empty() ? "" : ", called from " + callers));
  }
}

std::string show_meanwhile(const Link& link) {
  return fmt::format("Meanwhile that thread was {}.", list(link.meanwhile, [](const Cell& cell) {
                       const std::string state = cell.longest.lock
                                                     ? "waiting for the lock " + in_quotes(cell.longest.lock->lock)
                                                     : std::string(kStates[static_cast<std::size_t>(cell.kind)]);
                       return fmt::format("{} {} for {}", state, in_scope(cell.scope), show_duration(cell.time));
                     }));
}

std::string show_cpu(const Link& link) {
  std::string takers = list(link.meanwhile, [](const Cell& cell) {
    const Actor& actor = cell.longest.actor;
    const std::string who =
        cell.threads > 1 ? fmt::format("{} threads {}", cell.threads, in_quotes(actor.thread_name)) : show_actor(actor);
    return fmt::format("{} {} for {}", who, in_scope(cell.scope), show_duration(cell.time));
  });
  Nanos unnamed = link.in_trace;
  for (const Cell& cell : link.meanwhile) unnamed -= cell.time;
  const auto add = [&](std::string_view who, Nanos time) {
    if (time > link.waited / 10)
      takers += fmt::format("{}{} for {}", takers.empty() ? "" : ", ", who, show_duration(time));
  };
  add(takers.empty() ? "threads of this program" : "more of its threads", unnamed);
  add(link.name.empty() ? "something outside this program" : "other tasks, such as " + in_quotes(link.name) + ",",
      link.waited - link.in_trace);
  return fmt::format("CPU {} was taken by {}.", link.cpu.value_or(0), takers);
}

std::string show_job(const Link& link, const Job& job) {
  const std::string queued =
      job.submitted ? fmt::format("was queued for {} and ", show_duration(job.begin - *job.submitted)) : "";
  return fmt::format("It was waiting for the job {}(flow {} {}) on {}, which {}took {}.",
                     job.scope ? in_quotes(*job.scope) + " " : "", in_quotes(link.name), hex(job.id),
                     show_actor(job.actor), queued, show_duration(job.end - job.begin));
}

std::string show_link(const Link& link) {
  using enum Link::Relation;
  if (link.relation == cpu) return show_cpu(link);
  if (link.job) return show_job(link, *link.job);
  if (!link.actor) {
    return link.relation == lock_holder
               ? fmt::format("The trace does not show who held {}.", in_quotes(link.name))
               : fmt::format("It was woken by {}.", link.name == "interrupt" ? "an interrupt" : in_quotes(link.name));
  }
  const std::string actor = show_actor(*link.actor);
  if (link.relation == lock_holder) {
    const std::string more = link.others > 1 ? fmt::format(", the longest of {} holds", show_count(link.others)) : "";
    return fmt::format("{} was held{} by {} for {} of the wait{}.",
                       link.is_plain_mutex ? "The mutex" : in_quotes(link.name),
                       link.scope ? " in " + in_quotes(*link.scope) : "", actor, show_duration(link.waited), more);
  }
  if (link.relation == joined) return fmt::format("It was waiting for {} to end.", actor);
  if (link.relation == finisher) return fmt::format("It was ended by {}.", actor);
  if (link.relation == waker) return fmt::format("It was woken by {}.", actor);
  const std::string queue = link.others > 0 ? fmt::format(", behind {}", show_count(link.others, "other")) : "";
  return fmt::format("It was taken up by {}{}.", actor, queue);
}

template <class Value, class Measure, class Show>
void add_figures(std::vector<std::string>& lines, std::string_view title, const ByName<Value>& figures, Measure measure,
                 Show show) {
  auto rows = largest(figures, kFiguresShown, measure);
  std::erase_if(rows, [&](const auto* row) { return measure(row->second) == 0; });
  if (rows.empty()) return;
  lines.push_back(
      fmt::format("{}: {}.", title, list(rows, [&](const auto* row) { return show(row->first, row->second); })));
}

void add_kernel(std::vector<std::string>& lines, const Cause& cause) {
  const KernelFigures& kernel = cause.kernel;
  const auto counted = [](const std::string& name, std::uint64_t count) {
    return fmt::format("{} {}", label(name), show_count(count));
  };
  const auto timed = [](const std::string& name, const TimedCount& sum) {
    return fmt::format("{} {}", label(name), show_duration(sum.time));
  };
  const auto if_large = [&](const TimedCount& sum) { return sum.time > cause.excess / 10 ? sum.time : 0; };
  const TimeKind kind = cause.cell.kind;
  if (cause.shows_code()) {
    add_figures(
        lines, "Hot functions", kernel.functions, [](const FunctionSamples& any) { return any.self; },
        [](const std::string& name, const FunctionSamples& any) {
          return fmt::format("{} ({})", label(name), show_count(any.self, "sample"));
        });
  }
  if (kind == TimeKind::blocked) {
    if (const auto io = kernel.blocked_on.find("io"); io != kernel.blocked_on.end() && if_large(io->second) > 0) {
      lines.push_back(fmt::format("It waited {} for I/O.", show_duration(io->second.time)));
    }
    add_figures(lines, "Blocked in", kernel.blocked_in, if_large, [](std::string stack, const TimedCount& sum) {
      for (std::size_t at = 0; (at = stack.find('\n', at)) != std::string::npos;) stack.replace(at, 1, " < ");
      return fmt::format("{} {}", label(stack), show_duration(sum.time));
    });
  }
  if (kind != TimeKind::running && kind != TimeKind::blocked && kind != TimeKind::unknown) return;
  add_figures(lines, "System calls", kernel.system_calls, if_large, timed);
  ByName<std::uint64_t> events = kernel.events;
  std::erase_if(events, [](const auto& row) {
    return row.first.starts_with("sched/") || row.first.find("syscalls/") != std::string::npos;
  });
  add_figures(lines, "Kernel events", events, std::identity(), counted);
  ByName<std::uint64_t> samples = kernel.samples;
  samples.erase("cpu-clock");
  add_figures(lines, "Samples", samples, std::identity(), counted);
}

}  // namespace

std::string headline(const Explanation& slow, Nanos start) {
  const Occurrence& subject = slow.subject;
  std::string text = fmt::format("{} {}", kSubjects[static_cast<std::size_t>(subject.kind)], in_quotes(slow.name));
  if (subject.probe.target == Probe::Target::span) text += " " + hex(subject.probe.id);
  if (const std::string arguments = show_arguments(HeldArguments(subject.arguments).view()); !arguments.empty())
    text += fmt::format(" ({})", arguments);
  text += fmt::format(" at {} {} {}", show_time(subject.probe.from - start),
                      subject.open ? "had not ended after" : "took", show_duration(subject.duration()));
  if (slow.ignores_preemption)
    text += fmt::format(", or {} without its waits for a CPU", show_duration(subject.duration() - subject.ignored));
  return text + (slow.typical ? fmt::format("; a typical one takes {}.", show_duration(slow.typical))
                              : "; there is no other to compare it with.");
}

std::vector<std::string> sentences(const Explanation& slow, const Cause& cause) {
  std::vector<std::string> lines = {what_happened(slow, cause) + "."};
  const Cell& cell = cause.cell;
  if (!cause.chain.empty() && !cause.chain.front().job && cell.stalls.empty() &&
      cell.longest.time < cell.time - cell.time / 5 && cell.stretches > 1) {
    lines.front() += fmt::format(" In the longest of its {} waits:", show_count(cell.stretches));
  }
  add_stalls(lines, "It", cell);
  for (const Link& link : cause.chain) {
    lines.push_back(show_link(link));
    if (link.relation != Link::Relation::cpu && !link.meanwhile.empty()) lines.push_back(show_meanwhile(link));
    for (const Cell& other : link.meanwhile) add_stalls(lines, "That thread", other);
  }
  if (cause.deadlock) lines.emplace_back("That closes a circle of locks: a deadlock.");
  if (!cause.counters.empty()) lines.push_back(fmt::format("Counters: {}.", list(cause.counters, show_comparison)));
  add_kernel(lines, cause);
  return lines;
}

std::vector<std::string> level_sentences(const Explanation& slow) {
  if (slow.levels.empty()) return {};
  return {fmt::format("At the same time: {}.", list(slow.levels, show_comparison))};
}

void print_explanations(TextBuffer& out, const Explanations& all) {
  if (all.slowest.empty()) out.write("There is no frame, scope or span to explain.\n");
  for (const Explanation& slow : all.slowest) {
    if (&slow != all.slowest.data() && !slow.stands_out()) continue;
    out.print("{}{}\n", &slow == all.slowest.data() ? "" : "\n", headline(slow, all.start));
    for (const Cause& cause : std::span(slow.causes).first(std::min(slow.causes.size(), kCausesShown))) {
      if (cause.excess < slow.causes.front().excess / 10) break;
      std::string margin = "+" + show_duration(cause.excess);
      for (const std::string& line : sentences(slow, cause))
        out.print("  {:<10} {}\n", std::exchange(margin, ""), line);
    }
    for (const std::string& line : level_sentences(slow)) out.print("  {}\n", line);
  }
  if (!all.omits_slow_ones && !std::ranges::all_of(all.slowest, &Explanation::stands_out))
    out.write("\nAll others are within 10% of a typical one.\n");
  if (!all.unknowns.empty()) out.write('\n');
  for (const std::string& unknown : all.unknowns) out.print("{}\n", printable(unknown));
}

}  // namespace tacho
