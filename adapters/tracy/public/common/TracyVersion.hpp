// The newest release of Tracy whose interface these headers have.
#ifndef TACHO_TRACY_VERSION_HPP
#define TACHO_TRACY_VERSION_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

namespace tracy {
namespace Version {
constexpr int Major = 0;
constexpr int Minor = 14;
constexpr int Patch = 0;
}  // namespace Version
}  // namespace tracy

#endif
