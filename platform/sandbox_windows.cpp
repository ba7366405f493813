#include "platform/sandbox.hpp"

namespace tacho {

bool under_seccomp_filter() { return false; }
std::optional<std::uint64_t> address_space_limit() { return std::nullopt; }

}  // namespace tacho
