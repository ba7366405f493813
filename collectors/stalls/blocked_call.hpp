// Where another thread of this process is blocked, as the kernel tells it in /proc without disturbing the thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/text.hpp"

namespace tacho {

struct BlockedCall {
  // As `number`: the thread entered the kernel by a fault, and there are no arguments.
  static constexpr long kNoCall = -1;

  bool operator==(const BlockedCall&) const = default;

  // Parses a line of /proc/PID/task/TID/syscall. Returns nothing if the thread is running, or has no code outside the
  // kernel.
  static std::optional<BlockedCall> parse(std::string_view line);

  // Returns nothing in the same cases, with errno 0; or if the file cannot be read, with errno set.
  static std::optional<BlockedCall> of_thread(std::uint32_t proc_id);

  long number = kNoCall;
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stack_pointer = 0;
  std::uint64_t instruction = 0;
};

// Empty if this process can read its threads' calls.
Message why_calls_are_hidden();

}  // namespace tacho
