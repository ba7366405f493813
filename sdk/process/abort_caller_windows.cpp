#include "sdk/process/abort_caller.hpp"

#include <cstdlib>

#include "formats/bytes.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

// A function's address may be that of a jump to it: the linker's for an import, or for incremental linking.
const std::uint8_t* after_jumps(const std::uint8_t* code) {
  for (;;) {
    if (code[0] == 0xe9) {  // jmp rel32
      code += 5 + load<std::int32_t>(code + 1);
    } else if (code[0] == 0xff && code[1] == 0x25) {  // jmp [rip + rel32]
      code = load<const std::uint8_t*>(code + 6 + load<std::int32_t>(code + 2));
    } else {
      return code;
    }
  }
}

}  // namespace

bool is_inside_abort() {
  const auto start = reinterpret_cast<DWORD64>(after_jumps(reinterpret_cast<const std::uint8_t*>(&std::abort)));
  std::array<void*, 16> returns{};
  const USHORT depth = RtlCaptureStackBackTrace(0, static_cast<DWORD>(returns.size()), returns.data(), nullptr);
  return std::ranges::any_of(std::span(returns).first(depth), [start](void* address) {
    DWORD64 base = 0;
    const RUNTIME_FUNCTION* function = RtlLookupFunctionEntry(reinterpret_cast<DWORD64>(address) - 1, &base, nullptr);
    return function != nullptr && base + function->BeginAddress == start;
  });
}

}  // namespace tacho
