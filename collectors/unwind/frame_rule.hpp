// Reads DWARF call frame information, as .eh_frame has it, which says for each instruction where its function's caller
// is found. The bytes may be garbage, since a module can be unloaded while they are copied: nothing here reads outside
// them, and every loop advances through them.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/bytes.hpp"

namespace tacho {

// How to compute a value: take `base` plus `offset`, load the word at that address if `loads`, and add `addend`.
struct Formula {
  // The canonical frame address (CFA) is the caller's stack pointer.
  enum class Base : std::uint8_t { unknown, zero, cfa, stack_pointer, frame_pointer, link_register };

  Base base = Base::unknown;
  bool loads = false;
  std::int32_t addend = 0;
  std::uint64_t offset = 0;  // modulo 2^64
};

// How to get from the registers at one instruction to those of the caller.
struct FrameRule {
  Formula cfa;
  Formula return_address;
  Formula frame_pointer;
  bool is_outermost = false;  // the thread starts here
  bool is_signal = false;     // the caller was interrupted, so its address is not a return address
  std::uint64_t function_begin = 0;
  std::uint64_t function_end = 0;
  std::uint64_t frame_pointer_set = 0;  // the instruction from which the CFA is first based on the frame pointer
};

// A copy of one entry of .eh_frame, from its length on: a frame description entry (FDE), which covers one function, or
// a common information entry (CIE), which several FDEs share.
struct FrameEntry {
  std::uint64_t address = 0;
  Bytes bytes;

  // The address of an FDE's CIE; nothing if this is a CIE itself.
  [[nodiscard]] std::optional<std::uint64_t> cie_address() const;
};

std::optional<std::uint64_t> function_begin_of(const FrameEntry& cie, const FrameEntry& fde);

// Returns nothing if the FDE does not cover the instruction, or cannot be understood.
std::optional<FrameRule> frame_rule_at(std::uint64_t instruction, const FrameEntry& cie, const FrameEntry& fde);

}  // namespace tacho
