#include "analysis/summary/kernel_stats.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/summary/scope_stats.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

// A system call's result from here to -1 is an errno.
constexpr std::int64_t kLowestError = -4095;

template <class Value>
Value& entry(ByName<Value>& table, std::string_view name) {
  const auto found = table.find(name);
  return found != table.end() ? found->second : table.emplace(name, Value()).first->second;
}

void add_time(ByName<TimedCount>& table, std::string_view name, Nanos time, bool failed = false) {
  TimedCount& sum = entry(table, name);
  ++sum.count;
  sum.time = OffCpu::add_capped(sum.time, time);
  sum.failures += failed ? 1 : 0;
}

template <class Value>
void make_distinct(std::vector<Value>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

const KernelFigures& KernelStats::of_scope(NameId name) const {
  static const KernelFigures kNone;
  const auto found = scopes.find(name);
  return found != scopes.end() ? found->second : kNone;
}

KernelGatherer::KernelGatherer(const TraceReader& reader) : reader_(reader), decoder_(reader) {
  for (const Recording& recording : reader.recordings()) {
    for (const Source& source : recording.sources) {
      std::string_view name = source.name;
      if (take_until(name, ":") != "sample") continue;
      SampledCounter& counter = entry(stats_.sampled, name);
      counter.recorded |= source.available;
      if (!source.available) counter.refusal = source.reason;
    }
  }
}

// A recursive scope counts each thing once.
template <class Change>
void KernelGatherer::change(const Thread* thread, const Change& apply) {
  apply(stats_.whole);
  if (thread == nullptr) return;
  open_names_.clear();
  for (const OpenScope& scope : thread->open) open_names_.push_back(scope.name);
  make_distinct(open_names_);
  for (const NameId name : open_names_) apply(stats_.scopes[name]);
}

void KernelGatherer::add_sample(const Event& event, const Thread* thread) {
  const std::string_view name = reader_.trace().name(event.name);
  const bool is_time = event.site->unit == "ns";
  const auto item = stats_.sampled.find(name);
  const bool is_item = item != stats_.sampled.end();
  const CallStack* stack = is_time || is_item ? &stacks_.of(event) : nullptr;
  if (is_item) {
    item->second.period = event.amount(Field::period);
    item->second.is_time = is_time;
    item->second.exact += event.number(Field::exact) != 0 ? 1 : 0;
  }
  std::vector<std::string_view> functions;
  if (is_time) functions = stack->counted_as;
  const std::string_view innermost = functions.empty() ? "" : functions.front();
  make_distinct(functions);
  change(thread, [&](KernelFigures& figures) {
    ++entry(figures.samples, name);
    if (is_item) ++entry(figures.lines, name)[*stack->line];
    for (const std::string_view function : functions) {
      FunctionSamples& samples = entry(figures.functions, function);
      ++samples.total;
      samples.self += function == innermost ? 1 : 0;
    }
  });
}

void KernelGatherer::add_tracepoint(const Event& event, const KernelEvent& kernel, const Thread* thread) {
  const std::string_view name = reader_.trace().name(event.name);
  const auto add_amounts = [&](KernelFigures& figures) {
    for (const DerivedValue& derived : kernel.derived) {
      if (derived.counter->is_amount()) entry(figures.derived, derived.counter->name) += derived.value.as_number();
    }
  };
  if (kernel.owner != KernelOwner::this_process) {
    ++entry(stats_.machine_events, name);
    add_amounts(stats_.whole);
    return;
  }
  // With both kinds of tracepoint, a call would count twice.
  const auto has_raw_calls = [&] { return stats_.whole.events.contains("raw_syscalls/sys_enter"); };
  const bool is_call = kernel.duration && (name.starts_with("raw_") || !has_raw_calls());
  change(thread, [&](KernelFigures& figures) {
    ++entry(figures.events, name);
    if (is_call)
      add_time(figures.system_calls, kernel.system_call, *kernel.duration,
               kernel.result < 0 && kernel.result >= kLowestError);
    add_amounts(figures);
  });
}

// A thread of the trace goes by the name that it has there.
std::string KernelGatherer::name_of_task(const Event& event, Field tid_field, Field name_field) const {
  const Thread* thread = reader_.find_thread(*event.recording, event.number(tid_field));
  const std::string_view name = thread != nullptr && !thread->name.empty() ? thread->name : event.text(name_field);
  return std::string(name.empty() ? "[unknown]" : name);
}

void KernelGatherer::follow_absence(const Event& event, const Thread& thread, bool counted) {
  if (std::exchange(breaks_, reader_.breaks()) != reader_.breaks()) absences_ = {};
  Absence& absence = absences_[thread];
  if (event.type == EventType::switch_reason) {
    absence = {event.time, std::string(event.text(Field::state)), name_of_task(event, Field::next_tid, Field::next),
               ""};
    return;
  }
  if (event.type == EventType::stack) {
    if (reader_.trace().name(event.name) != "switch_out") return;
    if (absence.state.empty()) absence.since = event.time;
    absence.stack = fmt::format("{}", fmt::join(stacks_.of(event).functions, "\n"));
    return;
  }
  if (event.type == EventType::switch_out) {
    if (event.number(Field::preempted) != 0) absence.stack.clear();
    return;
  }

  const bool preempted = absence.state == "preempted";
  const bool woken = event.type == EventType::wake_up;
  if ((absence.state.empty() && absence.stack.empty()) || (preempted && woken)) return;
  const Absence ended = std::exchange(absence, {});
  if (!counted) return;
  const Nanos time = event.time - ended.since;
  const std::string waker = woken ? name_of_task(event, Field::waker_tid, Field::waker) : "";
  change(&thread, [&](KernelFigures& figures) {
    if (preempted) return add_time(figures.preempted_by, ended.next, time);
    if (!ended.state.empty()) add_time(figures.blocked_on, ended.state, time);
    if (!ended.stack.empty()) add_time(figures.blocked_in, ended.stack, time);
    if (woken) add_time(figures.woken_by, waker, time);
  });
}

std::span<const DerivedValue> KernelGatherer::add(const Event& event, const Thread* thread, bool counted) {
  if (event.type == EventType::kernel) {
    const KernelEvent& kernel = decoder_.decode(event);
    if (!counted) return {};
    add_tracepoint(event, kernel, thread);
    return kernel.derived;
  }
  if (event.type == EventType::sample) {
    if (counted) add_sample(event, thread);
  } else if (event.type == EventType::samples_throttled) {
    SampledCounter& counter = entry(stats_.sampled, reader_.trace().name(event.name));
    counter.recorded = true;
    counter.throttled += counted ? 1 : 0;
  } else if (thread != nullptr) {
    follow_absence(event, *thread, counted);
  }
  return {};
}

KernelStats KernelGatherer::finish() {
  for (const Recording& recording : reader_.recordings()) {
    for (const DerivedCounter& counter : recording.derived) {
      if (counter.is_amount() && !decoder_.never_fits(counter)) stats_.whole.derived.try_emplace(counter.name, 0);
    }
  }
  stats_.problems = stacks_.problems();
  for (std::string& problem : decoder_.problems()) stats_.problems.push_back(std::move(problem));
  return std::move(stats_);
}

}  // namespace tacho
