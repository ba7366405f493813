#include <optional>

#include "platform/large_stack.hpp"
#include "platform/signal_stack.hpp"
#include "platform/sync.hpp"
#include "sdk/process/large_signal_stack.hpp"
#include "sdk/process/libc_wrappers.hpp"

namespace tacho {
namespace {

// The lowest bytes of a large stack's mapping. The rest is the stack, whose odd size helps to tell it from others.
struct LargeStackHeader {
  const LargeStackHeader* self;
  stack_t small;
};

// A SignalStackHook.
void show_small_stack(stack_t& old, bool replaced) {
  if ((old.ss_flags & SS_DISABLE) != 0 || old.ss_size != kLargeStackBytes - sizeof(LargeStackHeader)) return;
  LargeStackHeader* const header = static_cast<LargeStackHeader*>(old.ss_sp) - 1;
  if (header->self != header) return;
  old.ss_sp = header->small.ss_sp;
  old.ss_size = header->small.ss_size;
  if (replaced) Mapping::adopt({reinterpret_cast<std::uint8_t*>(header), kLargeStackBytes});
}

}  // namespace

void call_on_large_signal_stack(void (*function)(const void*), const void* argument) {
  const int program_errno = errno;
  const Mapping stack = Mapping::anonymous(kLargeStackBytes, Mapping::Children::get_copy);
  errno = program_errno;
  if (!stack) return function(argument);

  // The kernel lets a thread replace its alternate stack only after leaving it. A signal in between would be delivered
  // at the top of the small stack, over the running handler's frame, so signals are blocked until then.
  std::optional<SignalsBlocked> blocked(std::in_place);
  LargeStackHeader& header = *reinterpret_cast<LargeStackHeader*>(stack.data());
  const auto run = [&] {
    const stack_t large{.ss_sp = &header + 1, .ss_flags = 0, .ss_size = stack.size() - sizeof header};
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
