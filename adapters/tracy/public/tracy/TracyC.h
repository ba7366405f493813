/* Tracy's C macros, recorded by Tacho. Programs may leave out the semicolon after one, so each brings its own. */
#ifndef TACHO_TRACY_C_H
#define TACHO_TRACY_C_H
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <client/TachoTracyFunctions.h>

#ifdef TACHO_TRACY_ENABLED
TACHO_INLINE TracyCZoneCtx tacho_tracy_begin(tacho_detail_site* site, const char* name, int32_t depth, bool active) {
  TracyCZoneCtx zone = {0, 0};
  if (!active || !tacho_detail_on()) return zone;
  if (depth > 0) tacho_detail_stack(TACHO_CAST(uint32_t, depth), TACHO_NULL);
  zone = tacho_tracy_push_zone();
  tacho_detail_begin(site, name, TACHO_UNTIL_NUL);
  return zone;
}
TACHO_INLINE void tacho_tracy_end(TracyCZoneCtx zone) {
  if (zone.active != 0) ___tracy_emit_zone_end(zone);
}
#endif

/* ---- Zones ---- */

/* In an inline function, each file may get a site of its own, which does no harm. */
#if defined(__clang__) && !defined(__cplusplus)
#define TACHO_TRACY_C_SITE(...)                                                                     \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"") \
      TACHO_TRACY_DECLARE_SITE(__VA_ARGS__);                                                        \
  _Pragma("clang diagnostic pop")
#else
#define TACHO_TRACY_C_SITE(zone, flags, function) TACHO_TRACY_DECLARE_SITE(zone, flags, function);
#endif
#define TACHO_TRACY_C_ZONE(zone, flags, function, name, depth, active)                                     \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_C_SITE(zone, flags, function) TracyCZoneCtx zone = tacho_tracy_begin( \
                             &TACHO_TRACY_SITE_OF(zone), name, TACHO_TRACY_DEPTH(depth), (active) != 0);)
#define TracyCZoneS(zone, depth, active) \
  TACHO_TRACY_C_ZONE(zone, TACHO_TRACY_SIGNATURE_FLAGS, TACHO_TRACY_SIGNATURE, TACHO_NULL, depth, active)
#define TracyCZoneNS(zone, name, depth, active) TACHO_TRACY_C_ZONE(zone, 0, __func__, name, depth, active)
#define TracyCZoneCS(zone, color, depth, active) TracyCZoneS(zone, depth, active)
#define TracyCZoneNCS(zone, name, color, depth, active) TracyCZoneNS(zone, name, depth, active)
#define TracyCZone(zone, active) TracyCZoneS(zone, TRACY_CALLSTACK, active)
#define TracyCZoneN(zone, name, active) TracyCZoneNS(zone, name, TRACY_CALLSTACK, active)
#define TracyCZoneC(zone, color, active) TracyCZone(zone, active)
#define TracyCZoneNC(zone, name, color, active) TracyCZoneN(zone, name, active)
#define TracyCZoneEnd(zone) TACHO_TRACY_IF_ENABLED(tacho_tracy_end(zone);)
#define TracyCZoneText(zone, text, size) TACHO_TRACY_IF_ENABLED(___tracy_emit_zone_text(zone, text, size);)
#define TracyCZoneTextF(zone, ...) TACHO_TRACY_IF_ENABLED(___tracy_emit_zone_text_fmt(zone, __VA_ARGS__);)
#define TracyCZoneName(zone, name, size) TACHO_TRACY_IF_ENABLED(___tracy_emit_zone_name(zone, name, size);)
#define TracyCZoneNameF(zone, ...) TACHO_TRACY_IF_ENABLED(___tracy_emit_zone_name_fmt(zone, __VA_ARGS__);)
#define TracyCZoneValue(zone, value) TACHO_TRACY_IF_ENABLED(___tracy_emit_zone_value(zone, value);)
#define TracyCZoneColor(zone, color) TACHO_TRACY_IF_ENABLED(___tracy_emit_zone_color(zone, color);)

/* ---- Frames and plots ---- */

