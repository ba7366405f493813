#include "sdk/crash_note.hpp"

#include "formats/write/about.hpp"
#include "sdk/session.hpp"

namespace tacho {
namespace {

// A garbage collector may take thousands of faults a second, and walking the stack at each would slow it.
constexpr Nanos kBetweenWalks = 100 * kMillisecond;
constexpr Nanos kExpiry = 30 * kSecond;
constexpr std::uintptr_t kDeepestHandler = 64 << 10;

void clear(Session& session, std::uint32_t tid) {
  const Holding held(session.crash.mutex, 0);
  if (!held || session.crash.fatal || session.crash.tid != tid) return;
  session.header().crash_size = 0;
  session.crash.tid = 0;
  session.writer.wake_after_crash_handler();
}

bool is_below_handler_frame(const Session& session) {
  const char local = 0;
  return session.crash.handler_frame - reinterpret_cast<std::uintptr_t>(&local) < kDeepestHandler;
}

}  // namespace

void note_crash(Session& session, const Fault& fault, Finality finality) {
  CrashState& state = session.crash;
  const bool fatal = finality == Finality::fatal;
  const Holding held(state.mutex, fatal ? kSecond : 0);
  if (!held || state.fatal || !session.storage.reserve(Storage::kCrash, BufferLayout::kCrashBytes)) return;
  state.fatal = fatal;

  // The program's handler has passed the fault on, as raise() or abort(). The first note says more than this one would.
  const bool passed_on = state.tid == fault.tid && state.signal == fault.signal && state.has_stack && !fault.address;
  if (fatal && passed_on) return;

  const Nanos now = monotonic_now();
  session.header().crash_size = 0;
  ByteWriter out(session.buffer().crash());
  write_record(out, "crash", fault.signal, fault.code, fault.address ? FixedText<24>::of(*fault.address).view() : "",
               fault.tid, now);
  session.header().crash_size = static_cast<std::uint32_t>(out.size());
  state.signal = fault.signal;
  state.time = now;
  state.handler_frame = 0;
  state.tid = fault.tid;

  state.has_stack = fatal || state.last_walk == 0 || now - state.last_walk > kBetweenWalks;
  if (!state.has_stack) return;
  state.last_walk = now;
  write_stack(fault, out);
  session.header().crash_size = static_cast<std::uint32_t>(out.size());
}

void note_handler_frame(Session& session, const void* frame) {
  if (session.crash.tid == current_tid()) session.crash.handler_frame = reinterpret_cast<std::uintptr_t>(frame);
}

void clear_crash_note(Session& session) { clear(session, current_tid()); }

void withdraw_crash_note(Session& session, const SignalsBlocked& blocked) {
  if (session.crash.tid == 0 || blocked.was_blocked(session.crash.signal) || is_below_handler_frame(session)) return;
  clear_crash_note(session);
}

bool is_handling_crash(Session& session, const SignalsBlocked& blocked) {
  return session.crash.tid == current_tid() && blocked.was_blocked(session.crash.signal);
}

void expire_crash_note(Session& session) {
  if (const std::uint32_t tid = session.crash.tid; tid != 0 && monotonic_now() - session.crash.time > kExpiry)
    clear(session, tid);
}

}  // namespace tacho
