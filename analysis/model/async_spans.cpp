#include "analysis/model/async_spans.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/chunk.hpp"
#include "tools/kernel/fields.hpp"

namespace tacho {
namespace {

// One thread's time can be judged anew while another's counts, so the parts may not quite fit.
OffCpu fitted(OffCpu off, Nanos duration) {
  for (Nanos* part : {&off.suspended, &off.unknown, &off.preempted, &off.blocked}) {
    *part = std::clamp<Nanos>(*part, 0, duration);
    duration -= *part;
  }
  off.estimated = std::clamp<Nanos>(off.estimated, 0, off.total());
  off.unsplit = std::clamp<Nanos>(off.unsplit, 0, off.unknown);
  return off;
}

std::optional<Nanos> time_in(const Argument& argument) {
  const long double time = number_of(argument);
  const bool valid =
      storage_of(argument.type) != FieldStorage::bytes && time >= 0 && time < static_cast<long double>(kMaxTime);
  return valid ? std::optional(static_cast<Nanos>(time)) : std::nullopt;
}

LooseScope loose_scope(const Event& event, Nanos begin) {
  return {{.site = event.site, .name = event.name, .begin = begin, .restored = event.restored},
          Origin(*event.thread),
          event.id.value_or(Id())};
}

}  // namespace

std::optional<LooseScope> AsyncSpans::begin(const Event& event, std::uint64_t interruptions) {
  const std::size_t hash = LinkKey::Hash()(LinkKey(event));
  if (ended_[hash % ended_.size()] == hash) reusing_ids_.insert(event.name);
  Span& span = spans_[LinkKey(event)];
  advance(span, event.time);
  span.interruptions = interruptions;
  span.in_children = 0;
  return std::exchange(span.scope, loose_scope(event, event.time));
}

std::optional<LooseScope> AsyncSpans::end(const Event& event, std::uint64_t interruptions) {
  const auto found = spans_.find(LinkKey(event));
  if (found == spans_.end()) return std::nullopt;
  Span& span = found->second;
  advance(span, event.time);
  std::optional<LooseScope> scope = std::exchange(span.scope, std::nullopt);
  const bool interrupted = span.interruptions != interruptions;

  // Where ids come round again, this may be the end of a later span, whose begin was missed like this one's end.
  if (scope && !(interrupted && reusing_ids_.contains(event.name))) {
    scope->finished = true;
    scope->duration = event.time - scope->begin;
    scope->self = std::clamp<Nanos>(scope->duration - span.in_children, 0, scope->duration);
    if (interrupted || scope->restored) scope->off.unknown += std::exchange(scope->off.suspended, 0);
    scope->off = fitted(scope->off, scope->duration);
  }
  const std::size_t hash = LinkKey::Hash()(found->first);
  ended_[hash % ended_.size()] = hash;
  if (span.workers.empty()) spans_.erase(found);
  return scope;
}

void AsyncSpans::start_work(const LinkKey& key, const Thread& thread, std::size_t depth, Nanos time) {
  Span& span = spans_[key];
  advance(span, time);
  span.workers.push_back({&thread, depth, progress_of_(thread, depth, span.until)});
}

void AsyncSpans::stop_work(const LinkKey& key, const Thread& thread, std::size_t depth, Nanos time) {
  Span& span = spans_[key];
  advance(span, time);
  std::erase_if(span.workers, [&](const Worker& worker) { return worker.thread == &thread && worker.depth == depth; });
  if (!span.scope && span.workers.empty()) spans_.erase(key);
}

void AsyncSpans::advance(const LinkKey& key, Nanos time) { advance(spans_[key], time); }

void AsyncSpans::advance(Span& span, Nanos time) {
  time = std::max(time, span.until);
  OffCpu best{.suspended = time - std::exchange(span.until, time)};
  Nanos in_children = 0;
  for (Worker& worker : span.workers) {
    const Progress now = progress_of_(*worker.thread, worker.depth, time);
    const OffCpu off = now.off - worker.seen.off;
    const auto rank = [](const OffCpu& any) { return std::tuple(any.suspended, any.total(), any.blocked); };
    if (&worker == span.workers.data() || rank(off) < rank(best)) best = off;
    in_children = std::max(in_children, now.in_children - worker.seen.in_children);
    worker.seen = now;
  }
  span.in_children += in_children;
  if (span.scope) span.scope->off += best;
}

std::size_t AsyncSpans::waiting(NameId name) const {
  return static_cast<std::size_t>(std::ranges::count_if(spans_, [name](const auto& entry) {
    return entry.first.name == name && entry.second.scope && entry.second.workers.empty();
  }));
}

std::vector<LooseScope> AsyncSpans::unfinished() const {
  std::vector<LooseScope> scopes;
  for (const auto& [key, span] : spans_) {
    if (span.scope) scopes.push_back(*span.scope);
  }
  std::ranges::sort(scopes, {},
                    [](const LooseScope& scope) { return std::tuple(scope.begin, scope.name, scope.id.low); });
  return scopes;
}

std::optional<LooseScope> given_span(const Event& event) {
  if (event.args.size() < kSpanFields) return std::nullopt;
  const std::optional<Nanos> begin = time_in(event.args[1]);
  const std::optional<Nanos> end = time_in(event.args[2]);
  if (!begin || !end || *end < *begin) return std::nullopt;
  LooseScope scope = loose_scope(event, *begin);
  scope.finished = true;
  scope.off.unknown = scope.self = scope.duration = *end - *begin;
  return scope;
}

}  // namespace tacho
