/* The types and entry points that the macros compile to. Programs use <tacho/tacho.h> or <tacho/tacho.hpp>. */
#ifndef TACHO_DETAIL_ABI_H
#define TACHO_DETAIL_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A program that uses tacho.dll defines TACHO_DLL, as CMake's target and pkg-config's flags do. */
#if !defined(_WIN32)
#define TACHO_API __attribute__((visibility("default")))
#define TACHO_DETAIL_HIDDEN __attribute__((visibility("hidden")))
#else
#if defined(TACHO_BUILDING_DLL)
#define TACHO_API __declspec(dllexport)
#elif defined(TACHO_DLL)
#define TACHO_API __declspec(dllimport)
#else
#define TACHO_API
#endif
#define TACHO_DETAIL_HIDDEN
#endif

/* Without GNU's extensions, the macros take a form in standard C and C++. nvcc needs that form in templates,
   and the tests ask GCC and Clang for it too. */
#if (defined(__GNUC__) || defined(__clang__)) && !defined(__NVCC__) && !defined(TACHO_DETAIL_STANDARD)
#define TACHO_DETAIL_GNU
#define TACHO_LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define TACHO_DETAIL_LIKELY(condition) __builtin_expect(condition, 1)
#else
#define TACHO_LOAD(variable) (*TACHO_CAST(const volatile uint32_t*, &(variable)))
#define TACHO_DETAIL_LIKELY(condition) (condition)
#endif

#if defined(__GNUC__) || defined(__clang__)
#define TACHO_DETAIL_INLINE __attribute__((always_inline)) inline
#define TACHO_DETAIL_OUT_OF_LINE __attribute__((noinline))
#define TACHO_DETAIL_UNUSED_BEGIN \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")
#define TACHO_DETAIL_UNUSED_END _Pragma("GCC diagnostic pop")
#else
#define TACHO_DETAIL_INLINE __forceinline
#define TACHO_DETAIL_OUT_OF_LINE __declspec(noinline)
#define TACHO_DETAIL_UNUSED_BEGIN __pragma(warning(push)) __pragma(warning(disable : 4100))
#define TACHO_DETAIL_UNUSED_END __pragma(warning(pop))
#endif

/* Code for a GPU records nothing, so that a __host__ __device__ function may have trace points. */
#if defined(TACHO_DISABLE) || defined(__CUDA_ARCH__)
#define TACHO_DETAIL_NO_EVENTS
#endif

#define TACHO_JOIN(a, b) TACHO_JOIN_EXPANDED(a, b)
#define TACHO_JOIN_EXPANDED(a, b) a##b

/* With MSVC's /ZI, __LINE__ is a variable unless it is pasted into another token. */
#ifdef _MSC_VER
#define TACHO_DETAIL_LINE TACHO_JOIN(__LINE__, U)
#else
#define TACHO_DETAIL_LINE TACHO_CAST(uint32_t, __LINE__)
#endif

#ifdef __cplusplus
#define TACHO_INLINE TACHO_DETAIL_INLINE
#define TACHO_DETAIL_STUB TACHO_DETAIL_INLINE
#define TACHO_NOEXCEPT noexcept
#define TACHO_NULL nullptr
#define TACHO_DEFAULT_NULL = nullptr
#define TACHO_CAST(type, value) static_cast<type>(value)
#define TACHO_ADDRESS(pointer) reinterpret_cast<uintptr_t>(pointer)
#else
/* In C, an inline function that is not static may not call one that is. These have no code of their own to link to. */
#if defined(__GNUC__) || defined(__clang__)
#define TACHO_INLINE __attribute__((gnu_inline)) extern TACHO_DETAIL_INLINE
#else
#define TACHO_INLINE static TACHO_DETAIL_INLINE
#endif
#define TACHO_DETAIL_STUB static TACHO_DETAIL_INLINE /* a program may take its address */
#define TACHO_NOEXCEPT
#define TACHO_NULL NULL
#define TACHO_DEFAULT_NULL
#define TACHO_CAST(type, value) ((type)(value))
#define TACHO_ADDRESS(pointer) ((uintptr_t)(pointer))
#endif

