#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "collectors/counters/event_group.hpp"
#include "collectors/counters/thread_counters.hpp"
#include "collectors/perf/pmus.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

// A thread's events: those of each group of each bundle in turn.
struct EventSlot {
  static constexpr std::uint64_t kFree = 0;
  static constexpr std::uint64_t kInUse = 1;
  static constexpr std::uint64_t kAbandoned = 2;

  // Marks the slot as in use. It fails if the slot has another ticket, or is in use already.
  [[nodiscard]] bool take(std::uint64_t ticket) { return state.compare_exchange_strong(ticket, ticket | kInUse); }

  std::atomic<std::uint64_t> state;  // an even ticket, with or without kInUse; publishes the rest
  std::size_t descriptors;
  std::array<CountingEvent, kMostCounters * kMostCoreKinds> events;
};

// The slots are not in the threads' own state, because a forked child must still reach them to close their descriptors.
constexpr std::size_t kMaxSlots = 32768;
constinit Mutex growing;  // takes no other lock
constinit EventSlot* slots = nullptr;
constinit std::atomic<std::size_t> slot_count = 0;  // publishes them
constinit std::atomic<std::uint64_t> last_ticket = EventSlot::kAbandoned;
constinit std::atomic<std::size_t> descriptors_held = 0;

std::span<EventSlot> all_slots() {
  const std::size_t count = slot_count;
  return count == 0 ? std::span<EventSlot>() : std::span(slots, count);
}

// Returns a slot that is marked as in use, or null.
EventSlot* take_free_slot() {
  for (EventSlot& slot : all_slots()) {
    if (slot.state == EventSlot::kFree && slot.take(EventSlot::kFree)) return &slot;
  }
  const TimedLock held(growing);
  if (held && slots == nullptr) {
    Mapping memory = Mapping::anonymous(kMaxSlots * sizeof(EventSlot), Mapping::Children::get_copy);
    slots = reinterpret_cast<EventSlot*>(memory.release().data());
  }
  if (!held || slots == nullptr || slot_count == kMaxSlots) return nullptr;
  EventSlot* slot = new (slots + slot_count) EventSlot{EventSlot::kInUse, 0, {}};
  ++slot_count;
  return slot;
}

void free_slot(EventSlot& slot) {
  for (CountingEvent& each : slot.events) each = {};
  descriptors_held -= std::exchange(slot.descriptors, 0);
  slot.state = EventSlot::kFree;
}

// A slot stays marked as in use if its thread has jumped out of a signal handler that interrupted a reading.
bool take_even_if_in_use(std::uint32_t slot, std::uint64_t ticket) {
  return ticket != 0 && (slots[slot].take(ticket) || slots[slot].state == (ticket | EventSlot::kInUse));
}

int open_bundles(const CounterPlan& plan, EventSlot& slot) {
  std::span<CountingEvent> events = slot.events;
  for (const CounterPlan::Bundle& bundle : plan.bundles()) {
    for (std::size_t kind = 0; kind < plan.codes_of(bundle).size; ++kind, events = events.subspan(bundle.size)) {
      const EventGroup group(events.first(bundle.size));
      if (const int error = group.open(plan, bundle, kind, first_discreet_descriptor()); error != 0) return error;
    }
  }
  for (const CountingEvent& each : slot.events) slot.descriptors += each.event ? 1 : 0;
  return (descriptors_held += slot.descriptors) > descriptor_limit() / 4 && slot.descriptors > 0 ? EMFILE : 0;
}

}  // namespace

Message ThreadEvents::open(const CounterPlan& plan) {
  close();
  for (EventSlot& other : all_slots()) {
    if (other.state == EventSlot::kAbandoned && other.take(EventSlot::kAbandoned)) free_slot(other);
  }
  EventSlot* slot = take_free_slot();
  if (slot == nullptr) return Message::of("there is no room for another thread's counters");
  if (const int error = open_bundles(plan, *slot); error != 0) {
    free_slot(*slot);
    return Pmus().explain(error, plan.codes_of(plan.bundles().front()));
  }
  slot_ = static_cast<std::uint32_t>(slot - slots);
  slot->state = ticket_ = last_ticket += 2;
  return {};
}

void ThreadEvents::close() {
  if (take_even_if_in_use(slot_, ticket_)) free_slot(slots[slot_]);
  *this = {};
}

void ThreadEvents::abandon() {
  if (take_even_if_in_use(slot_, ticket_)) slots[slot_].state = EventSlot::kAbandoned;
  *this = {};
}

CounterMask ThreadEvents::read(const CounterPlan& plan, Word* into) {
  const std::uint64_t ticket = ticket_;
  if (ticket == 0) return plan.in_bundles;
  EventSlot& slot = slots[slot_];
  if (!slot.take(ticket)) {
    // A signal handler has interrupted a reading. After this many failures, assume that it jumped away and won't
    // return.
    constexpr std::uint32_t kMaxFailures = 1000;
    were_closed_ |= ++failures_ > kMaxFailures;
    return plan.in_bundles;
  }
  failures_ = 0;
  CounterMask unread = 0;
  std::span<CountingEvent> events = slot.events;
  for (const CounterPlan::Bundle& bundle : plan.bundles()) {
    Word* times = into + plan.counter_count + bundle.times;
    for (std::size_t kind = 0; kind < plan.codes_of(bundle).size; ++kind, events = events.subspan(bundle.size)) {
      std::array<Word, kMostCounters> counts{};
      const std::optional<GroupTimes> read = EventGroup(events.first(bundle.size)).read(counts.data());
      if (!read) unread |= bundle.mask;
      *times++ = read ? read->enabled : 0;
      *times++ = read ? read->running : 0;
      for (std::size_t index = 0; index < bundle.size; ++index) {
        Word& sum = into[bundle.members[index]];
        sum = (kind == 0 ? 0 : sum) + counts[index];
      }
    }
  }
  // A signal handler has closed the events meanwhile, and the slot may be another's.
  if (ticket_ != ticket) return plan.in_bundles;
  were_closed_ |= unread != 0;
  slot.state.store(ticket, std::memory_order_release);
  return unread;
}

void ThreadEvents::close_all() {
  for (EventSlot& slot : all_slots()) {
    std::uint64_t ticket = slot.state & ~EventSlot::kInUse;
    if (ticket != EventSlot::kFree && slot.state.compare_exchange_strong(ticket, EventSlot::kInUse)) free_slot(slot);
  }
}

// The child does not inherit the events' pages, so it must not unmap their addresses, which may be reused.
void ThreadEvents::close_all_in_forked_child() {
  new (&growing) Mutex;
  for (EventSlot& slot : all_slots()) {
    if (slot.state == EventSlot::kFree) continue;
    for (CountingEvent& each : slot.events) each.page.release();
    free_slot(slot);
  }
  descriptors_held = 0;
}

}  // namespace tacho
