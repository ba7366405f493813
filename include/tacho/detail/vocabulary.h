/* The macros' names. C and C++ each define the TACHO_DETAIL_ macros under them. */
#ifndef TACHO_DETAIL_VOCABULARY_H
#define TACHO_DETAIL_VOCABULARY_H

#define TACHO_SCOPE(...) TACHO_DETAIL_SCOPE("", __VA_ARGS__)
#define TACHO_SCOPE_IN(...) TACHO_DETAIL_IN(TACHO_DETAIL_SCOPE_IN, __VA_ARGS__)
#define TACHO_BEGIN(...) TACHO_DETAIL_EVENT(TACHO_KIND_BEGIN, "", __VA_ARGS__)
#define TACHO_BEGIN_IN(...) TACHO_DETAIL_IN(TACHO_DETAIL_BEGIN_IN, __VA_ARGS__)
#define TACHO_END() TACHO_DETAIL_IF_ON(tacho_end)
#define TACHO_END_IN(category) (TACHO_DETAIL_MENTION(category), TACHO_END())
#define TACHO_ARGS(...) TACHO_DETAIL_EVENT(TACHO_KIND_ARGS, "", "", __VA_ARGS__)
#define TACHO_ARGS_IN(category, ...) TACHO_DETAIL_EVENT(TACHO_KIND_ARGS, category, "", __VA_ARGS__)
#define TACHO_RENAME(name) TACHO_DETAIL_EVENT(TACHO_KIND_RENAME, "", name)
#define TACHO_RENAME_IN(category, name) TACHO_DETAIL_EVENT(TACHO_KIND_RENAME, category, name)
#define TACHO_MESSAGE(...) TACHO_DETAIL_SCAN(TACHO_MESSAGE_IN("", __VA_ARGS__))
#define TACHO_MESSAGE_IN(category, severity, ...) \
  TACHO_DETAIL_EVENT(TACHO_KIND_INSTANT, category, "message", "severity", severity, "text", __VA_ARGS__)
#define TACHO_INSTANT(...) TACHO_DETAIL_EVENT(TACHO_KIND_INSTANT, "", __VA_ARGS__)
#define TACHO_INSTANT_IN(...) TACHO_DETAIL_IN(TACHO_DETAIL_INSTANT_IN, __VA_ARGS__)
#define TACHO_COUNTER(...) TACHO_DETAIL_COUNTER("", __VA_ARGS__)
#define TACHO_COUNTER_IN(category, ...) TACHO_DETAIL_COUNTER(category, __VA_ARGS__)
#define TACHO_FRAME(...) TACHO_DETAIL_EVENT(TACHO_KIND_FRAME, "", __VA_ARGS__)
#define TACHO_FRAME_IN(...) TACHO_DETAIL_IN(TACHO_DETAIL_FRAME_IN, __VA_ARGS__)
#define TACHO_FRAME_END(name) TACHO_DETAIL_EVENT(TACHO_KIND_FRAME_END, "", name)
#define TACHO_FRAME_END_IN(category, name) TACHO_DETAIL_EVENT(TACHO_KIND_FRAME_END, category, name)
#define TACHO_ASYNC_BEGIN(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_ASYNC_BEGIN, "", __VA_ARGS__)
#define TACHO_ASYNC_BEGIN_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_ASYNC_BEGIN, category, __VA_ARGS__)
#define TACHO_ASYNC_SCOPE(...) TACHO_DETAIL_WORK("", __VA_ARGS__)
#define TACHO_ASYNC_SCOPE_IN(category, ...) TACHO_DETAIL_WORK(category, __VA_ARGS__)
#define TACHO_ASYNC_END(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_ASYNC_END, "", __VA_ARGS__)
#define TACHO_ASYNC_END_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_ASYNC_END, category, __VA_ARGS__)
#define TACHO_FLOW_BEGIN(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FLOW_BEGIN, "", __VA_ARGS__)
#define TACHO_FLOW_BEGIN_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FLOW_BEGIN, category, __VA_ARGS__)
#define TACHO_FLOW_STEP(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FLOW_STEP, "", __VA_ARGS__)
#define TACHO_FLOW_STEP_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FLOW_STEP, category, __VA_ARGS__)
#define TACHO_FLOW_END(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FLOW_END, "", __VA_ARGS__)
#define TACHO_FLOW_END_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FLOW_END, category, __VA_ARGS__)
#define TACHO_LOCK_WAIT(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_WAIT, "", __VA_ARGS__)
#define TACHO_LOCK_WAIT_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_WAIT, category, __VA_ARGS__)
#define TACHO_LOCK_ACQUIRED(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_ACQUIRED, "", __VA_ARGS__)
#define TACHO_LOCK_ACQUIRED_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_ACQUIRED, category, __VA_ARGS__)
#define TACHO_LOCK_GAVE_UP(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_GAVE_UP, "", __VA_ARGS__)
#define TACHO_LOCK_GAVE_UP_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_GAVE_UP, category, __VA_ARGS__)
#define TACHO_LOCK_RELEASED(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_RELEASED, "", __VA_ARGS__)
#define TACHO_LOCK_RELEASED_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_LOCK_RELEASED, category, __VA_ARGS__)
#define TACHO_FREE(...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FREE, "", __VA_ARGS__)
#define TACHO_FREE_IN(category, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_FREE, category, __VA_ARGS__)
#define TACHO_FREE_ALL(pool) TACHO_DETAIL_EVENT(TACHO_KIND_FREE_ALL, "", pool)
#define TACHO_FREE_ALL_IN(category, pool) TACHO_DETAIL_EVENT(TACHO_KIND_FREE_ALL, category, pool)
#define TACHO_ALLOC(pool, address, ...) TACHO_DETAIL_WITH_ID(TACHO_KIND_ALLOC, "", pool, address, "size", __VA_ARGS__)
#define TACHO_ALLOC_IN(category, pool, address, ...) \
  TACHO_DETAIL_WITH_ID(TACHO_KIND_ALLOC, category, pool, address, "size", __VA_ARGS__)
