// The call stack at a fault, with the modules that it runs through. For signal handlers, one thread at a time.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>

#include "formats/bytes.hpp"

namespace tacho {

// A handler's arguments. A handler that chains to ours may leave the pointers null.
struct Fault {
  int signal;
  const siginfo_t* info;
  void* context;

  [[nodiscard]] std::optional<std::uint64_t> address() const {
    const bool has_one = info != nullptr && info->si_code > 0 && info->si_code != SI_KERNEL;
    return has_one ? std::optional(reinterpret_cast<std::uint64_t>(info->si_addr)) : std::nullopt;
  }
};

// Does outside a handler what the first walk would otherwise do inside one.
void prepare_stack_walk();

// Writes `frame` records. The stack may be corrupt, and the unwinder may wait for a lock: a fault or a
// time-out ends the walk with what it has.
void write_stack(const Fault& fault, ByteWriter& out);

// The first thing for a handler to call: if the signal is such a fault or time-out, it does not return.
void leave_stack_walk_if_inside();

}  // namespace tacho