/* Declares a function of the library, or under TACHO_DISABLE defines one that does nothing. */
#ifdef TACHO_DISABLE
#define TACHO_FUNCTION(type, name, parameters, result)                                               \
  TACHO_DETAIL_UNUSED_BEGIN TACHO_DETAIL_STUB type name parameters TACHO_NOEXCEPT { return result; } \
  TACHO_DETAIL_UNUSED_END
#else
#define TACHO_FUNCTION(type, name, parameters, result) TACHO_API type name parameters TACHO_NOEXCEPT;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* As a size: the text ends at its first NUL. */
#define TACHO_UNTIL_NUL SIZE_MAX
#define TACHO_MAX_ARGS 16

typedef struct tacho_text {
  const char* data;
  size_t size;
} tacho_text;

typedef struct tacho_id128 {
  uint64_t high;
  uint64_t low;
} tacho_id128;

/* The numbers are those of docs/format.md. */
enum {
  TACHO_TYPE_UINT = 0,
  TACHO_TYPE_DOUBLE = 1,
  TACHO_TYPE_STRING = 2,
  TACHO_TYPE_INT = 4,
  TACHO_TYPE_FLOAT = 5,
  TACHO_TYPE_ID128 = 6,
  TACHO_TYPE_BOOL = 8,
  TACHO_DETAIL_TYPE_BYTES = 10,
  TACHO_TYPE_POINTER = 12
};

/* Made by tacho_int(), tacho_string() and their like. */
typedef struct tacho_arg {
  const char* key;
  uint32_t type;
  uint64_t words[2];
  tacho_text text;
} tacho_arg;

typedef enum tacho_kind {
  TACHO_KIND_BEGIN,
  TACHO_KIND_ARGS,
  TACHO_KIND_INSTANT,
  TACHO_KIND_COUNTER,
  TACHO_KIND_FRAME,
  TACHO_KIND_SPAN, /* its first arguments are "track", "begin" and "end" */
  /* The first argument of these, up to TACHO_KIND_FREE, is an id. */
  TACHO_KIND_ASYNC_BEGIN,
  TACHO_KIND_ASYNC_END,
  TACHO_KIND_FIBER_ENTER,
  TACHO_KIND_ASYNC_SCOPE,
  TACHO_KIND_FLOW_BEGIN,
  TACHO_KIND_FLOW_STEP,
  TACHO_KIND_FLOW_END,
  TACHO_KIND_LOCK_WAIT,
  TACHO_KIND_LOCK_ACQUIRED,
  TACHO_KIND_LOCK_GAVE_UP,
  TACHO_KIND_LOCK_RELEASED,
  TACHO_KIND_ALLOC, /* the second is "size" */
  TACHO_KIND_FREE,
  TACHO_KIND_FREE_ALL,
  TACHO_KIND_FRAME_END,
  TACHO_KIND_RENAME
} tacho_kind;

#define TACHO_DETAIL_HAS_ID(kind) ((kind) >= TACHO_KIND_ASYNC_BEGIN && (kind) <= TACHO_KIND_FREE)
#define TACHO_DETAIL_LAST_KIND TACHO_KIND_RENAME

/* The kinds of event that the library makes for a queue. */
enum {
  TACHO_DETAIL_KIND_QUEUE_SUBMIT = TACHO_DETAIL_LAST_KIND + 1,
  TACHO_DETAIL_KIND_QUEUE_DROP,
  TACHO_DETAIL_KIND_QUEUE_CLOCK
};

/* A site is one use of a macro. The library keeps no pointer to it, so its module may be unloaded. */
typedef struct tacho_detail_site {
  uint64_t key;      /* the epoch in which it was last registered, then its number in that recording */
  uint32_t admitted; /* the epoch in which it was last found to record; inverted if it was found not to */
  uint16_t kind;
  uint16_t flags;
  uint32_t line;
  const char* category;
  const char* file;
  const char* function;
} tacho_detail_site;

/* The site's `function` is the compiler's signature of it, from which the library makes the event's name. */
enum { TACHO_DETAIL_SIGNATURE = 1 };

#define TACHO_DETAIL_SITE(kind, flags, category, function) \
  { 0, 0, kind, flags, TACHO_DETAIL_LINE, category, __FILE__, function }

/* The variable of a scope that ends with its block. Its address identifies the scope. */
typedef struct tacho_detail_scope {
  uint64_t mark; /* 0 unless the scope is open */
} tacho_detail_scope;

