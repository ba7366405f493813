// The note in the buffer that says which signal ended the process. It is written before the program's own handler runs,
// since that may never return, and is withdrawn if the program recovers. A signal handler may call all of this.
#pragma once

#include "sdk/buffer/storage.hpp"
#include "sdk/session/crash_stack.hpp"
#include "sdk/session/writer_control.hpp"

namespace tacho {

// A fault is undecided while the program's own handler has it.
enum class Finality { undecided, fatal };

class CrashNote {
 public:
  CrashNote(Storage& storage, WriterControl& writer) : storage_(storage), writer_(writer) {}

  // Replaces any earlier note, unless that was fatal.
  void write(const Fault& fault, Finality finality);

  [[nodiscard]] bool is_of_this_thread() const { return tid_ == current_tid(); }
  [[nodiscard]] int signal() const { return signal_; }

  // These four concern only an undecided note of the calling thread. The thread counts as inside the handler while the
  // signal is blocked. A handler with SA_NODEFER leaves it unblocked, and is recognised by its stack frame instead.
  void set_handler_frame(const void* frame);
  void clear() { clear(current_tid()); }
  void clear_if_handler_was_left(const SignalsBlocked& blocked);
  [[nodiscard]] bool is_in_handler(const SignalsBlocked& blocked) const {
    return is_of_this_thread() && blocked.was_blocked(signal_);
  }

  // A process that has outlived a fault by a long time has recovered from it.
  void clear_if_expired();

 private:
  void clear(std::uint32_t tid);

  Storage& storage_;
  WriterControl& writer_;
  std::atomic<std::uint32_t> tid_ = 0;  // of the thread that faulted; 0 if there is no note
  std::atomic<int> signal_ = 0;
  std::atomic<Nanos> time_ = 0;
  std::atomic<std::uintptr_t> handler_frame_ = 0;
  std::atomic<bool> fatal_ = false;
  bool has_stack_ = false;
  Nanos last_walk_ = 0;
  Mutex mutex_;  // taken before Storage's
};

}  // namespace tacho
