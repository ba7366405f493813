/* What the macros do in C. */
#ifndef TACHO_DETAIL_MACROS_H
#define TACHO_DETAIL_MACROS_H

#include <tacho/detail/vocabulary.h>

TACHO_INLINE tacho_arg tacho_detail_long_double(const char* key, long double value) {
  return tacho_double(key, (double)value);
}

#ifdef __SIZEOF_INT128__
TACHO_INLINE tacho_arg tacho_detail_int128_value(const char* key, tacho_detail_int128 value) {
  return tacho_detail_wide(key, (tacho_detail_uint128)value, true, false);
}
TACHO_INLINE tacho_arg tacho_detail_uint128_value(const char* key, tacho_detail_uint128 value) {
  return tacho_detail_wide(key, value, false, false);
}
TACHO_INLINE tacho_arg tacho_detail_int128_counter(const char* key, tacho_detail_int128 value) {
  return tacho_detail_wide(key, (tacho_detail_uint128)value, true, true);
}
TACHO_INLINE tacho_arg tacho_detail_uint128_counter(const char* key, tacho_detail_uint128 value) {
  return tacho_detail_wide(key, value, false, true);
}
TACHO_INLINE tacho_arg tacho_detail_uint128_id(const char* key, tacho_detail_uint128 value) {
  const tacho_id128 id = {(uint64_t)(value >> 64), (uint64_t)value};
  return tacho_id(key, id);
}
TACHO_INLINE tacho_arg tacho_detail_int128_id(const char* key, tacho_detail_int128 value) {
  return tacho_detail_uint128_id(key, (tacho_detail_uint128)value);
}
/* clang-format off */
#define TACHO_DETAIL_WIDE(use) tacho_detail_int128: tacho_detail_int128_##use, tacho_detail_uint128: tacho_detail_uint128_##use,
/* clang-format on */
#define TACHO_DETAIL_WIDEST(use) tacho_detail_int128_##use
#else
#define TACHO_DETAIL_WIDE(use)
#define TACHO_DETAIL_WIDEST(use) tacho_int
#endif

/* clang-format off */
#define TACHO_DETAIL_INTEGERS                                                                                     \
    char: tacho_int, signed char: tacho_int, short: tacho_int, int: tacho_int, long: tacho_int, long long: tacho_int, \
    unsigned char: tacho_uint, unsigned short: tacho_uint, unsigned: tacho_uint, unsigned long: tacho_uint,       \
    unsigned long long: tacho_uint

/* For a type that _Generic cannot name, such as GCC gives to each width of bit-field. */
#if defined(__GNUC__) || defined(__clang__)
#define TACHO_DETAIL_EXTENSION __extension__
#define TACHO_DETAIL_IS_LIKE(given, example) \
  (__builtin_classify_type(_Generic((given), float: 0.0, default: (given))) == __builtin_classify_type(example))
#ifdef __clang__
#define TACHO_DETAIL_IS_NARROW(given) 0 /* only a _BitInt comes here */
#else
#define TACHO_DETAIL_IS_NARROW(given) (sizeof((void)0, (given)) <= 8)
#endif
#define TACHO_DETAIL_OTHER(use, given) __builtin_choose_expr(TACHO_DETAIL_IS_LIKE(given, 0),                      \
    __builtin_choose_expr(TACHO_DETAIL_IS_NARROW(given), tacho_int, TACHO_DETAIL_WIDEST(use)),                    \
    __builtin_choose_expr(TACHO_DETAIL_IS_LIKE(given, 0.0), tacho_detail_long_double, tacho_pointer))
#else
#define TACHO_DETAIL_EXTENSION
#define TACHO_DETAIL_OTHER(use, given) tacho_pointer
#endif

/* `use` is `value` or `counter`. */
#define TACHO_DETAIL_ARG(use, key, given) TACHO_DETAIL_EXTENSION _Generic((given), TACHO_DETAIL_INTEGERS,         \
    bool: tacho_bool, float: tacho_float, double: tacho_double, long double: tacho_detail_long_double,            \
    char*: tacho_string, const char*: tacho_string, tacho_text: tacho_sized_string, tacho_id128: tacho_id,        \
    TACHO_DETAIL_WIDE(use) default: TACHO_DETAIL_OTHER(use, given))("" key, given)
