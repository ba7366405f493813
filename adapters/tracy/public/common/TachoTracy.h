/* What the C and C++ headers of Tacho's stand-in for Tracy share. docs/tracy.md is the manual.

   These headers are C99 and C++11, as Tracy's are, and define none of Tacho's TRACE_ macros. */
#ifndef TACHO_TRACY_COMMON_H
#define TACHO_TRACY_COMMON_H
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <stdarg.h>
#include <tacho/detail/abi.h>

#if defined(TRACY_ENABLE) && !defined(TACHO_DISABLE)
#define TACHO_TRACY_ENABLED
#define TACHO_TRACY_IF_ENABLED(...) __VA_ARGS__
#define TACHO_TRACY_EITHER(enabled, disabled) enabled
#else
#define TACHO_TRACY_IF_ENABLED(...)
#define TACHO_TRACY_EITHER(enabled, disabled) disabled
#endif

#ifndef _WIN32
#define TRACY_API __attribute__((visibility("default")))
#else
#define TRACY_API
#endif

#ifdef __GNUC__
#define TACHO_TRACY_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define TACHO_TRACY_PRINTF(format_at, first_at)
#endif

/* A zone with no name of its own is named as TRACE_SCOPE() is, unless the program says what its function is called. */
#ifdef TracyFunction
#define TACHO_TRACY_SIGNATURE TracyFunction
#define TACHO_TRACY_SIGNATURE_FLAGS 0
#else
#define TracyFunction __FUNCTION__
#define TACHO_TRACY_SIGNATURE_FLAGS TACHO_DETAIL_SIGNATURE
#if !defined(__cplusplus)
#define TACHO_TRACY_SIGNATURE __func__
#elif defined(_MSC_VER) && !defined(__clang__)
#define TACHO_TRACY_SIGNATURE __FUNCSIG__
#else
#define TACHO_TRACY_SIGNATURE __PRETTY_FUNCTION__
#endif
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine TACHO_DETAIL_LINE
#endif
#ifndef TracyConcat
#define TracyConcat(a, b) TACHO_JOIN(a, b)
#endif
#ifndef TracyConcatIndirect
#define TracyConcatIndirect(a, b) a##b
#endif

/* The depth of the call stack that the macros without an S record. */
#ifndef TRACY_CALLSTACK
#define TRACY_CALLSTACK 0
#endif
#ifdef TRACY_NO_CALLSTACK
#define TACHO_TRACY_DEPTH(depth) 0
#else
#define TRACY_HAS_CALLSTACK 1
#define TACHO_TRACY_DEPTH(depth) TACHO_CAST(int32_t, depth)
#endif

/* For a call that may record the stack, on which the calling function must then still be. */
#define TACHO_TRACY_WITH_FRAME(call) (call, tacho_detail_keep_frame())

#define TACHO_TRACY_SITE_OF(variable) TACHO_JOIN(variable, _tacho_site)
#define TACHO_TRACY_DECLARE_SITE(variable, flags, function)  \
  static tacho_detail_site TACHO_TRACY_SITE_OF(variable) = { \
      0, 0, TACHO_KIND_BEGIN, flags, TACHO_CAST(uint32_t, TracyLine), "", TracyFile, function}

#ifdef __cplusplus
extern "C" {
#endif

/* How many texts and values a zone has been given. Each gets a key of its own, since a repeated key would replace. */
typedef struct tacho_tracy_notes {
  uint16_t texts;
  uint16_t values;
} tacho_tracy_notes;

/* The name of a lock, whose address is the lock's id. */
typedef struct tacho_tracy_lock {
  const char* name;
  char custom_name[64];
} tacho_tracy_lock;

#ifdef TACHO_TRACY_ENABLED
/* A `scope` is the variable of a zone that ends with its block, or null for one that tacho_end() ends. */
TRACY_API void tacho_tracy_begin_at(const char* name, const char* function, const char* file, uint32_t line,
                                    tacho_detail_scope* scope);
TRACY_API void tacho_tracy_begin_transient(tacho_text name, tacho_text function, tacho_text file, uint32_t line,
                                           tacho_detail_scope* scope);
TRACY_API void tacho_tracy_text(tacho_tracy_notes* notes, const char* text, size_t size);
TRACY_API void tacho_tracy_value(tacho_tracy_notes* notes, uint64_t value);
TRACY_API void tacho_tracy_rename(const char* name, size_t size);
TRACY_API void tacho_tracy_format_text(tacho_tracy_notes* notes, const char* format, va_list arguments);
TRACY_API void tacho_tracy_format_name(const char* format, va_list arguments);
TRACY_API void tacho_tracy_script_stack(const char* text, size_t size);

/* A null pool is the default one. */
TRACY_API void tacho_tracy_alloc(const void* address, size_t size, int32_t depth, const char* pool);
TRACY_API void tacho_tracy_free(const void* address, int32_t depth, const char* pool);
TRACY_API void tacho_tracy_free_all(const char* pool, int32_t depth);

TRACY_API void tacho_tracy_lock_wait(const tacho_tracy_lock* lock, bool shared);
TRACY_API void tacho_tracy_lock_tried(const tacho_tracy_lock* lock, bool shared, bool acquired);
TRACY_API void tacho_tracy_lock_released(const tacho_tracy_lock* lock);
TRACY_API void tacho_tracy_lock_rename(tacho_tracy_lock* lock, const char* name, size_t size);

TRACY_API uint32_t tacho_tracy_section_enter(uint16_t category, const char* format, ...) TACHO_TRACY_PRINTF(2, 3);
TRACY_API void tacho_tracy_section_leave(uint32_t id);
TRACY_API void tacho_tracy_section_setup(uint16_t category, const char* format, ...) TACHO_TRACY_PRINTF(2, 3);
TRACY_API void tacho_tracy_program_name(const char* name);
#endif

#ifdef __cplusplus
}
#endif

#endif
