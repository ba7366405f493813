/* The types and functions that Tracy's C macros and other languages' bindings use, for Tracy 0.11 to 0.14. */
#ifndef TACHO_TRACY_FUNCTIONS_H
#define TACHO_TRACY_FUNCTIONS_H
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <common/TachoTracy.h>

#ifdef __cplusplus
extern "C" {
#endif

enum TracyPlotFormatEnum {
  TracyPlotFormatNumber,
  TracyPlotFormatMemory,
  TracyPlotFormatPercentage,
  TracyPlotFormatWatt
};

enum TracyMessageSeverity {
  TracyMessageSeverityTrace,
  TracyMessageSeverityDebug,
  TracyMessageSeverityInfo,
  TracyMessageSeverityWarning,
  TracyMessageSeverityError,
  TracyMessageSeverityFatal
};

#ifndef TACHO_TRACY_ENABLED
typedef const void* TracyCZoneCtx;
typedef const void* TracyCLockCtx;
typedef const void* TracyCSharedLockCtx;
#else

/* Bindings repeat the layouts of these structures. */
struct ___tracy_source_location_data {
  const char* name;
  const char* function;
  const char* file;
  uint32_t line;
  uint32_t color;
};
typedef struct ___tracy_c_zone_context {
  uint32_t id;
  int32_t active;
} TracyCZoneCtx;
typedef struct __tracy_lockable_context_data* TracyCLockCtx;
typedef struct __tracy_shared_lockable_context_data* TracyCSharedLockCtx;

struct ___tracy_gpu_new_context_data {
  int64_t gpuTime;
  float period;
  uint8_t context;
  uint8_t flags;
  uint8_t type;
};
struct ___tracy_gpu_context_name_data {
  uint8_t context;
  const char* name;
  uint16_t len;
};
struct ___tracy_gpu_zone_begin_data {
  uint64_t srcloc;
  uint16_t queryId;
  uint8_t context;
};
struct ___tracy_gpu_zone_begin_callstack_data {
  uint64_t srcloc;
  int32_t depth;
  uint16_t queryId;
  uint8_t context;
};
struct ___tracy_gpu_zone_end_data {
  uint16_t queryId;
  uint8_t context;
};
struct ___tracy_gpu_time_data {
  int64_t gpuTime;
  uint16_t queryId;
  uint8_t context;
};
struct ___tracy_gpu_calibration_data {
  int64_t gpuTime;
  int64_t cpuDelta;
  uint8_t context;
};
struct ___tracy_gpu_time_sync_data {
  int64_t gpuTime;
  uint8_t context;
};

TRACY_API void ___tracy_startup_profiler(void);
TRACY_API void ___tracy_shutdown_profiler(void);
TRACY_API int32_t ___tracy_profiler_started(void);
TRACY_API int32_t ___tracy_connected(void);
TRACY_API int64_t ___tracy_get_time(void);
TRACY_API void ___tracy_set_thread_name(const char* name);
TRACY_API int ___tracy_begin_sampling_profiling(void);
TRACY_API void ___tracy_end_sampling_profiling(void);
TRACY_API int ___tracy_begin_sampling_profiler(void);
TRACY_API void ___tracy_end_sampling_profiler(void);

TRACY_API uint64_t ___tracy_alloc_srcloc(uint32_t line, const char* file, size_t file_size, const char* function,
                                         size_t function_size, uint32_t color);
TRACY_API uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char* file, size_t file_size, const char* function,
                                              size_t function_size, const char* name, size_t name_size, uint32_t color);
TRACY_API TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data* location, int32_t active);
TRACY_API TracyCZoneCtx ___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data* location,
                                                           int32_t depth, int32_t active);
TRACY_API TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active);
TRACY_API TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth, int32_t active);
TRACY_API void ___tracy_emit_zone_end(TracyCZoneCtx zone);
TRACY_API void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char* text, size_t size);
TRACY_API void ___tracy_emit_zone_text_fmt(TracyCZoneCtx zone, const char* format, ...) TACHO_TRACY_PRINTF(2, 3);
TRACY_API void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char* name, size_t size);
TRACY_API void ___tracy_emit_zone_name_fmt(TracyCZoneCtx zone, const char* format, ...) TACHO_TRACY_PRINTF(2, 3);
TRACY_API void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color);
TRACY_API void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value);

/* The context for a zone that the thread has just begun by other means, and that of its innermost such zone. */
TRACY_API TracyCZoneCtx tacho_tracy_push_zone(void);
TRACY_API TracyCZoneCtx tacho_tracy_innermost_zone(void);

/* Tracy 0.14 dropped the argument `int32_t secure`, which came last, or before a pool's name. These take both forms. */
TRACY_API void ___tracy_emit_memory_alloc(const void* address, size_t size, ...);
TRACY_API void ___tracy_emit_memory_alloc_callstack(const void* address, size_t size, int32_t depth, ...);
TRACY_API void ___tracy_emit_memory_alloc_named(const void* address, size_t size, ...);
TRACY_API void ___tracy_emit_memory_alloc_callstack_named(const void* address, size_t size, int32_t depth, ...);
TRACY_API void ___tracy_emit_memory_free(const void* address, ...);
TRACY_API void ___tracy_emit_memory_free_callstack(const void* address, int32_t depth, ...);
TRACY_API void ___tracy_emit_memory_free_named(const void* address, ...);
TRACY_API void ___tracy_emit_memory_free_callstack_named(const void* address, int32_t depth, ...);
TRACY_API void ___tracy_emit_memory_discard(const char* pool, ...);
TRACY_API void ___tracy_emit_memory_discard_callstack(const char* pool, int32_t depth, ...);