#define TACHO_DETAIL_VALUE(key, given) TACHO_DETAIL_ARG(value, key, given)

/* A char* is an address here, and is never read. A float is given to a function that refuses it. */
#define TACHO_DETAIL_ID(given) TACHO_DETAIL_EXTENSION _Generic((given), TACHO_DETAIL_INTEGERS,                    \
    bool: tacho_int, tacho_id128: tacho_id, float: tacho_pointer, double: tacho_pointer,                          \
    TACHO_DETAIL_WIDE(id) default: TACHO_DETAIL_OTHER(id, given))("id", given)

/* An initialiser for each key and value after the name, then one to spare, since C has no empty arrays. */
#define TACHO_DETAIL_PAIRS(...) TACHO_JOIN(TACHO_DETAIL_PAIRS_, TACHO_DETAIL_PICK(__VA_ARGS__,                    \
    8, ODD, 7, ODD, 6, ODD, 5, ODD, 4, ODD, 3, ODD, 2, ODD, 1, ODD, 0, ))(__VA_ARGS__)
#define TACHO_DETAIL_PICK(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define TACHO_DETAIL_PAIRS_ODD(...) tacho_needs_a_value_after_each_key
#define TACHO_DETAIL_PAIRS_0(name) tacho_int("", 0)
#define TACHO_DETAIL_PAIRS_1(name, key, value) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_0(name)
#define TACHO_DETAIL_PAIRS_2(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_1(name, __VA_ARGS__)
#define TACHO_DETAIL_PAIRS_3(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_2(name, __VA_ARGS__)
#define TACHO_DETAIL_PAIRS_4(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_3(name, __VA_ARGS__)
#define TACHO_DETAIL_PAIRS_5(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_4(name, __VA_ARGS__)
#define TACHO_DETAIL_PAIRS_6(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_5(name, __VA_ARGS__)
#define TACHO_DETAIL_PAIRS_7(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_6(name, __VA_ARGS__)
#define TACHO_DETAIL_PAIRS_8(name, key, value, ...) TACHO_DETAIL_VALUE(key, value), TACHO_DETAIL_PAIRS_7(name, __VA_ARGS__)
/* clang-format on */

#define TACHO_DETAIL_SPELLING(...) #__VA_ARGS__

TACHO_INLINE tacho_text tacho_detail_same_text(tacho_text text) { return text; }
/* `name`, or "" if it is empty: only then is the probe followed by (), which expands it and adds a comma. */
#define TACHO_DETAIL_OR_BLANK(name) TACHO_DETAIL_THIRD_OF(TACHO_DETAIL_PROBE name(), "", name, )
#ifdef TACHO_DETAIL_GNU
#define TACHO_DETAIL_IS_POINTER(name) \
  (__builtin_types_compatible_p(__typeof__(name), char*) || __builtin_types_compatible_p(__typeof__(name), const char*))
#else
/* C11 cannot tell a pointer from an array. Such a name is copied, as if it had been given to tacho_dynamic(). */
#define TACHO_DETAIL_IS_POINTER(name) 0
#endif

/* The flag for arguments whose types may change from one event to the next: see tacho_detail_wide(). */
TACHO_INLINE uint32_t tacho_detail_varying_types(const tacho_arg* args, size_t count) {
  uint32_t flags = 0;
  size_t index = 0;
  for (; index < count; ++index) {
    if (args[index].type != TACHO_TYPE_STRING && args[index].text.data == NULL) flags = TACHO_DETAIL_DYNAMIC_KEYS;
  }
  return flags;
}

/* Declares `tacho_event_`. A name that is not spelled as a literal is copied with each event. */
/* clang-format off */
#define TACHO_DETAIL_DESCRIBE(name, unit, ...)                                                                      \
  _Static_assert(!TACHO_DETAIL_IS_POINTER(TACHO_DETAIL_OR_BLANK(name)), "wrap a run-time name in tacho_dynamic()"); \
  const tacho_arg tacho_args_[] = {__VA_ARGS__};                                                                    \
  const uint32_t tacho_count_ = sizeof tacho_args_ / sizeof *tacho_args_ - 1;                                       \
  const char tacho_first_ = TACHO_DETAIL_SPELLING(name)[0];                                                         \
  const tacho_detail_event tacho_event_ = {                                                                         \
      tacho_first_ == '\0' ? tacho_dynamic(NULL)                                                                    \
                           : _Generic(TACHO_DETAIL_OR_BLANK(name), tacho_text: tacho_detail_same_text,              \
                                      default: tacho_dynamic)(TACHO_DETAIL_OR_BLANK(name)),                         \
      unit, tacho_args_, tacho_count_,                                                                              \
      (tacho_first_ == '\0' || tacho_first_ == '"' ? 0U : TACHO_DETAIL_DYNAMIC_NAME) |                              \
          tacho_detail_varying_types(tacho_args_, tacho_count_)}
