// Turns a thread's registers and a copy of its stack into return addresses, with frame pointers or without.
//
// It is safe whatever the program is doing. It uses no heap and takes no lock. It reads the program's memory only
// through OwnMemory, so an unloaded module or a stack of garbage shortens the result and cannot fault.
//
// One thread at a time may use it, with about 16 KiB of stack. It must live in a Mapped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/findings.hpp"
#include "collectors/unwind/code_map.hpp"
#include "collectors/unwind/frame_tables.hpp"
#include "collectors/unwind/jit_names.hpp"
#include "collectors/unwind/module_log.hpp"
#include "collectors/unwind/own_memory.hpp"
#include "platform/clock.hpp"

namespace tacho {

struct Registers {
  std::uint64_t instruction_pointer = 0;
  std::uint64_t stack_pointer = 0;
  std::optional<std::uint64_t> frame_pointer = {};
  std::optional<std::uint64_t> link_register = {};  // arm64 has one
};

struct UnwoundStack {
  Bytes addresses;     // a u64 for each frame: the instruction pointer, and then the return addresses
  bool whole = false;  // it reaches the start of the thread
};

class Unwinder {
 public:
  static constexpr std::size_t kMostFrames = 512;

  // Each module that a stack runs through gets a `module` record in `findings`. Until the first stack, nothing is
  // opened, read or written.
  Unwinder(Findings& findings, const CollectorThread& caller)
      : keeps_descriptors_(caller.own_descriptors), modules_(findings), jit_names_(findings) {}

  // `stack` is a copy of the memory from the stack pointer upwards, as it was at `time`. The result is valid until the
  // next call.
  UnwoundStack unwind(const Registers& registers, Bytes stack, Nanos time);

  // Returns the longest prefix of these 64-bit addresses that are all in code. A chain of frame pointers wanders into
  // the program's data where a function uses that register for something else.
  Bytes leading_code_addresses(Bytes addresses);

  // Closes its descriptors, which only the thread that opened them can do. It keeps none in the program's table.
  void close() { memory_.close(); }

  // For a caller that learns of every module as it is loaded: call this at the start and for each. That caller must add
  // the modules to modules() itself, since unwind() then no longer does.
  void notice_new_module() {
    logs_modules_ = false;
    code_.notice_new_mapping(monotonic_now());
  }
  // Writes the `module` records for a blocked thread's stack, also if notice_new_module() has been called.
  void log_modules_of(Bytes addresses, Nanos time) {
    for (ByteReader in(addresses); in.left() > 0;) code_.log(in.fixed<std::uint64_t>(), time);
    if (!keeps_descriptors_) close();
  }
  ModuleLog& modules() { return modules_; }

  // Names the JIT code in the stacks so far. unwind() does so too, but not at every call.
  void name_jit_code(bool force) { jit_names_.look_up(force); }

 private:
  struct Frame {
    Registers registers;
    bool was_interrupted = true;  // the instruction pointer is not a return address

    // A call may be its function's last instruction, so a return address may be in the next function.
    [[nodiscard]] std::uint64_t instruction() const {
      return registers.instruction_pointer - (was_interrupted ? 0 : 1);
    }
  };
  enum class Step { reached_caller, reached_start, failed };

  Step step(Frame& frame, const CodeMap::Region& region);
  Step step_by_rule(Frame& frame, const FrameRule& rule);
  Step step_without_rule(Frame& frame);
  std::optional<std::uint64_t> infer_frame_pointer(const Frame& frame, const FrameRule& rule);
  std::optional<std::uint64_t> evaluate(const Formula& formula, const Registers& registers,
                                        std::optional<std::uint64_t> cfa) const;
  [[nodiscard]] std::optional<std::uint64_t> stack_word(std::uint64_t address) const;
  bool is_return_address(std::optional<std::uint64_t> address);

  bool keeps_descriptors_;
  bool logs_modules_ = true;
  OwnMemory memory_{OwnMemory::Pages::may_be_on_disk};
  ModuleLog modules_;
  JitNames jit_names_;
  CodeMap code_{memory_, modules_};
  FrameTables tables_{memory_};

  // The state of the current unwind() call.
  Bytes stack_;
  std::uint64_t stack_address_ = 0;
  Nanos now_ = 0;
  std::array<std::uint8_t, kMostFrames * sizeof(std::uint64_t)> addresses_;
};

}  // namespace tacho
