// The functions of <tacho/queue.h>. Unlike the rest of the library they use the heap, as any driver's calls do.
#include <tacho/detail/queue_api.h>

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <new>
#include <span>

#include "platform/clock.hpp"
#include "sdk/queues/device_clock.hpp"
#include "sdk/queues/held_span.hpp"
#include "sdk/queues/short_lock.hpp"
#include "sdk/record/slow_path.hpp"

namespace tacho {
namespace {

constexpr Nanos kCalibrationInterval = 100 * kMillisecond;

// The clock's error is recorded when it has grown, and this often, so that a ring or a cut has it too.
constexpr Nanos kClockReportInterval = kSecond;

// A span must lie between its submission and the present, give or take one of these. The first is for a clock that is
// known to have jumped since. The second catches a jump that no calibration has shown yet.
constexpr Nanos kErrorAfterJump = kMillisecond;
constexpr Nanos kGrossError = 100 * kMillisecond;

// A submission's id is its queue's number and then a count of this many bits.
constexpr int kSubmissionBits = 40;
constinit std::atomic<std::uint64_t> queues_made = 0;

struct QueueSlot {
  enum class State : std::uint8_t { free, begun, ended };

  HeldSpan span;
  Nanos submitted;  // or sooner
  std::uint32_t generation;
  std::uint32_t next;  // in the list of slots that are in use, or in that of the free ones
  bool is_resolved;
  std::atomic<State> state;  // `ended` publishes the rest to the thread that collects, and `free` to the next user
};

}  // namespace
}  // namespace tacho

using namespace tacho;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

// The slots follow it in the same allocation. No thread holds both of its mutexes.
struct tacho_queue {
  [[nodiscard]] QueueSlot& at(std::uint32_t slot) { return reinterpret_cast<QueueSlot*>(this + 1)[slot]; }
  [[nodiscard]] QueueSlot* in_use(std::uint32_t slot) {
    return slot < slots && at(slot).state.load(std::memory_order_acquire) != QueueSlot::State::free ? &at(slot)
                                                                                                    : nullptr;
  }

  std::uint32_t take_slot(std::uint64_t& id);
  void free_slot(std::uint32_t slot);
  // The caller holds slot_mutex. It visits the slots that are still in use, in the order of their begins.
  template <class Visit>
  void sweep(const Visit& visit);
  void record_drop(SpanSites& sites, const char* reason);

  // The caller holds clock_mutex.
  void publish_clock();
  std::optional<TimeRange> place(QueueSlot& slot, std::uint64_t begin, std::uint64_t end);
  void record_own(tacho_detail_site& site, std::span<const tacho_arg> args) const;
  void report_clock(SpanSites& sites, Nanos time);

  const std::uint32_t slots;
  const bool has_command_lists;

  ShortMutex slot_mutex = {};
  std::uint64_t next_id = queues_made++ << kSubmissionBits;
  std::uint32_t never_used = 0;  // this slot and all after it
  std::uint32_t first_free = TACHO_NO_SLOT;
  std::uint32_t oldest = TACHO_NO_SLOT;
  std::uint32_t* end_of_list = &oldest;
  std::atomic<bool> has_freed = false;  // since the last sweep

  ShortMutex clock_mutex = {};
  tacho_text name = {"", 0};
  char* name_memory = nullptr;
  DeviceClock clock = {};
  Nanos reported_error = 0;
  Nanos reported_at = -kClockReportInterval;

  // Copies of the clock's state for the threads that submit. They publish nothing else.
  std::atomic<bool> needs_times = true;
  std::atomic<std::uint32_t> generation = 0;
  std::atomic<Nanos> calibrated_at = -kCalibrationInterval;
};

template <class Visit>
void tacho_queue::sweep(const Visit& visit) {
  has_freed.exchange(false);
  for (end_of_list = &oldest; *end_of_list != TACHO_NO_SLOT;) {
    const std::uint32_t slot = *end_of_list;
    const QueueSlot::State state = at(slot).state.load(std::memory_order_acquire);
    if (state == QueueSlot::State::free) {
      *end_of_list = std::exchange(at(slot).next, std::exchange(first_free, slot));
    } else {
      visit(slot, state);
      end_of_list = &at(slot).next;
    }
  }
}

std::uint32_t tacho_queue::take_slot(std::uint64_t& id) {
  const ShortLock held(slot_mutex);
  if (!held) return TACHO_NO_SLOT;
  const auto is_full = [this] { return first_free == TACHO_NO_SLOT && never_used == slots; };
  if (is_full() && has_freed.load(std::memory_order_relaxed))
    sweep([](std::uint32_t /*slot*/, QueueSlot::State /*state*/) {});
  if (is_full()) return TACHO_NO_SLOT;
  const std::uint32_t slot =
      first_free != TACHO_NO_SLOT ? std::exchange(first_free, at(first_free).next) : never_used++;
  at(slot).next = TACHO_NO_SLOT;
  at(slot).state.store(QueueSlot::State::begun, std::memory_order_relaxed);
  *std::exchange(end_of_list, &at(slot).next) = slot;
  id = next_id++;
  return slot;
}

