#include "adapters/preload/event_loop.hpp"

#include <link.h>
#include <poll.h>
#include <sys/select.h>
#include <tacho/tacho.hpp>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "adapters/preload/long_calls.hpp"
#include "adapters/preload/wakers.hpp"

namespace tacho::preload {
namespace {

// A place from which the thread waits for events.
struct WaitSite {
  bool operator==(const WaitSite&) const = default;

  const void* caller = nullptr;
  std::uintptr_t stack = 0;  // lower is deeper
  bool is_epoll = false;
};

// XCB and Wayland's client library poll for each of the display server's replies.
bool is_in_display_library(const void* address) {
  return dl_iterate_phdr(
             [](dl_phdr_info* module, std::size_t /*size*/, void* wanted) -> int {
               const std::string_view path = module->dlpi_name;
               const std::string_view name = path.substr(path.rfind('/') + 1);
               if (!name.starts_with("libxcb.") && !name.starts_with("libwayland-client.")) return 0;
               const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(wanted) - module->dlpi_addr;
               return std::ranges::any_of(std::span(module->dlpi_phdr, module->dlpi_phnum), [&](const auto& segment) {
                 return offset - segment.p_vaddr < segment.p_memsz;
               });
             },
             const_cast<void*>(address)) != 0;
}

// A handler that waits for a reply also calls poll(), but from deeper in the stack than the loop that called it. So the
// loop is the outermost place that the thread keeps coming back to, and epoll wins over the others.
class LoopFinder {
 public:
  bool is_loop(const WaitSite& site, bool may_block) {
    const bool has_loop = loop_.caller != nullptr;
    if (has_loop && site.is_epoll == loop_.is_epoll && site.stack == loop_.stack) {
      turns_ = std::min(turns_ + 1, kMaxTurnsCounted);
      other_waits_ = 0;
      return true;
    }
    if (!site.is_epoll && (!may_block || site.caller == display_call_ || !is_repeated(site))) return false;
    const bool is_outer = site.is_epoll != loop_.is_epoll ? site.is_epoll : site.stack > loop_.stack;
    // The thread may have left its loop permanently, such as a loop that ran only during start-up.
    if (has_loop && !is_outer && (!may_block || ++other_waits_ <= kOtherWaitsPerTurn * turns_)) return false;
    if (is_in_display_library(site.caller)) {
      display_call_ = site.caller;
      return false;
    }
    loop_ = site;
    turns_ = 1;
    other_waits_ = 0;
    return true;
  }

 private:
  static constexpr unsigned kOtherWaitsPerTurn = 4;
  static constexpr unsigned kMaxTurnsCounted = 256;

  bool is_repeated(const WaitSite& site) {
    if (std::ranges::find(recent_, site) != recent_.end()) return true;
    recent_[recent_count_++ % recent_.size()] = site;
    return false;
  }

  WaitSite loop_;
  const void* display_call_ = nullptr;
  unsigned turns_ = 0;
  unsigned other_waits_ = 0;  // since the last turn
  std::array<WaitSite, 8> recent_{};
  unsigned recent_count_ = 0;
};

TACHO_THREAD_LOCAL LoopFinder finder;
TACHO_THREAD_LOCAL bool presents_frames = false;
// The recording_number under which the thread opened its turn or its wait; 0 if neither is open.
TACHO_THREAD_LOCAL std::uint32_t scope_is_open_in = 0;

// Ends the open turn, or the wait's scope if a longjmp() out of the wait has left that open instead.
void end_open_scope() {
  const std::uint32_t recording = std::exchange(scope_is_open_in, 0);
  if (recording != 0 && recording == recording_number.load(std::memory_order_relaxed)) TRACE_END();
}

void begin_wait(bool is_epoll) {
  end_open_scope();
  scope_is_open_in = recording_number.load(std::memory_order_relaxed);
  if (is_epoll) {
    TRACE_BEGIN_IN("idle", "epoll");
  } else {
    TRACE_BEGIN_IN("idle", "poll");
  }
}

void begin_turn() {
  end_open_scope();
  scope_is_open_in = recording_number.load(std::memory_order_relaxed);
  TRACE_BEGIN("loop");
}

template <DescribeWait kDescribe>
[[gnu::always_inline]] inline Word wait_for_events(const Call& call, bool is_epoll, bool may_block) {
  if (!times_calls()) return call();
  const WaitSite site{call.caller, reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()), is_epoll};
  if (presents_frames || !finder.is_loop(site, may_block) || !record_activity(ProgramKind::loop))
    return may_block ? timed<kDescribe>(call) : call();
  begin_wait(is_epoll);
  const Word result = call();
  begin_turn();
  return result;
}

bool on_several(const Call& /*call*/, Word /*result*/, tacho_wait& wait) {
  wait.object = "descriptors";
  return may_have_slept();
}

bool on_poll(const Call& call, Word result, tacho_wait& wait) {
  // After an error, the list may be unreadable.
  if (call.arguments[1] == 1 && static_cast<int>(result) >= 0) {
    wait.descriptor = &call.pointer<const pollfd>(0)->fd;
    if (static_cast<int>(result) > 0) wait.waker = last_writer_of(*wait.descriptor, wait.begin);
  }
  return on_several(call, result, wait);
}

// A timeout that is passed by pointer is not read, since the pointer may be bad.
[[gnu::always_inline]] inline Word call_epoll(const Call& call) {
  return wait_for_events<on_several>(call, true, call.integer(3) != 0);
}
[[gnu::always_inline]] inline Word call_epoll_with_timespec(const Call& call) {
  return wait_for_events<on_several>(call, true, true);
}

template <bool kHasMilliseconds>
[[gnu::always_inline]] inline Word call_poll(const Call& call) {
  if (call.arguments[1] == 0) return timed<on_sleep>(call);
  return wait_for_events<on_poll>(call, false, !kHasMilliseconds || call.integer(2) != 0);
}

[[gnu::always_inline]] inline Word call_select(const Call& call) {
  return call.integer(0) == 0 ? timed<on_sleep>(call) : wait_for_events<on_several>(call, false, true);
}

}  // namespace

void leave_event_loop() {
  if (!std::exchange(presents_frames, true)) end_open_scope();
}

TACHO_WRAP(epoll_wait, call_epoll)
TACHO_WRAP(epoll_pwait, call_epoll)
TACHO_WRAP(epoll_pwait2, call_epoll_with_timespec)
TACHO_WRAP(poll, call_poll<true>)
TACHO_WRAP(__poll_chk, call_poll<true>)
TACHO_WRAP(ppoll, call_poll<false>)
TACHO_WRAP(__ppoll_chk, call_poll<false>)
TACHO_WRAP(select, call_select)
TACHO_WRAP(pselect, call_select)

}  // namespace tacho::preload