#define TACHO_SPAN_AT(track, name, from, ...) \
  TACHO_DETAIL_EVENT(TACHO_KIND_SPAN, "", name, "track", track, "begin", from, "end", __VA_ARGS__)
#define TACHO_SPAN_AT_IN(category, track, name, from, ...) \
  TACHO_DETAIL_EVENT(TACHO_KIND_SPAN, category, name, "track", track, "begin", from, "end", __VA_ARGS__)
#define TACHO_FIBER_ENTER(...)                                                             \
  TACHO_DETAIL_WITH_ID(TACHO_KIND_FIBER_ENTER, "", TACHO_DETAIL_SECOND(__VA_ARGS__, "", ), \
                       TACHO_DETAIL_FIRST(__VA_ARGS__, ))
#define TACHO_FIBER_ENTER_IN(category, ...)                                                      \
  TACHO_DETAIL_WITH_ID(TACHO_KIND_FIBER_ENTER, category, TACHO_DETAIL_SECOND(__VA_ARGS__, "", ), \
                       TACHO_DETAIL_FIRST(__VA_ARGS__, ))
#define TACHO_FIBER_LEAVE() TACHO_DETAIL_IF_ON(tacho_fiber_leave)
#define TACHO_FIBER_LEAVE_IN(category) (TACHO_DETAIL_MENTION(category), TACHO_FIBER_LEAVE())

/* MSVC's traditional preprocessor passes __VA_ARGS__ on as one argument, unless it has to scan the call again. */
#define TACHO_DETAIL_SCAN(call) call
#define TACHO_DETAIL_FIRST(...) TACHO_DETAIL_SCAN(TACHO_DETAIL_FIRST_OF(__VA_ARGS__))
#define TACHO_DETAIL_SECOND(...) TACHO_DETAIL_SCAN(TACHO_DETAIL_SECOND_OF(__VA_ARGS__))
#define TACHO_DETAIL_FIRST_OF(first, ...) first
#define TACHO_DETAIL_SECOND_OF(first, second, ...) second

#define TACHO_DETAIL_THIRD(first, second, third, ...) third
#define TACHO_DETAIL_THIRD_OF(...) TACHO_DETAIL_THIRD(__VA_ARGS__)
#define TACHO_DETAIL_PROBE(...) ,

/* These events need no name, but before C++20 and C23 a category must be followed by a comma. Only where there is no
   second argument does the probe meet its parentheses, and so select the form that adds one. */
#if defined(__GNUC__) || defined(__clang__)
#define TACHO_DETAIL_IN(macro, ...)                                                                       \
  TACHO_DETAIL_THIRD_OF(TACHO_DETAIL_SECOND(__VA_ARGS__, TACHO_DETAIL_PROBE, )(), TACHO_DETAIL_ADD_COMMA, \
                        TACHO_DETAIL_CALL, )                                                              \
  (macro, __VA_ARGS__)
#define TACHO_DETAIL_ADD_COMMA(macro, category) macro(category, )
#define TACHO_DETAIL_CALL(macro, ...) macro(__VA_ARGS__)
#else
#define TACHO_DETAIL_IN(macro, ...) TACHO_DETAIL_SCAN(macro(__VA_ARGS__))
#endif
#define TACHO_DETAIL_SCOPE_IN(category, ...) TACHO_DETAIL_SCOPE(category, __VA_ARGS__)
#define TACHO_DETAIL_BEGIN_IN(category, ...) TACHO_DETAIL_EVENT(TACHO_KIND_BEGIN, category, __VA_ARGS__)
#define TACHO_DETAIL_INSTANT_IN(category, ...) TACHO_DETAIL_EVENT(TACHO_KIND_INSTANT, category, __VA_ARGS__)
#define TACHO_DETAIL_FRAME_IN(category, ...) TACHO_DETAIL_EVENT(TACHO_KIND_FRAME, category, __VA_ARGS__)

