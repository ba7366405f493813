#include "analysis/model/async_spans.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "formats/chunk.hpp"
#include "formats/read/trace.hpp"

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
  if (storage_of(argument.type) == FieldStorage::integer)
    return argument.bits < kMaxTime ? std::optional(argument.as_signed()) : std::nullopt;
  const double time = argument.as_double();
  const bool valid = argument.is_number() && time >= 0 && time < static_cast<double>(kMaxTime);
  return valid ? std::optional(static_cast<Nanos>(time)) : std::nullopt;
}

}  // namespace

AsyncSpans::Handle AsyncSpans::find_or_add(const LinkKey& key) {
  const auto [entry, is_new] = handles_.try_emplace(key);
  if (!is_new) return entry->second;
  const Handle handle = entry.value() = free_handles_.take();
  Span& span = handle < spans_.size() ? spans_[handle] : spans_.emplace_back();
  span.key = key;
  span.until = 0;
  return handle;
}

void AsyncSpans::remove_if_unused(Handle handle) {
  const Span& span = spans_[handle];
  if (span.site != nullptr || !span.workers.empty()) return;
  handles_.erase(span.key);
  free_handles_.give_back(handle);
}

// Gives the span as an unfinished scope.
LooseScope& AsyncSpans::close(Span& span) {
  closed_arguments_.swap(span.arguments);
  closed_.site = std::exchange(span.site, nullptr);
  closed_.name = span.key.name;
  closed_.begin = span.begin;
  closed_.restored = span.restored;
  closed_.args = closed_arguments_.view();
  closed_.duration = closed_.self = 0;
  closed_.off = span.off;
  closed_.origin = span.origin;
  closed_.id = span.key.id;
  closed_.finished = closed_.at_end = false;
  return closed_;
}

const LooseScope* AsyncSpans::begin(const Event& event, std::span<const Argument> arguments,
                                    std::uint64_t interruptions) {
  const LinkKey key(event);
  const std::size_t hash = LinkKey::Hash()(key);
  if (ended_[hash % ended_.size()] == hash) reusing_ids_.insert(event.name);
  const Handle handle = find_or_add(key);
  advance(handle, event.time);
  Span& span = spans_[handle];
  const LooseScope* displaced = span.site != nullptr ? &close(span) : nullptr;
  span.site = event.site;
  span.begin = event.time;
  span.restored = event.restored;
  span.origin = Origin(*event.thread);
  span.interruptions = interruptions;
  span.in_children = 0;
  span.off = {};
  span.arguments.clear();
  if (!arguments.empty()) span.arguments.merge(arguments);
  return displaced;
}

const LooseScope* AsyncSpans::end(const Event& event, std::span<const Argument> arguments,
                                  std::uint64_t interruptions) {
  const LinkKey key(event);
  const std::size_t hash = LinkKey::Hash()(key);
  const auto found = handles_.find(key, hash);
  if (found == handles_.end()) return nullptr;
  const Handle handle = found->second;
  advance(handle, event.time);
  Span& span = spans_[handle];
  ended_[hash % ended_.size()] = hash;
  if (span.site == nullptr) return nullptr;
  if (!arguments.empty()) span.arguments.merge(arguments);
  LooseScope& scope = close(span);
  const bool interrupted = span.interruptions != interruptions;
  // Where ids come round again, this may be the end of a later span, whose begin was missed like this one's end.
  if (!(interrupted && reusing_ids_.contains(event.name))) {
    scope.finished = true;
    scope.duration = event.time - scope.begin;
    scope.self = std::clamp<Nanos>(scope.duration - span.in_children, 0, scope.duration);
    if (interrupted || scope.restored) scope.off.unknown += std::exchange(scope.off.suspended, 0);
    scope.off = fitted(scope.off, scope.duration);
  }
  remove_if_unused(handle);
  return &scope;
}

AsyncSpans::Handle AsyncSpans::start_work(const LinkKey& key, const Thread& thread, std::size_t depth, Nanos time) {
  const Handle handle = find_or_add(key);
  advance(handle, time);
  Span& span = spans_[handle];
  span.workers.push_back({&thread, depth, progress_of_(thread, depth, span.until)});
  return handle;
}

void AsyncSpans::stop_work(Handle handle, const Thread& thread, std::size_t depth, Nanos time) {
  advance(handle, time);
  std::erase_if(spans_[handle].workers, [&](const Worker& any) { return any.thread == &thread && any.depth == depth; });
  remove_if_unused(handle);
}

void AsyncSpans::advance(Handle handle, Nanos time) {
  Span& span = spans_[handle];
  time = std::max(time, span.until);
  const Nanos elapsed = time - std::exchange(span.until, time);
  if (span.workers.empty()) {
    span.off.suspended = OffCpu::add_capped(span.off.suspended, elapsed);
    return;
  }
  OffCpu best;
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
  if (!best.is_zero()) span.off += best;
}

std::size_t AsyncSpans::waiting(NameId name) const {
  return static_cast<std::size_t>(std::ranges::count_if(spans_, [name](const Span& span) {
    return span.site != nullptr && span.key.name == name && span.workers.empty();
  }));
}

void AsyncSpans::finish(const std::function<void(const LooseScope&)>& visit) {
  std::vector<Span*> open;
  for (Span& span : spans_) {
    if (span.site != nullptr) open.push_back(&span);
  }
  std::ranges::sort(open, {},
                    [](const Span* span) { return std::tuple(span->begin, span->key.name, span->key.id.low); });
  for (Span* span : open) {
    close(*span).at_end = true;
    visit(closed_);
  }
  handles_.clear();
  free_handles_ = {};
  spans_.clear();
}

std::optional<TimeRange> given_times(const Event& event) {
  if (event.args.size() < kSpanFields) return std::nullopt;
  const std::optional<Nanos> begin = time_in(event.args[1]);
  const std::optional<Nanos> end = time_in(event.args[2]);
  return begin && end && *begin <= *end ? std::optional(TimeRange{*begin, *end}) : std::nullopt;
}

std::optional<LooseScope> given_span(const Event& event) {
  const std::optional<TimeRange> times = given_times(event);
  if (!times) return std::nullopt;
  LooseScope scope{
      {.site = event.site, .name = event.name, .begin = times->from, .restored = event.restored, .args = event.args},
      Origin(*event.thread),
      {},
      true};
  scope.off.unknown = scope.self = scope.duration = times->to - times->from;
  return scope;
}

}  // namespace tacho
