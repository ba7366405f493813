#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "platform/signal_stack.hpp"

namespace tacho {
namespace {

constexpr unsigned long kSignalFrameSizeTag = 51;  // AT_MINSIGSTKSZ, which old headers lack

}  // namespace

// syscall() is already bound by now. Lazily binding another function would take 3 KiB of a small stack.
bool exchange_signal_stack(const void* next, void* before) { return syscall(SYS_sigaltstack, next, before) == 0; }

void install_signal_stack(std::span<std::uint8_t> stack) {
  stack_t present{};
  if (stack.empty() || !exchange_signal_stack(nullptr, &present)) return;
  // A signal whose frame does not fit the stack kills the process. Replace such a stack, since Tacho's handlers use it.
  if ((present.ss_flags & SS_DISABLE) == 0 && present.ss_size >= getauxval(kSignalFrameSizeTag) + 1024) return;
  const stack_t ours{.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  exchange_signal_stack(&ours, nullptr);
}

bool remove_signal_stack(std::span<std::uint8_t> stack) {
  stack_t present{};
  if (!exchange_signal_stack(nullptr, &present) || present.ss_sp != stack.data()) return true;
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  return exchange_signal_stack(&none, nullptr);
}

bool is_short_of_signal_stack(std::size_t needed) {
  stack_t present{};
  return exchange_signal_stack(nullptr, &present) && (present.ss_flags & SS_ONSTACK) != 0 &&
         static_cast<char*>(__builtin_frame_address(0)) < static_cast<char*>(present.ss_sp) + needed;
}

}  // namespace tacho