/* What may differ between the events of one site. */
enum { TACHO_DETAIL_DYNAMIC_NAME = 1, TACHO_DETAIL_DYNAMIC_KEYS = 2 };

typedef struct tacho_detail_event {
  tacho_text name; /* a null name that is not dynamic stands for the site's function */
  const char* unit;
  const tacho_arg* args;
  uint32_t count;
  uint32_t dynamic;
} tacho_detail_event;

typedef struct tacho_detail_field {
  const char* text;
  uint64_t word; /* the number, or the text's size */
} tacho_detail_field;

#ifndef TACHO_DISABLE
/* The epoch: 0 while nothing records. It takes a new value whenever what sites have cached goes out of date. */
TACHO_API extern uint32_t tacho_detail_epoch;

/* Whether the site records now. If a scope does not, it is begun as hidden, and its end is not recorded. */
TACHO_API bool tacho_detail_admit(tacho_detail_site* site) TACHO_NOEXCEPT;
/* Begins a scope that has a constant name and no arguments. */
TACHO_API void tacho_detail_begin(tacho_detail_site* site, const char* name, size_t size) TACHO_NOEXCEPT;
TACHO_API void tacho_detail_record(tacho_detail_site* site, const tacho_detail_event* event) TACHO_NOEXCEPT;
/* A short cut for a constant name with numbers as arguments. After false, call tacho_detail_record(). */
TACHO_API bool tacho_detail_try_words(tacho_detail_site* site, const uint64_t* words, size_t count) TACHO_NOEXCEPT;

/* A short cut for constant keys with numbers and texts as values. A run-time name is the first field. Bit n of `texts`
   is set if field n is a text, and one more bit follows the last field. `scope` may be null. */
TACHO_API bool tacho_detail_try_fields(tacho_detail_site* site, const tacho_detail_field* fields, uint32_t texts,
                                       tacho_detail_scope* scope) TACHO_NOEXCEPT;
/* Enters a fiber that has a constant name and an id of one word. */
TACHO_API void tacho_detail_enter_fiber(tacho_detail_site* site, const char* name, size_t size,
                                        uint64_t id) TACHO_NOEXCEPT;

/* Variants of the functions above for a scope that ends with its block, and the function that ends it. */
TACHO_API bool tacho_detail_admit_scope(tacho_detail_site* site, tacho_detail_scope* scope) TACHO_NOEXCEPT;
TACHO_API void tacho_detail_begin_scope(tacho_detail_site* site, const char* name, size_t size,
                                        tacho_detail_scope* scope) TACHO_NOEXCEPT;
TACHO_API void tacho_detail_record_scope(tacho_detail_site* site, const tacho_detail_event* event,
                                         tacho_detail_scope* scope) TACHO_NOEXCEPT;
TACHO_API bool tacho_detail_try_scope_words(tacho_detail_site* site, const uint64_t* words, size_t count,
                                            tacho_detail_scope* scope) TACHO_NOEXCEPT;
TACHO_API void tacho_detail_end_scope(tacho_detail_scope* scope) TACHO_NOEXCEPT;

/* Records the call stack, from the function that `caller` returns to; or from the calling one if that is null. */
TACHO_API void tacho_detail_stack(uint32_t depth, const void* caller) TACHO_NOEXCEPT;
/* After a call, keeps the compiler from making it a jump, which would take the calling function off the stack. */
TACHO_INLINE void tacho_detail_keep_frame(void) {
#if defined(__GNUC__) || defined(__clang__)
  __asm__ __volatile__("");
#else
  volatile char frame = 0;
  (void)frame;
#endif
}

TACHO_INLINE bool tacho_detail_on(void) { return TACHO_LOAD(tacho_detail_epoch) != 0; }
TACHO_INLINE bool tacho_detail_admitted(tacho_detail_site* site, tacho_detail_scope* scope) {
  return TACHO_DETAIL_LIKELY(TACHO_LOAD(site->admitted) == TACHO_LOAD(tacho_detail_epoch)) ||
         (scope != TACHO_NULL ? tacho_detail_admit_scope(site, scope) : tacho_detail_admit(site));
}
#endif

#ifdef __cplusplus
}
#endif

#endif
