// What the unwinder can learn from the instructions themselves, where registers or call frame information are missing.
#pragma once

#include <cstdint>
#include <optional>

#include "collectors/unwind/frame_rule.hpp"
#include "collectors/unwind/own_memory.hpp"

namespace tacho {

// Whether the instruction before this address is a call, as it is for a true return address.
bool follows_call(OwnMemory& memory, std::uint64_t address);

// Whether that call names this function, directly or through the linkage tables. Always false on arm64.
bool follows_call_of(OwnMemory& memory, std::uint64_t address, std::uint64_t function);

// How far below its frame pointer a function keeps its stack pointer.
struct FrameSize {
  std::uint64_t bytes = 0;
  bool is_exact = false;  // otherwise it is a lower bound: the function realigns its stack or calls alloca(), say
};

// Decodes the prologue of the function that `rule` is for, as far as it has run at `instruction`.
FrameSize frame_size_at(OwnMemory& memory, const FrameRule& rule, std::uint64_t instruction);

}  // namespace tacho
