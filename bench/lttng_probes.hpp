// LTTng reads this several times over, so it has no ordinary include guard.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/lttng_probes.hpp"

#if !defined(BENCH_LTTNG_PROBES_HPP) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_LTTNG_PROBES_HPP

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, begin, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
LTTNG_UST_TRACEPOINT_EVENT(bench, end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
LTTNG_UST_TRACEPOINT_EVENT(bench, begin_with, LTTNG_UST_TP_ARGS(long, first, long, second),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, first, first)
                                                   lttng_ust_field_integer(long, second, second)))

#endif

#include <lttng/tracepoint-event.h>