TRACY_API void ___tracy_emit_logString(int8_t severity, int32_t color, int32_t depth, size_t size, const char* text);
TRACY_API void ___tracy_emit_logStringL(int8_t severity, int32_t color, int32_t depth, const char* text);
TRACY_API void ___tracy_emit_message(const char* text, size_t size, int32_t depth);
TRACY_API void ___tracy_emit_messageL(const char* text, int32_t depth);
TRACY_API void ___tracy_emit_messageC(const char* text, size_t size, uint32_t color, int32_t depth);
TRACY_API void ___tracy_emit_messageLC(const char* text, uint32_t color, int32_t depth);
TRACY_API void ___tracy_emit_message_appinfo(const char* text, size_t size);

TRACY_API void ___tracy_emit_frame_mark(const char* name);
TRACY_API void ___tracy_emit_frame_mark_start(const char* name);
TRACY_API void ___tracy_emit_frame_mark_end(const char* name);
TRACY_API void ___tracy_emit_frame_image(const void* image, uint16_t width, uint16_t height, uint8_t offset,
                                         int32_t flip);

TRACY_API void ___tracy_emit_plot(const char* name, double value);
TRACY_API void ___tracy_emit_plot_float(const char* name, float value);
TRACY_API void ___tracy_emit_plot_int(const char* name, int64_t value);
TRACY_API void ___tracy_emit_plot_config(const char* name, int32_t format, int32_t step, int32_t fill, uint32_t color);

TRACY_API void ___tracy_fiber_enter(const char* fiber);
TRACY_API void ___tracy_fiber_leave(void);

TRACY_API TracyCLockCtx ___tracy_announce_lockable_ctx(const struct ___tracy_source_location_data* location);
TRACY_API void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock);
TRACY_API void ___tracy_mark_lockable_ctx(TracyCLockCtx lock, const struct ___tracy_source_location_data* location);
TRACY_API void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char* name, size_t size);
TRACY_API int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock);
TRACY_API void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock);
TRACY_API void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, int32_t acquired);
TRACY_API void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock);

TRACY_API TracyCSharedLockCtx
___tracy_announce_shared_lockable_ctx(const struct ___tracy_source_location_data* location);
TRACY_API void ___tracy_terminate_shared_lockable_ctx(TracyCSharedLockCtx lock);
TRACY_API void ___tracy_mark_shared_lockable_ctx(TracyCSharedLockCtx lock,
                                                 const struct ___tracy_source_location_data* location);
TRACY_API void ___tracy_custom_name_shared_lockable_ctx(TracyCSharedLockCtx lock, const char* name, size_t size);
TRACY_API int32_t ___tracy_before_lock_shared_lockable_ctx(TracyCSharedLockCtx lock);
TRACY_API void ___tracy_after_lock_shared_lockable_ctx(TracyCSharedLockCtx lock);
TRACY_API void ___tracy_after_try_lock_shared_lockable_ctx(TracyCSharedLockCtx lock, int32_t acquired);
TRACY_API void ___tracy_after_unlock_shared_lockable_ctx(TracyCSharedLockCtx lock);
TRACY_API int32_t ___tracy_before_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock);
TRACY_API void ___tracy_after_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock);
TRACY_API void ___tracy_after_try_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock, int32_t acquired);
TRACY_API void ___tracy_after_unlock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock);

TRACY_API void ___tracy_emit_gpu_zone_begin(struct ___tracy_gpu_zone_begin_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_callstack(struct ___tracy_gpu_zone_begin_callstack_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_alloc(struct ___tracy_gpu_zone_begin_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_alloc_callstack(struct ___tracy_gpu_zone_begin_callstack_data data);
TRACY_API void ___tracy_emit_gpu_zone_end(struct ___tracy_gpu_zone_end_data data);
TRACY_API void ___tracy_emit_gpu_time(struct ___tracy_gpu_time_data data);
TRACY_API void ___tracy_emit_gpu_new_context(struct ___tracy_gpu_new_context_data data);
TRACY_API void ___tracy_emit_gpu_context_name(struct ___tracy_gpu_context_name_data data);
TRACY_API void ___tracy_emit_gpu_calibration(struct ___tracy_gpu_calibration_data data);
TRACY_API void ___tracy_emit_gpu_time_sync(struct ___tracy_gpu_time_sync_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_serial(struct ___tracy_gpu_zone_begin_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_callstack_serial(struct ___tracy_gpu_zone_begin_callstack_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_alloc_serial(struct ___tracy_gpu_zone_begin_data data);
TRACY_API void ___tracy_emit_gpu_zone_begin_alloc_callstack_serial(struct ___tracy_gpu_zone_begin_callstack_data data);
TRACY_API void ___tracy_emit_gpu_zone_end_serial(struct ___tracy_gpu_zone_end_data data);
TRACY_API void ___tracy_emit_gpu_time_serial(struct ___tracy_gpu_time_data data);
TRACY_API void ___tracy_emit_gpu_new_context_serial(struct ___tracy_gpu_new_context_data data);
TRACY_API void ___tracy_emit_gpu_context_name_serial(struct ___tracy_gpu_context_name_data data);
TRACY_API void ___tracy_emit_gpu_calibration_serial(struct ___tracy_gpu_calibration_data data);
TRACY_API void ___tracy_emit_gpu_time_sync_serial(struct ___tracy_gpu_time_sync_data data);
#endif

#ifdef __cplusplus
}
#endif

#endif
