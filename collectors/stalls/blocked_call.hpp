// Where another thread of this process is blocked, as the kernel tells it in /proc without disturbing the thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/text.hpp"

namespace tacho {

struct BlockedCall {
  // The value of `number` if the thread entered the kernel by a fault. There are then no arguments.
  static constexpr long kNoCall = -1;

  bool operator==(const BlockedCall&) const = default;

  // Parses a line of /proc/PID/task/TID/syscall. Returns nothing if the thread is running, or has no code outside the
  // kernel.
  static std::optional<BlockedCall> parse(std::string_view line);

  // Like parse(), for a thread's file. If it returns nothing, errno is 0 unless the file could not be read.
  static std::optional<BlockedCall> of_thread(std::uint32_t proc_id);

  long number = kNoCall;
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t instruction = 0;
};

// Why this process cannot read its threads' system calls; empty if it can.
Message why_calls_are_hidden();

}  // namespace tacho
