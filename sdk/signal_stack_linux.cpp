#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "platform/mapping.hpp"
#include "platform/roomy_stack.hpp"
#include "platform/sync.hpp"
#include "sdk/libc_wrappers.hpp"
#include "sdk/signal_stack.hpp"

namespace tacho {
namespace {

constexpr unsigned long kSignalFrameSizeTag = 51;  // AT_MINSIGSTKSZ, which old headers lack

// Through syscall(), which is bound by now. Binding another function would take 3 KiB of a small stack.
bool exchange_signal_stack(const stack_t* next, stack_t* before) { return syscall(SYS_sigaltstack, next, before) == 0; }

stack_t described(std::span<std::uint8_t> stack) {
  return {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
}

// The lowest bytes of a large stack's mapping. The rest is the stack, whose odd size helps to tell it from others.
struct LargeStackHeader {
  const LargeStackHeader* self;
  stack_t small;
};

// A SignalStackHook.
void show_small_stack(stack_t& old, bool replaced) {
  if ((old.ss_flags & SS_DISABLE) != 0 || old.ss_size != kRoomyStackBytes - sizeof(LargeStackHeader)) return;
  LargeStackHeader* const header = static_cast<LargeStackHeader*>(old.ss_sp) - 1;
  if (header->self != header) return;
  old.ss_sp = header->small.ss_sp;
  old.ss_size = header->small.ss_size;
  if (replaced) Mapping::adopt({reinterpret_cast<std::uint8_t*>(header), kRoomyStackBytes});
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

bool is_short_of_signal_stack(std::size_t needed) {
  stack_t present{};
  return exchange_signal_stack(nullptr, &present) && (present.ss_flags & SS_ONSTACK) != 0 &&
         static_cast<char*>(__builtin_frame_address(0)) < static_cast<char*>(present.ss_sp) + needed;
}

void call_on_large_signal_stack(void (*function)(const void*), const void* argument) {
  const int program_errno = errno;
  const Mapping stack = Mapping::anonymous(kRoomyStackBytes, Mapping::Children::get_copy);
  errno = program_errno;
  if (!stack) return function(argument);

  // The kernel allows the exchange only once the thread has left the small stack. A signal before it would be put at
  // the top of that stack, over the frame of this one.
  std::optional<SignalsBlocked> blocked(std::in_place);
  LargeStackHeader& header = *reinterpret_cast<LargeStackHeader*>(stack.data());
  const auto run = [&] {
    const stack_t large = described(stack.bytes().subspan(sizeof header));
    header.self = &header;
    exchange_signal_stack(&large, &header.small);
    signal_stack_hook = show_small_stack;
    blocked.reset();
    function(argument);
  };
  call_on_stack(
      stack.bytes(), [](const void* erased) { (*static_cast<decltype(&run)>(erased))(); }, &run);
  exchange_signal_stack(&header.small, nullptr);
}

}  // namespace tacho
