// A scope is two tracepoints with no name of their own, which is LTTng's cheapest form. Its daemon saves them.
#pragma once

#include "bench/lttng_probes.hpp"

struct ScopeEnd {
  ~ScopeEnd() { lttng_ust_tracepoint(bench, end); }
};

#define BENCH_SCOPE()                 \
  lttng_ust_tracepoint(bench, begin); \
  const ScopeEnd scope_end
#define BENCH_SCOPE_WITH(first, second)                   \
  lttng_ust_tracepoint(bench, begin_with, first, second); \
  const ScopeEnd scope_end

inline void save_scopes() {}