/* clang-format on */

#ifdef TACHO_DETAIL_NO_EVENTS
#define TACHO_DETAIL_RECORD(scope, kind, category, name, unit, ...) \
  do {                                                              \
    if ((0)) {                                                      \
      TACHO_DETAIL_DESCRIBE(name, unit, __VA_ARGS__);               \
      (void)tacho_event_;                                           \
      TACHO_DETAIL_MENTION(category);                               \
    }                                                               \
  } while (0)
#else
#define TACHO_DETAIL_IS_ON() tacho_detail_on()

/* Declares `tacho_site_`. An inline function may have a static variable only with a warning, since each file may get
   its own; that does no harm here. GCC has no option for the warning, but does not give it in a nested function. */
#if defined(TACHO_DETAIL_GNU) && defined(__clang__)
#define TACHO_DETAIL_DECLARE_SITE(kind, category)                                                              \
  _Pragma("clang diagnostic push")                                                                             \
      _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"") static tacho_detail_site tacho_state_ = \
          TACHO_DETAIL_SITE(kind, TACHO_DETAIL_SIGNATURE, category, __func__);                                 \
  _Pragma("clang diagnostic pop") tacho_detail_site* const tacho_site_ = &tacho_state_
#elif defined(TACHO_DETAIL_GNU) && !defined(__EDG__)
#define TACHO_DETAIL_DECLARE_SITE(kind, category)                                                       \
  __extension__ static const char *const tacho_function_ = __func__, *const tacho_category_ = category; \
  __extension__ TACHO_DETAIL_INLINE tacho_detail_site* tacho_find_site_(void) {                         \
    static tacho_detail_site tacho_state_ =                                                             \
        TACHO_DETAIL_SITE(kind, TACHO_DETAIL_SIGNATURE, tacho_category_, tacho_function_);              \
    return &tacho_state_;                                                                               \
  }                                                                                                     \
  tacho_detail_site* const tacho_site_ = tacho_find_site_()
#else
#define TACHO_DETAIL_DECLARE_SITE(kind, category)                                                              \
  static tacho_detail_site tacho_state_ = TACHO_DETAIL_SITE(kind, TACHO_DETAIL_SIGNATURE, category, __func__); \
  tacho_detail_site* const tacho_site_ = &tacho_state_
#endif

TACHO_INLINE void tacho_detail_dispatch(tacho_kind kind, tacho_detail_site* site, const tacho_detail_event* event,
                                        tacho_detail_scope* scope) {
  const bool is_plain = kind == TACHO_KIND_BEGIN && event->count == 0 && event->dynamic == 0;
  if (scope != NULL) {
    is_plain ? tacho_detail_begin_scope(site, event->name.data, event->name.size, scope)
             : tacho_detail_record_scope(site, event, scope);
  } else {
    is_plain ? tacho_detail_begin(site, event->name.data, event->name.size) : tacho_detail_record(site, event);
  }
}
TACHO_INLINE bool tacho_detail_wanted(tacho_kind kind, tacho_detail_site* site, tacho_detail_scope* scope) {
  return tacho_detail_on() && (kind == TACHO_KIND_FIBER_ENTER || tacho_detail_admitted(site, scope));
}
#define TACHO_DETAIL_RECORD(scope, kind, category, name, unit, ...)   \
  do {                                                                \
    TACHO_DETAIL_DECLARE_SITE(kind, category);                        \
    if (tacho_detail_wanted(kind, tacho_site_, scope)) {              \
      TACHO_DETAIL_DESCRIBE(name, unit, __VA_ARGS__);                 \
      tacho_detail_dispatch(kind, tacho_site_, &tacho_event_, scope); \
    }                                                                 \
  } while (0)

