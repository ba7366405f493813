#pragma once

#include <tacho/tacho.hpp>

#define BENCH_SCOPE() TRACE_SCOPE("scope")
#define BENCH_SCOPE_WITH(first, second) TRACE_SCOPE("scope", "first", first, "second", second)

// Returns when every scope so far is saved.
inline void save_scopes() { tacho::flush(); }
