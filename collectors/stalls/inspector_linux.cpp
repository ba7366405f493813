#include "collectors/stalls/inspector.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "collectors/common/system_calls.hpp"
#include "collectors/stalls/wait_objects.hpp"

namespace tacho {

void ThreadInspector::walk_stack(const BlockedCall& call, Nanos now, RecordedStall& stall) {
  const Bytes stack = Bytes(stack_).first(memory_.read(call.stack_pointer, stack_, ResidentMemory::Gaps::zeroes));
  const Bytes addresses = unwinder_.unwind({call.instruction, call.stack_pointer}, stack, now).addresses;
  unwinder_.log_modules_of(addresses, now);
  stall.depth = std::min(addresses.size() / sizeof(std::uint64_t), stall.addresses.size());
  std::memcpy(stall.addresses.data(), addresses.data(), stall.depth * sizeof(std::uint64_t));
}

ThreadInspector::Outcome ThreadInspector::inspect(const Task& task, Nanos cpu_time, Nanos now, RecordedStall& stall) {
  const std::optional<BlockedCall> call = BlockedCall::of_thread(task.proc_id);
  if (!call) return errno == EACCES || errno == EPERM ? Outcome::hidden : Outcome::not_blocked;

  walk_stack(*call, now, stall);
  const std::string_view name = system_call_name(call->number);
  stall.object = {};
  stall.call.assign(name);
  if (call->number == BlockedCall::kNoCall) {
    // A thread that a debugger has stopped also shows no call, so check that this one is asleep.
    const char state = state_of(task.proc_id);
    if (state != 'D' && state != 'S') return Outcome::not_blocked;
    stall.object.kind = "page";
  } else if (name.empty()) {
    stall.call.assign("syscall_", call->number);
  } else if (name == "futex") {
    futexes_.describe(*call, stall.depth > 1 ? stall.addresses[1] : 0, stall.object);
  } else {
    describe_wait(name, *call, task.proc_id, memory_, stall.object);
  }

  // A thread that has run has used CPU time. The call is compared too, for a kernel whose clock is coarse.
  const bool unchanged = BlockedCall::of_thread(task.proc_id) == call && running_time_of(task.tid) == cpu_time;
  return unchanged ? Outcome::blocked : Outcome::not_blocked;
}

}  // namespace tacho
