// Tracy's macros for OpenGL zones. They compile, and record nothing.
#ifndef TACHO_TRACY_OPENGL_HPP
#define TACHO_TRACY_OPENGL_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <tracy/Tracy.hpp>

#define TracyGpuContext
#define TracyGpuCollect
#define TracyGpuContextName(...)
#define TracyGpuZone(...)
#define TracyGpuZoneC(...)
#define TracyGpuZoneS(...)
#define TracyGpuZoneCS(...)
#define TracyGpuNamedZone(...)
#define TracyGpuNamedZoneC(...)
#define TracyGpuNamedZoneS(...)
#define TracyGpuNamedZoneCS(...)
#define TracyGpuZoneTransient(...)
#define TracyGpuZoneTransientS(...)

#endif
