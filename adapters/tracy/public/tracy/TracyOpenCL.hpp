// Tracy's macros for OpenCL zones. They compile, and record nothing.
#ifndef TACHO_TRACY_OPENCL_HPP
#define TACHO_TRACY_OPENCL_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <tracy/Tracy.hpp>

using TracyCLCtx = void*;

#define TracyCLContext(...) nullptr
#define TracyCLContextName(...)
#define TracyCLDestroy(...)
#define TracyCLCollect(...)
#define TracyCLZoneSetEvent(...)
#define TracyCLNamedZoneSetEvent(...)
#define TracyCLZone(...)
#define TracyCLZoneC(...)
#define TracyCLZoneS(...)
#define TracyCLZoneCS(...)
#define TracyCLNamedZone(...)
#define TracyCLNamedZoneC(...)
#define TracyCLNamedZoneS(...)
#define TracyCLNamedZoneCS(...)
#define TracyCLZoneTransient(...)
#define TracyCLZoneTransientS(...)

#endif