/* GCC lets a jump pass over the variable's declaration, so it is not read here. */
TACHO_INLINE void tacho_detail_leave(tacho_detail_scope* scope) {
  if (tacho_detail_on()) tacho_detail_end_scope(scope);
}
#endif

/* A scope is one declaration, so that others may follow it under -Wdeclaration-after-statement. */
#define TACHO_DETAIL_SCOPE(category, ...) \
  TACHO_DETAIL_BLOCK(__COUNTER__, TACHO_DETAIL_RECORD_EVENT, TACHO_KIND_BEGIN, category, __VA_ARGS__)
#define TACHO_DETAIL_WORK(category, ...) \
  TACHO_DETAIL_BLOCK(__COUNTER__, TACHO_DETAIL_RECORD_WITH_ID, TACHO_KIND_ASYNC_SCOPE, category, __VA_ARGS__)
/* clang-format off */
#if defined(TACHO_DETAIL_GNU) && defined(TACHO_DETAIL_NO_EVENTS)
#define TACHO_DETAIL_BLOCK(number, record, ...) \
  __attribute__((unused)) int TACHO_JOIN(tacho_scope_, number) = __extension__({ record(NULL, __VA_ARGS__); 0; })
#elif defined(TACHO_DETAIL_GNU)
#define TACHO_DETAIL_BLOCK(number, record, ...)                                                           \
  tacho_detail_scope TACHO_JOIN(tacho_scope_, number) __attribute__((cleanup(tacho_detail_leave))) = {0}, \
      *TACHO_JOIN(tacho_begun_, number) __attribute__((unused)) =                                         \
          __extension__({ record(&TACHO_JOIN(tacho_scope_, number), __VA_ARGS__); NULL; })
#elif defined(TACHO_DETAIL_NO_EVENTS)
#define TACHO_DETAIL_BLOCK(number, record, ...) TACHO_DETAIL_SCAN(record(NULL, __VA_ARGS__))
#else
#define TACHO_DETAIL_BLOCK(number, record, ...) \
  _Static_assert(0, "this C compiler cannot end a scope by itself: use TRACE_BEGIN and TRACE_END")
#endif
/* clang-format on */

#define TACHO_DETAIL_RECORD_WITH_ID(scope, kind, category, name, ...)                                        \
  TACHO_DETAIL_RECORD(scope, kind, category, name, NULL, TACHO_DETAIL_ID(TACHO_DETAIL_FIRST(__VA_ARGS__, )), \
                      TACHO_DETAIL_PAIRS(__VA_ARGS__))
#define TACHO_DETAIL_RECORD_EVENT(scope, kind, category, ...) \
  TACHO_DETAIL_RECORD(scope, kind, category, TACHO_DETAIL_FIRST(__VA_ARGS__, ), NULL, TACHO_DETAIL_PAIRS(__VA_ARGS__))
#define TACHO_DETAIL_WITH_ID(kind, category, ...) TACHO_DETAIL_RECORD_WITH_ID(NULL, kind, category, __VA_ARGS__)
#define TACHO_DETAIL_EVENT(kind, category, ...) TACHO_DETAIL_RECORD_EVENT(NULL, kind, category, __VA_ARGS__)
/* clang-format off */
#define TACHO_DETAIL_IS_NUMBER(given) _Generic((given), char*: 0, const char*: 0, tacho_text: 0, tacho_id128: 0, default: 1)
/* clang-format on */
#define TACHO_DETAIL_COUNTER(category, ...)                                                                            \
  do {                                                                                                                 \
    _Static_assert(TACHO_DETAIL_IS_NUMBER(TACHO_DETAIL_SECOND(__VA_ARGS__, )), "tacho: a counter takes a number");     \
    TACHO_DETAIL_RECORD(                                                                                               \
        NULL, TACHO_KIND_COUNTER, category, TACHO_DETAIL_FIRST(__VA_ARGS__, ), "" TACHO_DETAIL_THIRD(__VA_ARGS__, , ), \
        TACHO_DETAIL_ARG(counter, "value", TACHO_DETAIL_SECOND(__VA_ARGS__, )), TACHO_DETAIL_PAIRS_0());               \
  } while (0)

#endif
