// Tracy's macros for Vulkan zones. They compile, and record nothing.
#ifndef TACHO_TRACY_VULKAN_HPP
#define TACHO_TRACY_VULKAN_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <tracy/Tracy.hpp>

namespace tracy {
class VkCtx {};
}  // namespace tracy
using TracyVkCtx = tracy::VkCtx*;

#define TracyVkContext(...) nullptr
#define TracyVkContextCalibrated(...) nullptr
#define TracyVkContextHostCalibrated(...) nullptr
#define TracyVkContextName(...)
#define TracyVkDestroy(...)
#define TracyVkCollect(...)
#define TracyVkCollectHost(...)
#define TracyVkZone(...)
#define TracyVkZoneC(...)
#define TracyVkZoneS(...)
#define TracyVkZoneCS(...)
#define TracyVkNamedZone(...)
#define TracyVkNamedZoneC(...)
#define TracyVkNamedZoneS(...)
#define TracyVkNamedZoneCS(...)
#define TracyVkZoneTransient(...)
#define TracyVkZoneTransientS(...)

#endif