/* Keeps a constant that holds a category from being unused. */
#define TACHO_DETAIL_MENTION(category) TACHO_CAST(void, (category)[0])

#ifdef TACHO_DETAIL_NO_EVENTS
#define TACHO_DETAIL_IF_ON(function) TACHO_CAST(void, 0)
#define TACHO_STACK(depth) TACHO_CAST(void, sizeof(depth))
#else
#define TACHO_DETAIL_IF_ON(function) (TACHO_DETAIL_IS_ON() ? function() : TACHO_CAST(void, 0))
#define TACHO_STACK(depth) \
  (TACHO_DETAIL_IS_ON() ? (tacho_detail_stack(depth, TACHO_NULL), tacho_detail_keep_frame()) : TACHO_CAST(void, 0))
#endif

#ifndef TACHO_NO_SHORT_MACROS
#define TRACE_SCOPE TACHO_SCOPE
#define TRACE_SCOPE_IN TACHO_SCOPE_IN
#define TRACE_BEGIN TACHO_BEGIN
#define TRACE_BEGIN_IN TACHO_BEGIN_IN
#define TRACE_END TACHO_END
#define TRACE_END_IN TACHO_END_IN
#define TRACE_ARGS TACHO_ARGS
#define TRACE_ARGS_IN TACHO_ARGS_IN
#define TRACE_RENAME TACHO_RENAME
#define TRACE_RENAME_IN TACHO_RENAME_IN
#define TRACE_MESSAGE TACHO_MESSAGE
#define TRACE_MESSAGE_IN TACHO_MESSAGE_IN
#define TRACE_STACK TACHO_STACK
#define TRACE_INSTANT TACHO_INSTANT
#define TRACE_INSTANT_IN TACHO_INSTANT_IN
#define TRACE_COUNTER TACHO_COUNTER
#define TRACE_COUNTER_IN TACHO_COUNTER_IN
#define TRACE_FRAME TACHO_FRAME
#define TRACE_FRAME_IN TACHO_FRAME_IN
#define TRACE_FRAME_END TACHO_FRAME_END
#define TRACE_FRAME_END_IN TACHO_FRAME_END_IN
#define TRACE_ASYNC_BEGIN TACHO_ASYNC_BEGIN
#define TRACE_ASYNC_BEGIN_IN TACHO_ASYNC_BEGIN_IN
#define TRACE_ASYNC_SCOPE TACHO_ASYNC_SCOPE
#define TRACE_ASYNC_SCOPE_IN TACHO_ASYNC_SCOPE_IN
#define TRACE_ASYNC_END TACHO_ASYNC_END
#define TRACE_ASYNC_END_IN TACHO_ASYNC_END_IN
#define TRACE_FLOW_BEGIN TACHO_FLOW_BEGIN
#define TRACE_FLOW_BEGIN_IN TACHO_FLOW_BEGIN_IN
#define TRACE_FLOW_STEP TACHO_FLOW_STEP
#define TRACE_FLOW_STEP_IN TACHO_FLOW_STEP_IN
#define TRACE_FLOW_END TACHO_FLOW_END
#define TRACE_FLOW_END_IN TACHO_FLOW_END_IN
#define TRACE_LOCK_WAIT TACHO_LOCK_WAIT
#define TRACE_LOCK_WAIT_IN TACHO_LOCK_WAIT_IN
#define TRACE_LOCK_ACQUIRED TACHO_LOCK_ACQUIRED
#define TRACE_LOCK_ACQUIRED_IN TACHO_LOCK_ACQUIRED_IN
#define TRACE_LOCK_GAVE_UP TACHO_LOCK_GAVE_UP
#define TRACE_LOCK_GAVE_UP_IN TACHO_LOCK_GAVE_UP_IN
#define TRACE_LOCK_RELEASED TACHO_LOCK_RELEASED
#define TRACE_LOCK_RELEASED_IN TACHO_LOCK_RELEASED_IN
#define TRACE_FREE TACHO_FREE
#define TRACE_FREE_IN TACHO_FREE_IN
#define TRACE_FREE_ALL TACHO_FREE_ALL
#define TRACE_FREE_ALL_IN TACHO_FREE_ALL_IN
#define TRACE_ALLOC TACHO_ALLOC
#define TRACE_ALLOC_IN TACHO_ALLOC_IN
#define TRACE_SPAN_AT TACHO_SPAN_AT
#define TRACE_SPAN_AT_IN TACHO_SPAN_AT_IN
#define TRACE_FIBER_ENTER TACHO_FIBER_ENTER
#define TRACE_FIBER_ENTER_IN TACHO_FIBER_ENTER_IN
#define TRACE_FIBER_LEAVE TACHO_FIBER_LEAVE
#define TRACE_FIBER_LEAVE_IN TACHO_FIBER_LEAVE_IN
#endif

#endif
