#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "platform/mapping.hpp"
#include "platform/roomy_stack.hpp"
#include "platform/sync.hpp"
#include "sdk/signal_stack.hpp"

namespace tacho {
namespace {

constexpr std::ptrdiff_t kSmallStackBytes = 24 << 10;
constexpr unsigned long kSignalFrameSizeTag = 51;  // AT_MINSIGSTKSZ, which old headers lack

// Through syscall(), which is bound by now. Binding another function would take 3 KiB of a small stack.
bool exchange_signal_stack(const stack_t* next, stack_t* before) { return syscall(SYS_sigaltstack, next, before) == 0; }

stack_t described(std::span<std::uint8_t> stack) {
  return {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
}

}  // namespace

void install_signal_stack(std::span<std::uint8_t> stack) {
  stack_t present{};
  if (stack.empty() || !exchange_signal_stack(nullptr, &present)) return;
  // A signal that does not fit kills with SIGSEGV. The program may never get one there, but Tacho's handlers do.
  if ((present.ss_flags & SS_DISABLE) == 0 && present.ss_size >= getauxval(kSignalFrameSizeTag) + 1024) return;
  const stack_t ours = described(stack);
  exchange_signal_stack(&ours, nullptr);
}

bool remove_signal_stack(std::span<std::uint8_t> stack) {
  stack_t present{};
  if (!exchange_signal_stack(nullptr, &present) || present.ss_sp != stack.data()) return true;
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  return exchange_signal_stack(&none, nullptr);
}

bool is_on_small_signal_stack() {
  stack_t present{};
  return exchange_signal_stack(nullptr, &present) && (present.ss_flags & SS_ONSTACK) != 0 &&
         static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(present.ss_sp) < kSmallStackBytes;
}

void call_on_large_signal_stack(void (*function)(const void*), const void* argument) {
  const int program_errno = errno;
  const Mapping stack = Mapping::anonymous(kRoomyStackBytes, Mapping::Children::get_copy);
  errno = program_errno;
  if (!stack) return function(argument);

  // The kernel allows the exchange only once the thread has left the small stack. A signal before it would be put at
  // the top of that stack, over the frame of this one.
  std::optional<SignalsBlocked> blocked(std::in_place);
  stack_t small{};
  const auto run = [&] {
    const stack_t large = described(stack.bytes());
    exchange_signal_stack(&large, &small);
    blocked.reset();
    function(argument);
  };
  call_on_stack(
      stack.bytes(), [](const void* erased) { (*static_cast<decltype(&run)>(erased))(); }, &run);
  exchange_signal_stack(&small, nullptr);
}

}  // namespace tacho
