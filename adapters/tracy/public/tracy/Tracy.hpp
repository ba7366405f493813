// Tracy's C++ macros, recorded by Tacho. docs/tracy.md says what each becomes.
#ifndef TACHO_TRACY_HPP
#define TACHO_TRACY_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <common/TachoTracy.h>

#include <common/TracyColor.hpp>
#include <common/TracySystem.hpp>
#ifdef TACHO_TRACY_ENABLED
#include <client/TracyLock.hpp>
#include <client/TracyProfiler.hpp>
#include <client/TracyScoped.hpp>
#endif

// ---- Zones ----

#define TACHO_TRACY_ZONE(zone, flags, function, name, depth, active)      \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_DECLARE_SITE(zone, flags, function); \
                         ::tracy::ScopedZone zone(TACHO_TRACY_SITE_OF(zone), name, TACHO_TRACY_DEPTH(depth), active))
#define ZoneNamedS(zone, depth, active) \
  TACHO_TRACY_ZONE(zone, TACHO_TRACY_SIGNATURE_FLAGS, TACHO_TRACY_SIGNATURE, nullptr, depth, active)
#define ZoneNamedNS(zone, name, depth, active) TACHO_TRACY_ZONE(zone, 0, TracyFunction, name, depth, active)
#define ZoneNamedCS(zone, color, depth, active) ZoneNamedS(zone, depth, active)
#define ZoneNamedNCS(zone, name, color, depth, active) ZoneNamedNS(zone, name, depth, active)
#define ZoneNamed(zone, active) ZoneNamedS(zone, TRACY_CALLSTACK, active)
#define ZoneNamedN(zone, name, active) ZoneNamedNS(zone, name, TRACY_CALLSTACK, active)
#define ZoneNamedC(zone, color, active) ZoneNamed(zone, active)
#define ZoneNamedNC(zone, name, color, active) ZoneNamedN(zone, name, active)

// Tacho copies what any zone needs, so a transient one differs only in that its name may change.
#define ZoneTransient(zone, active) ZoneNamed(zone, active)
#define ZoneTransientS(zone, depth, active) ZoneNamedS(zone, depth, active)
#define ZoneTransientNS(zone, name, depth, active)                                                              \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_DECLARE_SITE(zone, 0, TracyFunction);                                      \
                         ::tracy::ScopedZone zone(TACHO_TRACY_SITE_OF(zone), tacho_text{name, TACHO_UNTIL_NUL}, \
                                                  TACHO_TRACY_DEPTH(depth), active))
#define ZoneTransientN(zone, name, active) ZoneTransientNS(zone, name, TRACY_CALLSTACK, active)
#define ZoneTransientNC(zone, name, color, active) ZoneTransientN(zone, name, active)

// The zones of nested blocks all have the same variable.
#if !defined(TACHO_TRACY_ENABLED) || defined(TRACY_ALLOW_SHADOW_WARNING)
#define TACHO_TRACY_SHADOWING(...) __VA_ARGS__
#elif defined(__GNUC__) || defined(__clang__)
#define TACHO_TRACY_SHADOWING(...)                                                           \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"") __VA_ARGS__; \
  _Pragma("GCC diagnostic pop")
#else
#define TACHO_TRACY_SHADOWING(...)                                       \
  __pragma(warning(push)) __pragma(warning(disable : 4456)) __VA_ARGS__; \
  __pragma(warning(pop))
#endif
#define ZoneScopedS(depth) TACHO_TRACY_SHADOWING(ZoneNamedS(___tracy_scoped_zone, depth, true))
#define ZoneScopedNS(name, depth) TACHO_TRACY_SHADOWING(ZoneNamedNS(___tracy_scoped_zone, name, depth, true))
#define ZoneScopedCS(color, depth) ZoneScopedS(depth)
#define ZoneScopedNCS(name, color, depth) ZoneScopedNS(name, depth)
#define ZoneScoped ZoneScopedS(TRACY_CALLSTACK)
#define ZoneScopedN(name) ZoneScopedNS(name, TRACY_CALLSTACK)
#define ZoneScopedC(color) ZoneScoped
#define ZoneScopedNC(name, color) ZoneScopedN(name)

