#include "collectors/stalls/timed_waits.hpp"

#include <sched.h>

#include <algorithm>
#include <new>

#include "collectors/stalls/wait_objects.hpp"
#include "platform/clock.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

// Enough for a large pool of workers to wake at once. Only the slots that are used take memory.
constexpr std::size_t kSlots = 512;

constexpr std::size_t kAddressBytes = sizeof(std::uint64_t);

// The registers of the function that calls this, as they are when it returns.
[[gnu::noinline]] Registers callers_registers() {
  return {reinterpret_cast<std::uint64_t>(__builtin_return_address(0)),
          reinterpret_cast<std::uint64_t>(__builtin_dwarf_cfa()),
          *static_cast<const std::uint64_t*>(__builtin_frame_address(0))};
}

// Leaves out Tacho's own frames: those inside the function that returns to `caller`.
Bytes from_callee_of(std::uint64_t caller, Bytes addresses) {
  for (std::size_t at = kAddressBytes; at < addresses.size(); at += kAddressBytes) {
    if (load<std::uint64_t>(addresses.data() + at) == caller) return addresses.subspan(at - kAddressBytes);
  }
  return addresses;
}

}  // namespace

// Most recordings have no timed wait, so the first one maps the pool.
bool TimedWaits::has_pool() {
  if (PoolState absent = PoolState::absent;
      pool_state_ == absent && pool_state_.compare_exchange_strong(absent, PoolState::allocating)) {
    pool_state_ = reports_.allocate(kSlots) ? PoolState::ready : PoolState::failed;
  }
  for (Timeout timeout(100 * kMillisecond); pool_state_ == PoolState::allocating && !timeout.expired();) sched_yield();
  return pool_state_ != PoolState::allocating;  // a pool without memory counts each wait as lost
}

bool TimedWaits::report(const TimedWait& wait) {
  return has_pool() && reports_.fill([&](Report& report) {
    report.tid = current_tid();
    report.thread_name = own_name();
    report.begin = wait.begin;
    report.end = wait.end;
    report.call.assign(wait.call);
    WaitObject& object = *new (&report.object) WaitObject{.kind = wait.object, .name = {}, .id = wait.object_id};
    object.holder = wait.holder;
    set_name(object, wait.object_name);
    if (wait.descriptor)
      describe_descriptor(FixedText<48>::of("/proc/thread-self/fd/", *wait.descriptor).c_str(), object);
    report.kind.assign(object.kind);
    report.waker = wait.waker;
    report.caller = wait.caller;
    report.stack.take(callers_registers(), report.tid);
  });
}

// A thread that records no event has no other source of its name.
void TimedWaits::name_thread(WatchedThread* thread, const ThreadName& name, Nanos time) {
  if (thread == nullptr || thread->has_events || thread->is_named || name.empty()) return;
  thread->is_named = sink_.offer_record({sink_.site(kThreadNameSite), time, {thread->task.tid}, {}, name.view()});
}

void TimedWaits::write_report(const Report& report, WatchedThreads& threads) {
  // If the wait was written as an ongoing stall, this event must come before that stall's end, for a reader to join the
  // two. Otherwise it is dated as late as possible, so that it stays in the newest part of the trace.
  WatchedThread* thread = threads.find_or_add(report.tid);
  Nanos time = report.end - 1;
  if (thread != nullptr) {
    for (const Nanos seen : {thread->stall != 0 ? thread->read_at : 0, thread->last_stall_seen}) {
      if (seen >= report.begin) time = std::min(time, seen);
    }
  }

  name_thread(thread, report.thread_name, time);
  if (WatchedThread* other = threads.find(std::max(report.object.holder, report.waker));
      other != nullptr && !other->is_named && !other->has_events) {
    name_thread(other, NameLookup().find(other->task.tid), time);
  }

  const Bytes whole = unwinder_.unwind(report.stack.registers, report.stack.bytes(), time).addresses;
  Bytes addresses = from_callee_of(report.caller, whole);
  addresses = addresses.first(std::min(addresses.size(), RecordedStall::kMostFrames * kAddressBytes));
  unwinder_.log_modules_of(addresses, time);

  const auto begin = static_cast<Word>(report.begin);
  const auto end = static_cast<Word>(report.end);
  if (stall_site_ == 0) stall_site_ = sink_.site(kTimedStallSite);
  sink_.add_record({stall_site_,
                    time,
                    {report.tid, end, report.waker, begin, begin, report.object.id, report.object.holder, 0},
                    {report.call, report.kind, report.object.name, as_text(addresses)}});
  sink_.offer_record({end_site_, report.end, {report.tid, end}});
}

void TimedWaits::write(WatchedThreads& threads) {
  if (pool_state_ < PoolState::ready) return;
  reports_.drain([&](const Report& report) { write_report(report, threads); });
  if (const std::uint64_t lost = reports_.take_lost(); lost != 0) sink_.add_lost(monotonic_now(), lost);
}

}  // namespace tacho
