// The call stack at a fault, with the modules that it runs through. For signal handlers, one thread at a time.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/bytes.hpp"

namespace tacho {

// On Windows, `signal` is the number of the Linux signal that corresponds to the exception or console event.
struct Fault {
  int signal;
  int code;  // si_code, or the exception's
  std::optional<std::uint64_t> address;
  std::uint32_t tid;
  void* context;  // the thread's registers; null if a handler that chains to ours gave none
};

// Initialises the unwinder, which is not safe to do inside a signal handler.
void prepare_stack_walk();

// Writes `frame` records. The stack may be corrupt, and the unwinder may wait for a lock: a fault or a
// time-out ends the walk with what it has.
void write_stack(const Fault& fault, ByteWriter& out);

// A handler must call this first. If the signal is a fault or a time-out inside write_stack(), it does not return.
void leave_stack_walk_if_inside();

// The `module` about records on Windows, where a trace lists every module; empty on Linux. They only grow.
Bytes module_records();

}  // namespace tacho