#define ZoneTextV(zone, text, size) TACHO_TRACY_IF_ENABLED((zone).Text(text, size))
#define ZoneTextVF(zone, ...) TACHO_TRACY_IF_ENABLED((zone).TextFmt(__VA_ARGS__))
#define ZoneNameV(zone, name, size) TACHO_TRACY_IF_ENABLED((zone).Name(name, size))
#define ZoneNameVF(zone, ...) TACHO_TRACY_IF_ENABLED((zone).NameFmt(__VA_ARGS__))
#define ZoneValueV(zone, value) TACHO_TRACY_IF_ENABLED((zone).Value(value))
#define ZoneColorV(zone, color) TACHO_TRACY_IF_ENABLED((zone).Color(color))
#define ZoneIsActiveV(zone) TACHO_TRACY_EITHER((zone).IsActive(), false)
#define ZoneText(text, size) ZoneTextV(___tracy_scoped_zone, text, size)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneName(name, size) ZoneNameV(___tracy_scoped_zone, name, size)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneValue(value) ZoneValueV(___tracy_scoped_zone, value)
#define ZoneColor(color) ZoneColorV(___tracy_scoped_zone, color)
#define ZoneIsActive ZoneIsActiveV(___tracy_scoped_zone)

// ---- Frames, sections and plots ----

#define FrameMark TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark(TACHO_NULL))
#define FrameMarkNamed(name) TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark(name))
#define FrameMarkStart(name) TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark_start(name))
#define FrameMarkEnd(name) TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark_end(name))
#define FrameImage(image, width, height, offset, flip) \
  TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_image(image, width, height, offset, flip))

#define TracySectionEnterCategory(category, ...) TACHO_TRACY_EITHER(tacho_tracy_section_enter(category, __VA_ARGS__), 0)
#define TracySectionEnter(...) TracySectionEnterCategory(0, __VA_ARGS__)
#define TracySectionLeave(id) TACHO_TRACY_IF_ENABLED(tacho_tracy_section_leave(id))
#define TracySectionSetup(category, ...) TACHO_TRACY_IF_ENABLED(tacho_tracy_section_setup(category, __VA_ARGS__))

#define TracyPlot(name, value) TACHO_TRACY_IF_ENABLED(::tracy::Profiler::PlotData(name, value))
#define TracyPlotConfig(name, format, step, fill, color) \
  TACHO_TRACY_IF_ENABLED(::tracy::Profiler::ConfigurePlot(name, format, step, fill, color))

// ---- Messages ----

#define TracyMessageS(text, size, depth) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(___tracy_emit_message(text, size, TACHO_TRACY_DEPTH(depth))))
#define TracyMessage(text, size) TracyMessageS(text, size, TRACY_CALLSTACK)
#define TracyMessageLS(text, depth) TracyMessageS(text, TACHO_UNTIL_NUL, depth)
#define TracyMessageL(text) TracyMessageLS(text, TRACY_CALLSTACK)
#define TracyMessageC(text, size, color) TracyMessageCS(text, size, color, TRACY_CALLSTACK)
#define TracyMessageLC(text, color) TracyMessageLCS(text, color, TRACY_CALLSTACK)
#define TracyMessageLCS(text, color, depth) TracyMessageCS(text, TACHO_UNTIL_NUL, color, depth)
#define TracyMessageCS(text, size, color, depth) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(___tracy_emit_messageC(text, size, color, TACHO_TRACY_DEPTH(depth))))
#define TracyAppInfo(text, size) TACHO_TRACY_IF_ENABLED(___tracy_emit_message_appinfo(text, size))
#define TracyLogString(severity, color, depth, ...)                           \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(::tracy::Profiler::LogString( \
      ::tracy::MessageSourceType::User, severity, color, TACHO_TRACY_DEPTH(depth), __VA_ARGS__)))

// ---- Memory ----

