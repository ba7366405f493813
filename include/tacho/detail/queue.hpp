// The owner of a queue. Programs get it through <tacho/queue.h>. This file is C++11, for the stand-in for Tracy.
#ifndef TACHO_DETAIL_QUEUE_HPP
#define TACHO_DETAIL_QUEUE_HPP

#include <tacho/detail/queue_api.h>

#include <memory>

namespace tacho {

// <tacho/detail/queue_api.h> says what each function does.
class Queue {
 public:
  // Valid until the next call of pending().
  struct Slots {
    const uint32_t* first;
    const uint32_t* after;

    const uint32_t* begin() const { return first; }
    const uint32_t* end() const { return after; }
    bool empty() const { return first == after; }
  };

  explicit Queue(const tacho_queue_info& info)
      : queue_(tacho_queue_create(&info)),
        slots_(queue_ == nullptr ? 0
               : info.slots != 0 ? info.slots
                                 : TACHO_DEFAULT_SLOTS),
        pending_(new uint32_t[slots_]) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { tacho_queue_destroy(queue_); }

  operator tacho_queue*() const { return queue_; }  // NOLINT(google-explicit-constructor): for the C functions
  uint32_t slots() const { return slots_; }

  void rename(tacho_text name) const { tacho_queue_rename(queue_, name); }
  void calibrate(uint64_t tick, int64_t before, int64_t after) const {
    tacho_queue_calibrate(queue_, tick, before, after);
  }
  void reset_clock(double ns_per_tick, uint32_t valid_bits) const {
    tacho_queue_reset_clock(queue_, ns_per_tick, valid_bits);
  }

  // Calibrates if that is due. `read(uint64_t& tick)` reads the device's clock, and returns whether it could.
  template <class Read>
  void keep_calibrated(Read read) const {
    // A reading that took longer than this was probably interrupted, and is made again.
    const int64_t kQuickReading = 20000;
    if (!tacho_queue_wants_calibration(queue_)) return;
    uint64_t best_tick = 0;
    int64_t best_before = 0;
    int64_t best_after = INT64_MAX;
    for (int tries = 0; tries < 3 && best_after - best_before > kQuickReading; ++tries) {
      uint64_t tick = 0;
      const int64_t before = tacho_now();
      if (!read(tick)) break;
      const int64_t after = tacho_now();
      if (after - before >= best_after - best_before) continue;
      best_tick = tick;
      best_before = before;
      best_after = after;
    }
    if (best_after != INT64_MAX) calibrate(best_tick, best_before, best_after);
  }

  void end(uint32_t slot) const { tacho_queue_end(queue_, slot); }
  // For one thread at a time.
  Slots pending() { return {pending_.get(), pending_.get() + tacho_queue_pending(queue_, pending_.get(), slots_)}; }
  void resolve(uint32_t slot, uint64_t begin_tick, uint64_t end_tick) const {
    tacho_queue_resolve(queue_, slot, begin_tick, end_tick);
  }
  void release(uint32_t slot) const { tacho_queue_release(queue_, slot); }
  void discard(uint32_t slot) const { tacho_queue_discard(queue_, slot); }

 private:
  tacho_queue* queue_;
  uint32_t slots_;
  std::unique_ptr<uint32_t[]> pending_;
};

namespace detail {

// Like a trace point, it starts the recording if that is due. It is true in a pause too.
inline bool is_recording() {
#ifdef TACHO_DISABLE
  return false;
#else
  tacho_detail_site site = {0, 0, TACHO_KIND_INSTANT, 0, 0, "", "", ""};
  if (tacho_detail_on()) tacho_detail_admit(&site);
  return tacho_detail_on();
#endif
}

// What a macro needs to begin a span, and where it leaves the slot.
struct QueueTicket {
  explicit QueueTicket(tacho_queue* on) : queue(on) {}

  // Whether a span of this site would be recorded. The site is null while nothing records.
  bool admit(tacho_detail_site* found) {
    site = found;
#ifdef TACHO_DISABLE
    return false;
#else
    return site != nullptr && tacho_detail_admitted(site, nullptr);
#endif
  }
  void begin(const tacho_detail_event& event) { slot = tacho_detail_queue_begin(queue, site, &event); }

  tacho_queue* queue;
  tacho_detail_site* site = nullptr;
  uint32_t slot = TACHO_NO_SLOT;
};

// A span that ends with its block. `Timer` has start(slot, commands...), which returns whether it has asked for the
// first timestamp and otherwise frees the slot, and stop(slot).
template <class Timer>
class QueueScope {
 public:
  explicit QueueScope(Timer& timer) : ticket(timer.queue()), timer_(timer) {}
  QueueScope(const QueueScope&) = delete;
  QueueScope& operator=(const QueueScope&) = delete;
  ~QueueScope() {
    if (ticket.slot != TACHO_NO_SLOT) timer_.stop(ticket.slot);
  }

  template <class... Commands>
  void start(Commands... commands) {
    if (ticket.slot != TACHO_NO_SLOT && !timer_.start(ticket.slot, commands...)) ticket.slot = TACHO_NO_SLOT;
  }

  QueueTicket ticket;

 private:
  Timer& timer_;
};

}  // namespace detail
}  // namespace tacho

#endif
