// The begin times of the open async spans that a trigger watches. It takes no lock, and evicts old spans when full.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "formats/chunk.hpp"
#include "formats/time.hpp"
#include "platform/mapping.hpp"
#include "sdk/settings/trigger_rules.hpp"

namespace tacho {

class OpenSpans {
 public:
  // Until this is called, or if there is no memory, no span is remembered.
  void create() { memory_ = Mapping::anonymous(kSlots * (sizeof(Slot) + sizeof(Rule)), Mapping::Children::get_zeroes); }

  // `key` is a hash of the span's name and id. Where more than tens of thousands are open, the oldest are forgotten.
  void begin(std::uint64_t key, TriggerRules::Index rule, Nanos now) {
    if (!memory_) return;
    if (!is_used_.load(std::memory_order_relaxed)) is_used_ = true;
    for (;;) {
      Slot* chosen = nullptr;
      std::uint64_t replaced = 0;
      Nanos best = -1;
      for (Slot& slot : bucket(key)) {
        const std::uint64_t entry = slot.load(std::memory_order_relaxed);
        const Nanos priority = is_for(entry, key) ? kMaxTime : entry == 0 ? kMaxTime - 1 : age(entry, now);
        if (priority <= best) continue;
        best = priority;
        chosen = &slot;
        replaced = entry;
      }
      if (chosen->compare_exchange_strong(replaced, tag(key) | stamp(now), std::memory_order_relaxed))
        return rule_of(*chosen).store(rule, std::memory_order_relaxed);
    }
  }

  // Returns the span's duration, to the microsecond, or nothing if its begin is not in the table.
  std::optional<Nanos> end(std::uint64_t key, Nanos now) {
    for (Slot& slot : bucket(key)) {
      std::uint64_t entry = slot.load(std::memory_order_relaxed);
      if (is_for(entry, key) && slot.compare_exchange_strong(entry, 0, std::memory_order_relaxed))
        return age(entry, now);
    }
    return std::nullopt;
  }

  // Calls `visit(TriggerRules::Index, Nanos begin)` for each open span.
  template <class Visit>
  void for_each(Nanos now, const Visit& visit) {
    if (!is_used_) return;
    for (const Slot& slot : slots()) {
      if (const std::uint64_t entry = slot.load(std::memory_order_relaxed); entry != 0)
        visit(rule_of(slot).load(std::memory_order_relaxed), now - age(entry, now));
    }
  }

  void clear() {
    for (Slot& slot : slots()) {
      if (slot.load(std::memory_order_relaxed) != 0) slot.store(0, std::memory_order_relaxed);
    }
  }

 private:
  // The top 24 bits of a key, then 40 bits of microseconds, which wrap after 12 days. It publishes nothing else.
  using Slot = std::atomic<std::uint64_t>;
  using Rule = std::atomic<TriggerRules::Index>;  // one for each slot, after all the slots
  static constexpr std::uint64_t kTimeMask = (std::uint64_t{1} << 40) - 1;
  static constexpr std::size_t kBuckets = 16384;
  static constexpr std::size_t kBucketSize = 8;
  static constexpr std::size_t kSlots = kBuckets * kBucketSize;

  static std::uint64_t tag(std::uint64_t key) { return (key & ~kTimeMask) | std::uint64_t{1} << 63; }
  static std::uint64_t stamp(Nanos time) { return static_cast<std::uint64_t>(time / kMicrosecond) & kTimeMask; }
  static bool is_for(std::uint64_t entry, std::uint64_t key) { return (entry & ~kTimeMask) == tag(key); }
  // Another thread's entry may be from just after `now`.
  static Nanos age(std::uint64_t entry, Nanos now) {
    const std::uint64_t since = (stamp(now) - entry) & kTimeMask;
    return since > kTimeMask / 2 ? 0 : static_cast<Nanos>(since) * kMicrosecond;
  }

  std::span<Slot> slots() { return {reinterpret_cast<Slot*>(memory_.bytes().data()), memory_ ? kSlots : 0}; }
  Rule& rule_of(const Slot& slot) { return reinterpret_cast<Rule*>(slots().data() + kSlots)[&slot - slots().data()]; }
  std::span<Slot> bucket(std::uint64_t key) {
    return memory_ ? slots().subspan(key % kBuckets * kBucketSize, kBucketSize) : slots();
  }

  Mapping memory_;
  std::atomic<bool> is_used_ = false;  // lets for_each() skip an unused table; publishes nothing
};

}  // namespace tacho
