/* The public C functions and types. Programs get them through <tacho/tacho.h> or <tacho/tacho.hpp>. */
#ifndef TACHO_DETAIL_API_H
#define TACHO_DETAIL_API_H

#include <tacho/detail/abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Values ---- */

/* A run-time name or string, which is copied when it is recorded. */
TACHO_INLINE tacho_text tacho_dynamic_sized(const char* data, size_t size) {
  const tacho_text text = {data, size};
  return text;
}
TACHO_INLINE tacho_text tacho_dynamic(const char* text) { return tacho_dynamic_sized(text, TACHO_UNTIL_NUL); }

TACHO_INLINE tacho_arg tacho_detail_arg(const char* key, uint32_t type, uint64_t low, uint64_t high, tacho_text text) {
  const tacho_arg arg = {key, type, {low, high}, text};
  return arg;
}
TACHO_INLINE tacho_arg tacho_detail_word(const char* key, uint32_t type, uint64_t word) {
  return tacho_detail_arg(key, type, word, 0, tacho_dynamic_sized("", 0));
}
TACHO_INLINE uint64_t tacho_detail_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

TACHO_INLINE tacho_arg tacho_int(const char* key, int64_t value) {
  return tacho_detail_word(key, TACHO_TYPE_INT, TACHO_CAST(uint64_t, value));
}
TACHO_INLINE tacho_arg tacho_uint(const char* key, uint64_t value) {
  return tacho_detail_word(key, TACHO_TYPE_UINT, value);
}
TACHO_INLINE tacho_arg tacho_bool(const char* key, bool value) {
  return tacho_detail_word(key, TACHO_TYPE_BOOL, TACHO_CAST(uint64_t, value));
}
TACHO_INLINE tacho_arg tacho_double(const char* key, double value) {
  return tacho_detail_word(key, TACHO_TYPE_DOUBLE, tacho_detail_bits(value));
}
TACHO_INLINE tacho_arg tacho_float(const char* key, float value) {
  return tacho_detail_word(key, TACHO_TYPE_FLOAT, tacho_detail_bits(TACHO_CAST(double, value)));
}
TACHO_INLINE tacho_arg tacho_pointer(const char* key, const volatile void* value) {
  return tacho_detail_word(key, TACHO_TYPE_POINTER, TACHO_ADDRESS(value));
}
TACHO_INLINE tacho_arg tacho_id(const char* key, tacho_id128 value) {
  return tacho_detail_arg(key, TACHO_TYPE_ID128, value.low, value.high, tacho_dynamic_sized("", 0));
}
TACHO_INLINE tacho_arg tacho_sized_string(const char* key, tacho_text value) {
  return tacho_detail_arg(key, TACHO_TYPE_STRING, 0, 0, value);
}
TACHO_INLINE tacho_arg tacho_string(const char* key, const char* value) {
  return tacho_sized_string(key, tacho_dynamic(value));
}

/* The type of a 128-bit number depends on its value: it is an integer where one holds it. Otherwise it is kept whole as
   a 128-bit id, or in a counter as a double. A null text marks such an argument. */
#ifdef __SIZEOF_INT128__
__extension__ typedef __int128 tacho_detail_int128;
__extension__ typedef unsigned __int128 tacho_detail_uint128;
TACHO_INLINE tacho_arg tacho_detail_wide(const char* key, tacho_detail_uint128 bits, bool is_signed, bool is_counter) {
  const uint64_t low = TACHO_CAST(uint64_t, bits);
  const uint64_t high = TACHO_CAST(uint64_t, bits >> 64);
  const tacho_text mark = {TACHO_NULL, 0};
  if (is_signed && high == 0 - (low >> 63)) return tacho_detail_arg(key, TACHO_TYPE_INT, low, 0, mark);
  if (high == 0) return tacho_detail_arg(key, TACHO_TYPE_UINT, low, 0, mark);
  if (!is_counter) return tacho_detail_arg(key, TACHO_TYPE_ID128, low, high, mark);
  return tacho_detail_arg(key, TACHO_TYPE_DOUBLE,
                          tacho_detail_bits(is_signed ? TACHO_CAST(double, TACHO_CAST(tacho_detail_int128, bits))
                                                      : TACHO_CAST(double, bits)),
                          0, mark);
}
#endif

/* ---- Control ---- */

