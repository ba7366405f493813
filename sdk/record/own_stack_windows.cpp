#include <algorithm>

#include "platform/windows.hpp"
#include "sdk/record/own_stack.hpp"

namespace tacho {

std::size_t walk_own_stack(std::uint64_t first, std::span<std::uint64_t> addresses) {
  static_assert(sizeof(void*) == sizeof(std::uint64_t));
  constexpr DWORD kMaxOwnFrames = 16;
  void* frame = nullptr;
  for (DWORD skipped = 0; skipped < kMaxOwnFrames && RtlCaptureStackBackTrace(skipped, 1, &frame, nullptr) == 1;
       ++skipped) {
    if (reinterpret_cast<std::uintptr_t>(frame) != first) continue;
    // Using the result here also prevents a tail call, which would skip one frame too many.
    const std::size_t count = RtlCaptureStackBackTrace(skipped, static_cast<DWORD>(addresses.size()),
                                                       reinterpret_cast<void**>(addresses.data()), nullptr);
    return std::min(count, addresses.size());
  }
  return 0;
}

}  // namespace tacho
