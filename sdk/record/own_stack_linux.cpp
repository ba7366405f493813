#include <unwind.h>

#include "sdk/record/own_stack.hpp"

namespace tacho {

std::size_t walk_own_stack(std::uint64_t first, std::span<std::uint64_t> addresses) {
  struct OwnWalk {
    std::uint64_t first;
    std::span<std::uint64_t> addresses;
    std::size_t count;
  } walk{first, addresses, 0};
  const auto add_frame = [](_Unwind_Context* context, void* argument) {
    auto& [wanted, found, count] = *static_cast<OwnWalk*>(argument);
    const std::uint64_t address = _Unwind_GetIP(context);
    if (count > 0 ? address != 0 : address == wanted) found[count++] = address;
    return count < found.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  if (!addresses.empty()) _Unwind_Backtrace(add_frame, &walk);
  return walk.count;
}

}  // namespace tacho