/* Each field takes the same text as its variable: `buffer` is TACHO_BUFFER. If it is NULL, the variable is used. */
typedef struct tacho_options {
  const char* path TACHO_DEFAULT_NULL; /* TACHO_TRACE */
  const char* buffer TACHO_DEFAULT_NULL;
  const char* buffer_dir TACHO_DEFAULT_NULL;
  const char* overflow TACHO_DEFAULT_NULL;
  const char* writer TACHO_DEFAULT_NULL;
  const char* collect TACHO_DEFAULT_NULL;
  const char* categories TACHO_DEFAULT_NULL;
  const char* metadata TACHO_DEFAULT_NULL;
  const char* clock TACHO_DEFAULT_NULL;
  const char* file_mode TACHO_DEFAULT_NULL;
  const char* paused TACHO_DEFAULT_NULL;
  const char* mode TACHO_DEFAULT_NULL;
  const char* max_size TACHO_DEFAULT_NULL;
  const char* trigger TACHO_DEFAULT_NULL;
  const char* trigger_after TACHO_DEFAULT_NULL;
  const char* trigger_interval TACHO_DEFAULT_NULL;
  const char* trigger_limit TACHO_DEFAULT_NULL;
  const char* counted TACHO_DEFAULT_NULL;
} tacho_options;

typedef struct tacho_error {
  char message[512];
} tacho_error;

/* Starts a recording. If it cannot, the reason goes to `error`, or to standard error where that is NULL. */
#define tacho_start_with(options, error) tacho_detail_start(options, sizeof(tacho_options), error)
TACHO_FUNCTION(bool, tacho_detail_start, (const tacho_options* options, size_t size, tacho_error* error), false)
TACHO_FUNCTION(bool, tacho_start, (const char* path), false)
/* Finishes the trace. Scopes that are open stay open in it. */
TACHO_FUNCTION(void, tacho_stop, (void), )
/* Returns when every event so far is in the file, or false if the output has failed or stalled or nothing records. */
TACHO_FUNCTION(bool, tacho_flush, (void), false)
TACHO_FUNCTION(void, tacho_pause, (void), )
TACHO_FUNCTION(void, tacho_resume, (void), )
/* Writes what the buffer holds to a trace of its own, and returns when that is done. */
TACHO_FUNCTION(bool, tacho_snapshot, (const char* path), false)
/* Asks for a snapshot and returns at once. */
TACHO_FUNCTION(void, tacho_trigger, (const char* reason), )
/* Both functions copy their text. They may be called before the recording starts, and do not start it. */
TACHO_FUNCTION(void, tacho_set_thread_name, (const char* name), )
TACHO_FUNCTION(void, tacho_set_metadata, (const char* key, const char* value), )
TACHO_FUNCTION(void, tacho_detail_set_thread_name, (tacho_text name), )
TACHO_FUNCTION(void, tacho_detail_set_metadata, (tacho_text key, tacho_text value), )

/* Nanoseconds on the trace's clock, for TRACE_SPAN_AT. It works whether or not anything records. */
TACHO_FUNCTION(int64_t, tacho_now, (void), 0)
#if defined(TACHO_DISABLE) && !defined(__cplusplus)
/* A macro, so that an inline function, which may not call a static one, can use TRACE_SPAN_AT. */
#define tacho_now() INT64_C(0)
#endif

/* ---- Sites made at run time, for engines' wrappers and script bindings ---- */

typedef struct tacho_site tacho_site;

/* Any string may be NULL. */
typedef struct tacho_site_info {
  tacho_kind kind;
  const char* name;
  const char* category;
  const char* unit;
  const char* file;
  const char* function;
  uint32_t line;
} tacho_site_info;

/* Copies `info`. The site serves any thread and any number of recordings. NULL means no memory or a bad kind. */
TACHO_FUNCTION(tacho_site*, tacho_site_create, (const tacho_site_info* info), TACHO_NULL)
TACHO_FUNCTION(void, tacho_site_destroy, (tacho_site * site), )
/* Whether an event of this site would be recorded now, for a caller whose arguments are expensive to compute. */
TACHO_FUNCTION(bool, tacho_site_enabled, (tacho_site * site), false)
/* Records an event. Keys and types may differ from call to call. A counter's value is its first argument. */
TACHO_FUNCTION(void, tacho_emit, (tacho_site * site, const tacho_arg* args, size_t count), )
TACHO_FUNCTION(void, tacho_emit_named, (tacho_site * site, tacho_text name, const tacho_arg* args, size_t count), )
/* Ends the thread's innermost scope, unless that is a TRACE_SCOPE's. Call it once for each TACHO_KIND_BEGIN or
   _ASYNC_SCOPE event, recorded or not. */
TACHO_FUNCTION(void, tacho_end, (void), )
/* Call it once for each TACHO_KIND_FIBER_ENTER event. */
TACHO_FUNCTION(void, tacho_fiber_leave, (void), )

#ifdef __cplusplus
}
#endif

#endif
