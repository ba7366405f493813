// The function behind TRACE_STACK.
#include <tacho/tacho.h>

#include <algorithm>
#include <array>

#include "collectors/unwind/recorded_code.hpp"
#include "platform/compiler.hpp"
#include "sdk/record/own_stack.hpp"

TACHO_NEVER_INLINE void tacho_detail_stack(std::uint32_t depth, const void* caller) noexcept {
  static constinit tacho_detail_site site{0, 0, TACHO_KIND_INSTANT, 0, 0, "", "", ""};
  if (depth == 0 || !tacho_detail_on() || !tacho_detail_admitted(&site, nullptr)) return;

  std::array<std::uint64_t, 128> room;
  const std::span addresses = std::span(room).first(std::min<std::size_t>(depth, room.size()));
  addresses[0] = reinterpret_cast<std::uintptr_t>(caller != nullptr ? caller : TACHO_RETURN_ADDRESS());
  const std::size_t count = std::max<std::size_t>(tacho::walk_own_stack(addresses[0], addresses), 1);
  // A reader treats the first address as an instruction's, so move it from the return address back into the call.
  --addresses[0];
  for (const std::uint64_t address : addresses.first(count)) tacho::recorded_code.add(address);

  const tacho_text bytes{reinterpret_cast<const char*>(room.data()), count * sizeof room[0]};
  const tacho_arg stack = tacho_detail_arg("addresses", TACHO_DETAIL_TYPE_BYTES, 0, 0, bytes);
  const tacho_detail_event event{tacho_dynamic("call stack"), nullptr, &stack, 1, 0};
  tacho_detail_record(&site, &event);
}