#define TracyAllocNS(address, size, depth, pool) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(tacho_tracy_alloc(address, size, TACHO_TRACY_DEPTH(depth), pool)))
#define TracyFreeNS(address, depth, pool) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(tacho_tracy_free(address, TACHO_TRACY_DEPTH(depth), pool)))
#define TracyMemoryDiscardS(pool, depth) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(tacho_tracy_free_all(pool, TACHO_TRACY_DEPTH(depth))))
#define TracyAllocN(address, size, pool) TracyAllocNS(address, size, TRACY_CALLSTACK, pool)
#define TracyAllocS(address, size, depth) TracyAllocNS(address, size, depth, TACHO_NULL)
#define TracyAlloc(address, size) TracyAllocS(address, size, TRACY_CALLSTACK)
#define TracyFreeN(address, pool) TracyFreeNS(address, TRACY_CALLSTACK, pool)
#define TracyFreeS(address, depth) TracyFreeNS(address, depth, TACHO_NULL)
#define TracyFree(address) TracyFreeS(address, TRACY_CALLSTACK)
#define TracyMemoryDiscard(pool) TracyMemoryDiscardS(pool, TRACY_CALLSTACK)
#define TracySecureAlloc TracyAlloc
#define TracySecureAllocN TracyAllocN
#define TracySecureAllocS TracyAllocS
#define TracySecureAllocNS TracyAllocNS
#define TracySecureFree TracyFree
#define TracySecureFreeN TracyFreeN
#define TracySecureFreeS TracyFreeS
#define TracySecureFreeNS TracyFreeNS
#define TracySecureMemoryDiscard TracyMemoryDiscard
#define TracySecureMemoryDiscardS TracyMemoryDiscardS

// ---- Locks ----

#ifdef TACHO_TRACY_ENABLED
#define LockableBase(type) ::tracy::Lockable<type>
#define SharedLockableBase(type) ::tracy::SharedLockable<type>
#define TracyLockableN(type, lock, name) \
  ::tracy::Lockable<type> lock { name }
#define TracySharedLockableN(type, lock, name) \
  ::tracy::SharedLockable<type> lock { name }
#else
#define LockableBase(type) type
#define SharedLockableBase(type) type
#define TracyLockableN(type, lock, name) type lock
#define TracySharedLockableN(type, lock, name) type lock
#endif
#define TracyLockable(type, lock) TracyLockableN(type, lock, #type " " #lock)
#define TracySharedLockable(type, lock) TracySharedLockableN(type, lock, #type " " #lock)
#define LockableName(lock, name, size) TACHO_TRACY_IF_ENABLED((lock).CustomName(name, size))
#define LockMark(lock) static_cast<void>(lock)

// ---- Fibers and the profiler ----

#define TracyFiberEnter(fiber) TACHO_TRACY_IF_ENABLED(___tracy_fiber_enter(fiber))
#define TracyFiberEnterHint(fiber, group) TACHO_TRACY_IF_ENABLED(::tracy::Profiler::EnterFiber(fiber, group))
#define TracyFiberLeave TACHO_TRACY_IF_ENABLED(___tracy_fiber_leave())
#define TracySetProgramName(name) TACHO_TRACY_IF_ENABLED(tacho_tracy_program_name(name))
#define TracyParameterRegister(callback, data) \
  TACHO_TRACY_IF_ENABLED(::tracy::Profiler::ParameterRegister(callback, data))
#define TracyParameterSetup(index, name, type, value) \
  TACHO_TRACY_IF_ENABLED(::tracy::Profiler::ParameterSetup(index, name, type, value))
#define TracySourceCallbackRegister(callback, data) \
  TACHO_TRACY_IF_ENABLED(::tracy::Profiler::SourceCallbackRegister(callback, data))
#define TracyNoop TACHO_TRACY_IF_ENABLED(static_cast<void>(0))
#define TracyParamTypeInt 0
#define TracyParamTypeBool 1
#define TracyParamTypeTrigger 2
#define TracyIsConnected TACHO_TRACY_EITHER((___tracy_connected() != 0), false)
#define TracyIsStarted TACHO_TRACY_EITHER((___tracy_profiler_started() != 0), false)

#endif
