#include "sdk/triggers/fiber_watch.hpp"

namespace tacho {

FiberWatch::Turn* FiberWatch::turn_of(Unit stream) {
  if (!running_fibers_) running_fibers_ = Mapping::anonymous(buffer_.layout().units * sizeof(Turn));
  return running_fibers_ ? reinterpret_cast<Turn*>(running_fibers_.data()) + stream : nullptr;
}

void FiberWatch::entered(const Watcher::Place& place, std::uint64_t fiber, std::uint64_t breaks,
                         std::uint64_t first_mark) {
  {
    const TimedLock held(mutex_);
    Turn* running = held ? turn_of(place.stream) : nullptr;
    if (running == nullptr) return;
    *running = {fiber, first_mark};
    if (breaks <= breaks_) return;
    breaks_ = breaks;
  }
  add(place, Change::Kind::forget_all);
}

void FiberWatch::parked(const Watcher::Place& place, const Watcher::ParkedScope& scope) {
  const TriggerRules::Index rule = scope.name ? checker_.rules().strictest_for(*scope.name) : TriggerRules::kNone;
  add(place, Change::Kind::park, scope, rule);
}

void FiberWatch::interrupt(Nanos time) {
  if (const TimedLock held(mutex_); held) interrupted_at_ = time;
}

void FiberWatch::add(const Watcher::Place& place, Change::Kind kind, const Watcher::ParkedScope& scope,
                     TriggerRules::Index rule, std::uint64_t ended_mark) {
  const TimedLock held(mutex_);
  if (!held) return;
  const Turn* turn = turn_of(place.stream);
  if (turn == nullptr) {
    changes_.has_overflowed = true;
    return forget_all();
  }
  const std::uint64_t mark = kind == Change::Kind::park ? turn->first_mark + scope.depth : ended_mark;
  const Change change{place.tick,
                      place.time,
                      scope.begin,
                      turn->fiber,
                      mark,
                      static_cast<std::uint32_t>(place.index),
                      static_cast<std::uint16_t>(scope.depth),
                      kind,
                      scope.is_block,
                      rule};
  if (!changes_.add(change, place.time)) forget_all();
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
  // A full table most likely holds fibers that were destroyed with their scopes open, so it is emptied.
  if (table_ && first_free_ == 0 && scopes_used_ + 1 == table_->scopes.size()) {
    changes_.has_overflowed = true;
    forget_all();
  }
  if (!table_) table_ = Mapped<Table>::make();
  if (!table_) {
    changes_.has_overflowed = true;
    return;
  }
  const std::uint32_t index =
      first_free_ != 0 ? std::exchange(first_free_, table_->scopes[first_free_].next) : ++scopes_used_;
  table_->scopes[index] = {change.fiber, change.mark,    change.begin, std::exchange(bucket_of(change.fiber), index), 0,
                           change.rule,  change.is_block};
}

void FiberWatch::apply(const Change& change) {
  if (change.time < changes_.complete_from()) return;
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
  } else {
    end(change);
  }
}

// A block's end names its scope by a mark, and the scopes inside that one have had their ends skipped.
void FiberWatch::end(const Change& change) {
  bool is_watched = false;
  for (std::uint32_t index = bucket_of(change.fiber); index != 0 && !is_watched; index = table_->scopes[index].next)
    is_watched = table_->scopes[index].fiber == change.fiber && table_->scopes[index].mark == change.mark;

  while (link_to_innermost(change.fiber) != 0) {
    std::uint32_t& link = link_to_innermost(change.fiber);
    Scope& scope = table_->scopes[link];
    const bool is_outside =
        is_watched || (change.mark >> 32 == scope.mark >> 32 && change.mark != 0 && change.mark < scope.mark);
    if (!is_outside && scope.unwatched_inside > 0) {
      --scope.unwatched_inside;
      return;
    }
    if (change.mark == 0 && scope.is_block) return;
    const bool is_ended = change.mark == 0 || change.mark == scope.mark;
    if (is_ended) checker_.ended(scope.rule, checker_.rules()[scope.rule].pattern, scope.begin, change.time);
    remove(link);
    if (is_ended) return;
  }
}

void FiberWatch::check() {
  const TimedLock held(mutex_);
  if (!held) return;
  changes_.release_until(checker_.search_time(), [this](const Change& change) { apply(change); });
  for (std::uint32_t index = 1; index <= scopes_used_; ++index) {
    const Scope& scope = table_->scopes[index];
    if (scope.rule != TriggerRules::kNone && scope.begin > interrupted_at_)
      checker_.still_open(scope.rule, checker_.rules()[scope.rule].pattern, scope.begin);
  }
}

}  // namespace tacho
