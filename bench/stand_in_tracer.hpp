// Tracy's macros, recorded by Tacho.
#pragma once

#include <tacho/tacho.hpp>
#include <tracy/Tracy.hpp>

#define BENCH_SCOPE() ZoneScopedN("scope")
#define BENCH_SCOPE_WITH(first, second) \
  ZoneScopedN("scope");                 \
  ZoneValue(first);                     \
  ZoneValue(second)

inline void save_scopes() { tacho::flush(); }
