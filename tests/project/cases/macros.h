/* Every macro, with arguments that a constexpr function and an inline function of C can have. */
#define EVERY_MACRO(category, n)                \
  TRACE_SCOPE();                                \
  TRACE_SCOPE("scope", "n", n);                 \
  TRACE_SCOPE_IN("net");                        \
  TRACE_SCOPE_IN(category, "scope");            \
  TRACE_ASYNC_SCOPE("request", n);              \
  TRACE_BEGIN("begin", "text", "words");        \
  TRACE_ARGS("ratio", 0.5);                     \
  TRACE_END();                                  \
  TRACE_BEGIN_IN(category);                     \
  TRACE_END_IN(category);                       \
  TRACE_INSTANT(tacho_dynamic("instant"));      \
  TRACE_COUNTER("counter", n, "B");             \
  TRACE_FRAME("main");                          \
  TRACE_ASYNC_BEGIN("request", n);              \
  TRACE_ASYNC_END("request", n, "status", 200); \
  TRACE_FLOW_BEGIN("job", n);                   \
  TRACE_FLOW_STEP("job", n);                    \
  TRACE_FLOW_END("job", n);                     \
  TRACE_LOCK_WAIT("lock", n);                   \
  TRACE_LOCK_GAVE_UP("lock", n);                \
  TRACE_LOCK_ACQUIRED("lock", n);               \
  TRACE_LOCK_RELEASED("lock", n);               \
  TRACE_ALLOC("pool", n, 16);                   \
  TRACE_FREE("pool", n);                        \
  TRACE_SPAN_AT("gpu", "span", 1, tacho_now()); \
  TRACE_FIBER_ENTER(n, "fiber");                \
  TRACE_FIBER_LEAVE()
