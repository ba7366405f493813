#include "platform/large_stack.hpp"
#include "platform/windows.hpp"

// GCC 12 takes GetCurrentFiber()'s offset from GS for a pointer into the first page.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif

namespace tacho {
namespace {

struct FiberCall {
  void (*function)(const void*);
  const void* argument;
  void* caller;
};

void WINAPI run(void* erased) {
  const FiberCall& call = *static_cast<const FiberCall*>(erased);
  call.function(call.argument);
  SwitchToFiber(call.caller);
}

}  // namespace

std::size_t stack_left() {
  ULONG_PTR low = 0;
  ULONG_PTR high = 0;
  GetCurrentThreadStackLimits(&low, &high);
  const auto here = reinterpret_cast<ULONG_PTR>(&low);
  return here > low && here < high ? here - low : 0;
}

// The system checks the stack pointer against the limits that it knows of, so another stack must be a fiber's.
void call_on_large_stack(void (*function)(const void*), const void* argument) {
  FiberCall call{function, argument, nullptr};
  void* fiber = stack_left() < kLargeStackBytes / 2 ? CreateFiberEx(0, kLargeStackBytes, 0, run, &call) : nullptr;
  if (fiber == nullptr) return function(argument);

  const bool converts = IsThreadAFiber() == 0;
  call.caller = converts ? ConvertThreadToFiber(nullptr) : GetCurrentFiber();
  if (call.caller != nullptr) {
    SwitchToFiber(fiber);
    if (converts) ConvertFiberToThread();
  } else {
    function(argument);
  }
  DeleteFiber(fiber);
}

}  // namespace tacho
