#include "collectors/stalls/blocked_call.hpp"

#include <sys/prctl.h>

#include <cerrno>

#include "collectors/common/proc_text.hpp"
#include "collectors/common/tasks.hpp"
#include "platform/file.hpp"

namespace tacho {

// A line is "running", "-1 SP IP", or "NUMBER ARGUMENT... SP IP".
std::optional<BlockedCall> BlockedCall::parse(std::string_view line) {
  BlockedCall call;
  if (!parse_number(take_until(line, " "), call.number)) return std::nullopt;
  if (call.number < 0) call.number = kNoCall;
  for (std::uint64_t& argument : call.arguments) {
    if (call.number != kNoCall && !take_hex(line, argument)) return std::nullopt;
  }
  if (!take_hex(line, call.stack_pointer) || !take_hex(line, call.instruction)) return std::nullopt;
  // A zombie has zeroes here, and so has a worker of io_uring.
  return call.stack_pointer != 0 && call.instruction != 0 ? std::optional(call) : std::nullopt;
}

std::optional<BlockedCall> BlockedCall::of_thread(std::uint32_t proc_id) {
  std::array<char, 256> buffer{};
  errno = 0;
  return parse(read_task_file(proc_id, "syscall", buffer));
}

Message why_calls_are_hidden() {
  std::array<char, 256> buffer{};
  if (!read_small_file("/proc/thread-self/syscall", buffer).empty()) return {};
  const Errno error{errno};
  if (prctl(PR_GET_DUMPABLE) != 1 && (error.number == EACCES || error.number == EPERM)) {
    return Message::of(
        "the process is not dumpable, as after a change of user, so the kernel hides its threads' calls; "
        "prctl(PR_SET_DUMPABLE, 1) shows them again");
  }
  return Message::of("/proc/thread-self/syscall cannot be read: ", error);
}

}  // namespace tacho