#define TracyCFrameMark TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark(TACHO_NULL);)
#define TracyCFrameMarkNamed(name) TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark(name);)
#define TracyCFrameMarkStart(name) TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark_start(name);)
#define TracyCFrameMarkEnd(name) TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_mark_end(name);)
#define TracyCFrameImage(image, width, height, offset, flip) \
  TACHO_TRACY_IF_ENABLED(___tracy_emit_frame_image(image, width, height, offset, flip);)
#define TracyCPlot(name, value) TACHO_TRACY_IF_ENABLED(___tracy_emit_plot(name, value);)
#define TracyCPlotF(name, value) TACHO_TRACY_IF_ENABLED(___tracy_emit_plot_float(name, value);)
#define TracyCPlotI(name, value) TACHO_TRACY_IF_ENABLED(___tracy_emit_plot_int(name, value);)
#define TracyCPlotConfig(name, format, step, fill, color) \
  TACHO_TRACY_IF_ENABLED(___tracy_emit_plot_config(name, format, step, fill, color);)

/* ---- Messages ---- */

#define TracyCMessageS(text, size, depth) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(___tracy_emit_message(text, size, TACHO_TRACY_DEPTH(depth)));)
#define TracyCMessage(text, size) TracyCMessageS(text, size, TRACY_CALLSTACK)
#define TracyCMessageLS(text, depth) TracyCMessageS(text, TACHO_UNTIL_NUL, depth)
#define TracyCMessageL(text) TracyCMessageLS(text, TRACY_CALLSTACK)
#define TracyCMessageC(text, size, color) TracyCMessageCS(text, size, color, TRACY_CALLSTACK)
#define TracyCMessageLC(text, color) TracyCMessageLCS(text, color, TRACY_CALLSTACK)
#define TracyCMessageLCS(text, color, depth) TracyCMessageCS(text, TACHO_UNTIL_NUL, color, depth)
#define TracyCMessageCS(text, size, color, depth) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(___tracy_emit_messageC(text, size, color, TACHO_TRACY_DEPTH(depth)));)
#define TracyCAppInfo(text, size) TACHO_TRACY_IF_ENABLED(___tracy_emit_message_appinfo(text, size);)

/* ---- Memory ---- */

#define TracyCAllocNS(address, size, depth, pool) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(tacho_tracy_alloc(address, size, TACHO_TRACY_DEPTH(depth), pool));)
#define TracyCFreeNS(address, depth, pool) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(tacho_tracy_free(address, TACHO_TRACY_DEPTH(depth), pool));)
#define TracyCMemoryDiscardS(pool, depth) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_WITH_FRAME(tacho_tracy_free_all(pool, TACHO_TRACY_DEPTH(depth)));)
#define TracyCAllocN(address, size, pool) TracyCAllocNS(address, size, TRACY_CALLSTACK, pool)
#define TracyCAllocS(address, size, depth) TracyCAllocNS(address, size, depth, TACHO_NULL)
#define TracyCAlloc(address, size) TracyCAllocS(address, size, TRACY_CALLSTACK)
#define TracyCFreeN(address, pool) TracyCFreeNS(address, TRACY_CALLSTACK, pool)
#define TracyCFreeS(address, depth) TracyCFreeNS(address, depth, TACHO_NULL)
#define TracyCFree(address) TracyCFreeS(address, TRACY_CALLSTACK)
#define TracyCMemoryDiscard(pool) TracyCMemoryDiscardS(pool, TRACY_CALLSTACK)
#define TracyCSecureAlloc TracyCAlloc
#define TracyCSecureAllocN TracyCAllocN
#define TracyCSecureAllocS TracyCAllocS
#define TracyCSecureAllocNS TracyCAllocNS
#define TracyCSecureFree TracyCFree
#define TracyCSecureFreeN TracyCFreeN
#define TracyCSecureFreeS TracyCFreeS
#define TracyCSecureFreeNS TracyCFreeNS
#define TracyCSecureMemoryDiscard TracyCMemoryDiscard
#define TracyCSecureMemoryDiscardS TracyCMemoryDiscardS

/* ---- Locks ---- */

#define TACHO_TRACY_ANNOUNCE(lock, announce)                                                                         \
  do {                                                                                                               \
    static const struct ___tracy_source_location_data tacho_location_ = {TACHO_NULL, __func__, TracyFile, TracyLine, \
                                                                         0};                                         \
    (lock) = announce(&tacho_location_);                                                                             \
  } while (0)
