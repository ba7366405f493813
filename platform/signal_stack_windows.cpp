#include "platform/signal_stack.hpp"
#include "platform/windows.hpp"

namespace tacho {

// Handlers run on the thread's own stack, and Windows keeps only a few pages of it for after an overflow. A small stack
// is left as it is, and so is a guarantee that is larger already.
void install_signal_stack(std::span<std::uint8_t> /*stack*/) {
  constexpr ULONG kGuarantee = 32 << 10;
  ULONG bytes = kGuarantee;
  if (stack_left() < 16 * std::size_t{kGuarantee} || SetThreadStackGuarantee(&bytes) == 0 || !is_under_wine()) return;

  // Wine's stacks do not grow, so their guard page is at the very end whatever the guarantee.
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  VirtualProtect(reinterpret_cast<void*>(low + kGuarantee), 1, PAGE_READWRITE | PAGE_GUARD, &bytes);
}

bool remove_signal_stack(std::span<std::uint8_t> /*stack*/) { return true; }

}  // namespace tacho
