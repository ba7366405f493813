#include "sdk/fiber_watch.hpp"

namespace tacho {

std::uint64_t* FiberWatch::fiber_of(Unit stream) {
  if (!running_fibers_) running_fibers_ = Mapping::anonymous(buffer_.layout().units * sizeof(std::uint64_t));
  return running_fibers_ ? reinterpret_cast<std::uint64_t*>(running_fibers_.data()) + stream : nullptr;
}

void FiberWatch::entered(const Watcher::Place& place, std::uint64_t fiber, std::uint64_t breaks) {
  {
    const Holding held(mutex_);
    std::uint64_t* running = held ? fiber_of(place.stream) : nullptr;
    if (running == nullptr) return;
    *running = fiber;
    if (breaks <= breaks_) return;
    breaks_ = breaks;
  }
  add(place, Change::Kind::forget_all);
}

void FiberWatch::parked(const Watcher::Place& place, const Watcher::ParkedScope& scope) {
  const TriggerRules::Index rule = scope.name ? checker_.rules().strictest_for(*scope.name) : TriggerRules::kNone;
  add(place, Change::Kind::park, scope.depth, rule, scope.begin);
}

void FiberWatch::interrupt(Nanos time) {
  if (const Holding held(mutex_); held) interrupted_at_ = time;
}

void FiberWatch::add(const Watcher::Place& place, Change::Kind kind, std::uint32_t depth, TriggerRules::Index rule,
                     Nanos begin) {
  const Holding held(mutex_);
  if (!held) return;
  const std::uint64_t* fiber = fiber_of(place.stream);
  if (fiber == nullptr || !changes_.add({place.tick, place.time, begin, *fiber, static_cast<std::uint32_t>(place.index),
                                         static_cast<std::uint16_t>(depth), kind, rule})) {
    has_overflowed_ = true;
    complete_from_ = std::max(complete_from_, place.time + 1);
    forget_all();
  }
  if (changes_.is_filling_up()) wants_check_ = true;
}

std::uint32_t& FiberWatch::bucket_of(std::uint64_t fiber) {
  return table_->buckets[(fiber * 0x9e37'79b9'7f4a'7c15 >> 40) % table_->buckets.size()];
}

std::uint32_t& FiberWatch::link_to_innermost(std::uint64_t fiber) {
  std::uint32_t* link = &bucket_of(fiber);
  while (*link != 0 && table_->scopes[*link].fiber != fiber) link = &table_->scopes[*link].next;
  return *link;
}

void FiberWatch::remove(std::uint32_t& link) {
  Scope& scope = table_->scopes[link];
  const std::uint32_t removed = std::exchange(link, scope.next);
  scope.next = std::exchange(first_free_, removed);
  scope.rule = TriggerRules::kNone;
}

void FiberWatch::forget_all() {
  table_ = {};
  scopes_used_ = first_free_ = 0;
}

void FiberWatch::park(const Change& change) {
  // What fills the table is likely to be fibers that were destroyed with their scopes open.
  if (table_ && first_free_ == 0 && scopes_used_ + 1 == table_->scopes.size()) {
    has_overflowed_ = true;
    forget_all();
  }
  if (!table_) table_ = Mapped<Table>::make();
  if (!table_) {
    has_overflowed_ = true;
    return;
  }
  const std::uint32_t index =
      first_free_ != 0 ? std::exchange(first_free_, table_->scopes[first_free_].next) : ++scopes_used_;
  table_->scopes[index] = {change.fiber, change.begin, std::exchange(bucket_of(change.fiber), index), 0, change.rule};
}

void FiberWatch::apply(const Change& change) {
  if (change.time < complete_from_) return;
  if (change.kind == Change::Kind::forget_all) return forget_all();
  if (change.rule != TriggerRules::kNone) return park(change);
  if (!table_) return;
  std::uint32_t& link = link_to_innermost(change.fiber);
  if (link == 0) return;

  Scope& scope = table_->scopes[link];
  if (change.kind == Change::Kind::park) {
    ++scope.unwatched_inside;
  } else if (change.kind == Change::Kind::forget) {
    while (link_to_innermost(change.fiber) != 0) remove(link_to_innermost(change.fiber));
  } else if (scope.unwatched_inside > 0) {
    --scope.unwatched_inside;
  } else {
    checker_.ended(scope.rule, checker_.rules()[scope.rule].pattern, scope.begin, change.time);
    remove(link);
  }
}

void FiberWatch::check() {
  const Holding held(mutex_);
  if (!held) return;
  changes_.release_until(checker_.search_time(), [this](const Change& change) { apply(change); });
  wants_check_ = false;
  for (std::uint32_t index = 1; index <= scopes_used_; ++index) {
    const Scope& scope = table_->scopes[index];
    if (scope.rule != TriggerRules::kNone && scope.begin > interrupted_at_)
      checker_.still_open(scope.rule, checker_.rules()[scope.rule].pattern, scope.begin);
  }
}

}  // namespace tacho
