#include "sdk/session/crash_note.hpp"

#include "formats/write/about.hpp"

namespace tacho {
namespace {

// A garbage collector may take thousands of faults a second, and walking the stack at each would slow it.
constexpr Nanos kMinTimeBetweenWalks = 100 * kMillisecond;
constexpr Nanos kExpiry = 30 * kSecond;
constexpr std::uintptr_t kMaxHandlerStackDepth = 64 << 10;

}  // namespace

void CrashNote::write(const Fault& fault, Finality finality) {
  BufferHeader& header = storage_.buffer().header();
  const bool fatal = finality == Finality::fatal;
  const TimedLock held(mutex_, fatal ? kSecond : 0);
  if (!held || fatal_ || !storage_.reserve(Storage::kCrash, BufferLayout::kCrashBytes)) return;
  fatal_ = fatal;

  // If the program's handler has passed the fault on with raise() or abort(), the first note is kept: it has the
  // original stack.
  const bool passed_on = tid_ == fault.tid && signal_ == fault.signal && has_stack_ && !fault.address;
  if (fatal && passed_on) return;

  const Nanos now = monotonic_now();
  header.crash_size = 0;
  ByteWriter out(storage_.buffer().crash());
  write_record(out, "crash", fault.signal, fault.code, fault.address ? FixedText<24>::of(*fault.address).view() : "",
               fault.tid, now);
  header.crash_size = static_cast<std::uint32_t>(out.size());
  signal_ = fault.signal;
  time_ = now;
  handler_frame_ = 0;
  tid_ = fault.tid;

  has_stack_ = fatal || last_walk_ == 0 || now - last_walk_ > kMinTimeBetweenWalks;
  if (!has_stack_) return;
  last_walk_ = now;
  write_stack(fault, out);
  header.crash_size = static_cast<std::uint32_t>(out.size());
}

void CrashNote::set_handler_frame(const void* frame) {
  if (is_of_this_thread()) handler_frame_ = reinterpret_cast<std::uintptr_t>(frame);
}

void CrashNote::clear(std::uint32_t tid) {
  const TimedLock held(mutex_, 0);
  if (!held || fatal_ || tid_ != tid) return;
  storage_.buffer().header().crash_size = 0;
  tid_ = 0;
  writer_.resume_after_crash_handler();
}

void CrashNote::clear_if_handler_was_left(const SignalsBlocked& blocked) {
  if (tid_ == 0 || blocked.was_blocked(signal_)) return;
  const char local = 0;
  if (handler_frame_ - reinterpret_cast<std::uintptr_t>(&local) >= kMaxHandlerStackDepth) clear();
}

void CrashNote::clear_if_expired() {
  if (const std::uint32_t tid = tid_; tid != 0 && monotonic_now() - time_ > kExpiry) clear(tid);
}

}  // namespace tacho