// It takes no lock: the slot leaves its list at the next sweep.
void tacho_queue::free_slot(std::uint32_t slot) {
  at(slot).state.store(QueueSlot::State::free, std::memory_order_release);
  has_freed.store(true, std::memory_order_release);
}

void tacho_queue::publish_clock() {
  needs_times.store(clock.needs_times(), std::memory_order_relaxed);
  generation.store(clock.generation(), std::memory_order_relaxed);
}

std::optional<TimeRange> tacho_queue::place(QueueSlot& slot, std::uint64_t begin, std::uint64_t end) {
  const bool has_jumped = std::exchange(slot.generation, clock.generation()) != clock.generation();
  const Nanos calibration = calibrated_at.load(std::memory_order_relaxed);
  Nanos now = has_jumped || clock.needs_times() ? monotonic_now() : calibration;
  const std::optional<TimeRange> time = clock.place(begin, end, slot.submitted, now);
  if (time && time->to > now + kGrossError) now = std::max(monotonic_now(), calibration);

  // A clock that is seldom calibrated may be off by a part of the time since.
  const Nanos slack =
      has_jumped ? kErrorAfterJump + clock.error() : kGrossError + std::max<Nanos>(now - calibration, 0) / 10;
  const bool is_possible = time && time->from >= std::max<Nanos>(slot.submitted - slack, 0) && time->to <= now + slack;
  // If its commands run again, that will be after this run.
  slot.submitted = is_possible ? std::max(slot.submitted, time->from - kErrorAfterJump - clock.error()) : now;
  return is_possible ? time : std::nullopt;
}

void tacho_queue::record_own(tacho_detail_site& site, std::span<const tacho_arg> args) const {
  const tacho_detail_event event{name, nullptr, args.data(), static_cast<std::uint32_t>(args.size()),
                                 TACHO_DETAIL_DYNAMIC_NAME};
  if (tacho_detail_on()) tacho_detail_record(&site, &event);
}

void tacho_queue::record_drop(SpanSites& sites, const char* reason) {
  const std::array args = {tacho_string("reason", reason)};
  if (const ShortLock held(clock_mutex); held) record_own(sites.drop, args);
}

void tacho_queue::report_clock(SpanSites& sites, Nanos time) {
  if (time - reported_at < kClockReportInterval && clock.error() <= reported_error + reported_error / 4 + kMicrosecond)
    return;
  reported_at = time;
  reported_error = clock.error();
  const std::array args = {tacho_int("error_ns", reported_error), tacho_bool("estimated", !clock.is_calibrated())};
  record_own(sites.clock, args);
}

tacho_queue* tacho_queue_create(const tacho_queue_info* info) noexcept {
  if (info == nullptr || info->slots > TACHO_MAX_SLOTS || !std::isfinite(info->ns_per_tick) || info->ns_per_tick < 0)
    return nullptr;
  const std::uint32_t slots = info->slots != 0 ? info->slots : TACHO_DEFAULT_SLOTS;
  void* memory = std::calloc(1, sizeof(tacho_queue) + slots * sizeof(QueueSlot));
  if (memory == nullptr) return nullptr;
  auto* queue = new (memory) tacho_queue{slots, info->command_lists};
  tacho_queue_rename(queue, tacho_dynamic(info->name != nullptr ? info->name : "gpu"));
  tacho_queue_reset_clock(queue, info->ns_per_tick, info->valid_bits);
  return queue;
}

void tacho_queue_destroy(tacho_queue* queue) noexcept {
  if (queue == nullptr) return;
  for (std::uint32_t slot = 0; slot < queue->never_used; ++slot) {
    tacho_queue_release(queue, slot);
    queue->at(slot).span.free_memory();
  }
  std::free(queue->name_memory);
  std::free(queue);
}

void tacho_queue_rename(tacho_queue* queue, tacho_text name) noexcept {
  if (queue == nullptr) return;
  const std::string_view text = text_or_empty(name.data, name.size);
  const ShortLock held(queue->clock_mutex);
  auto* copy = held ? static_cast<char*>(std::malloc(text.size() + 1)) : nullptr;
  if (copy == nullptr) return;
  queue->name = {copy, text.copy(copy, text.size())};
  std::free(std::exchange(queue->name_memory, copy));
}