#define TracyCLockAnnounce(lock) TACHO_TRACY_IF_ENABLED(TACHO_TRACY_ANNOUNCE(lock, ___tracy_announce_lockable_ctx);)
#define TracyCLockTerminate(lock) TACHO_TRACY_IF_ENABLED(___tracy_terminate_lockable_ctx(lock);)
#define TracyCLockCustomName(lock, name, size) \
  TACHO_TRACY_IF_ENABLED(___tracy_custom_name_lockable_ctx(lock, name, size);)
#define TracyCLockMark(lock) TACHO_TRACY_IF_ENABLED((void)(lock);)
#define TracyCLockBeforeLock(lock) TACHO_TRACY_IF_ENABLED(___tracy_before_lock_lockable_ctx(lock);)
#define TracyCLockAfterLock(lock) TACHO_TRACY_IF_ENABLED(___tracy_after_lock_lockable_ctx(lock);)
#define TracyCLockAfterTryLock(lock, acquired) \
  TACHO_TRACY_IF_ENABLED(___tracy_after_try_lock_lockable_ctx(lock, acquired);)
#define TracyCLockAfterUnlock(lock) TACHO_TRACY_IF_ENABLED(___tracy_after_unlock_lockable_ctx(lock);)

#define TracyCSharedLockAnnounce(lock) \
  TACHO_TRACY_IF_ENABLED(TACHO_TRACY_ANNOUNCE(lock, ___tracy_announce_shared_lockable_ctx);)
#define TracyCSharedLockTerminate(lock) TACHO_TRACY_IF_ENABLED(___tracy_terminate_shared_lockable_ctx(lock);)
#define TracyCSharedLockCustomName(lock, name, size) \
  TACHO_TRACY_IF_ENABLED(___tracy_custom_name_shared_lockable_ctx(lock, name, size);)
#define TracyCSharedLockMark(lock) TACHO_TRACY_IF_ENABLED((void)(lock);)
#define TracyCSharedLockBeforeLock(lock) TACHO_TRACY_IF_ENABLED(___tracy_before_lock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterLock(lock) TACHO_TRACY_IF_ENABLED(___tracy_after_lock_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterTryLock(lock, acquired) \
  TACHO_TRACY_IF_ENABLED(___tracy_after_try_lock_shared_lockable_ctx(lock, acquired);)
#define TracyCSharedLockAfterUnlock(lock) TACHO_TRACY_IF_ENABLED(___tracy_after_unlock_shared_lockable_ctx(lock);)
#define TracyCSharedLockBeforeSharedLock(lock) \
  TACHO_TRACY_IF_ENABLED(___tracy_before_lock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterSharedLock(lock) \
  TACHO_TRACY_IF_ENABLED(___tracy_after_lock_shared_shared_lockable_ctx(lock);)
#define TracyCSharedLockAfterTrySharedLock(lock, acquired) \
  TACHO_TRACY_IF_ENABLED(___tracy_after_try_lock_shared_shared_lockable_ctx(lock, acquired);)
#define TracyCSharedLockAfterSharedUnlock(lock) \
  TACHO_TRACY_IF_ENABLED(___tracy_after_unlock_shared_shared_lockable_ctx(lock);)

/* ---- Threads, fibers and the profiler ---- */

#define TracyCSetThreadName(name) TACHO_TRACY_IF_ENABLED(___tracy_set_thread_name(name);)
#define TracyCFiberEnter(fiber) TACHO_TRACY_IF_ENABLED(___tracy_fiber_enter(fiber);)
#define TracyCFiberLeave TACHO_TRACY_IF_ENABLED(___tracy_fiber_leave();)
#define TracyCIsConnected TACHO_TRACY_EITHER(___tracy_connected(), 0)
#define TracyCIsStarted TACHO_TRACY_EITHER(___tracy_profiler_started(), 0)
#define TracyCBeginSamplingProfiling() TACHO_TRACY_EITHER(___tracy_begin_sampling_profiling(), 0)
#define TracyCEndSamplingProfiling() TACHO_TRACY_IF_ENABLED(___tracy_end_sampling_profiling())

#endif