void tacho_queue_calibrate(tacho_queue* queue, std::uint64_t tick, std::int64_t before, std::int64_t after) noexcept {
  if (queue == nullptr) return;
  if (const ShortLock held(queue->clock_mutex); held) {
    queue->clock.calibrate(tick, before, after);
    queue->calibrated_at.store(std::max<Nanos>(before, 0), std::memory_order_relaxed);
    queue->publish_clock();
  }
}

bool tacho_queue_wants_calibration(tacho_queue* queue) noexcept {
  return queue != nullptr &&
         monotonic_now() - queue->calibrated_at.load(std::memory_order_relaxed) >= kCalibrationInterval;
}

void tacho_queue_reset_clock(tacho_queue* queue, double ns_per_tick, std::uint32_t valid_bits) noexcept {
  if (queue == nullptr) return;
  if (const ShortLock held(queue->clock_mutex); held) {
    queue->clock.reset(std::isfinite(ns_per_tick) ? ns_per_tick : 0, valid_bits);
    queue->calibrated_at.store(-kCalibrationInterval, std::memory_order_relaxed);
    queue->publish_clock();
  }
}

std::uint32_t tacho_detail_queue_begin(tacho_queue* queue, tacho_detail_site* site,
                                       const tacho_detail_event* given) noexcept {
  if (queue == nullptr) return TACHO_NO_SLOT;
  tacho_detail_event event = *given;
  event.count = std::min<std::uint32_t>(event.count, kMaxFields - HeldSpan::kOwnFields);
  if (event.count + HeldSpan::kOwnFields > TACHO_MAX_ARGS) event.dynamic |= TACHO_DETAIL_DYNAMIC_KEYS;
  SpanSites* sites = span_sites_of(*site, event);
  if (sites == nullptr) return TACHO_NO_SLOT;

  std::uint64_t id = 0;
  const std::uint32_t slot = queue->take_slot(id);
  if (slot == TACHO_NO_SLOT || !queue->at(slot).span.hold(*sites, event, id)) [[unlikely]] {
    if (slot != TACHO_NO_SLOT) queue->free_slot(slot);
    queue->record_drop(*sites, "no_slot");
    return TACHO_NO_SLOT;
  }
  QueueSlot& taken = queue->at(slot);
  taken.is_resolved = false;
  taken.generation = queue->generation.load(std::memory_order_relaxed);
  taken.submitted = queue->needs_times.load(std::memory_order_relaxed)
                        ? monotonic_now()
                        : queue->calibrated_at.load(std::memory_order_relaxed);
  taken.span.record_submission();
  return slot;
}

void tacho_queue_end(tacho_queue* queue, std::uint32_t slot) noexcept {
  QueueSlot* ended = queue != nullptr ? queue->in_use(slot) : nullptr;
  if (ended == nullptr) return;
  if (queue->has_command_lists && queue->needs_times.load(std::memory_order_relaxed))
    ended->submitted = monotonic_now();
  ended->state.store(QueueSlot::State::ended, std::memory_order_release);
}

std::size_t tacho_queue_pending(tacho_queue* queue, std::uint32_t* slots, std::size_t most) noexcept {
  if (queue == nullptr || slots == nullptr) return 0;
  std::size_t count = 0;
  if (const ShortLock held(queue->slot_mutex); held) {
    queue->sweep([&](std::uint32_t slot, QueueSlot::State state) {
      if (state == QueueSlot::State::ended && count < most) slots[count++] = slot;
    });
  }
  return count;
}

void tacho_queue_resolve(tacho_queue* queue, std::uint32_t slot, std::uint64_t begin, std::uint64_t end) noexcept {
  QueueSlot* resolved = queue != nullptr ? queue->in_use(slot) : nullptr;
  if (resolved == nullptr) return;
  resolved->is_resolved = true;
  std::optional<TimeRange> time;
  if (const ShortLock held(queue->clock_mutex); held) {
    time = queue->place(*resolved, begin, end);
    if (time && tacho_detail_on()) {
      queue->report_clock(resolved->span.sites(), time->to);
      resolved->span.record(queue->name, *time);
    }
  }
  if (!time) queue->record_drop(resolved->span.sites(), "bad_times");
}

void tacho_queue_release(tacho_queue* queue, std::uint32_t slot) noexcept {
  const QueueSlot* released = queue != nullptr ? queue->in_use(slot) : nullptr;
  if (released == nullptr) return;
  if (!released->is_resolved) queue->record_drop(released->span.sites(), "no_times");
  queue->free_slot(slot);
}

void tacho_queue_discard(tacho_queue* queue, std::uint32_t slot) noexcept {
  if (queue != nullptr && queue->in_use(slot) != nullptr) queue->free_slot(slot);
}
