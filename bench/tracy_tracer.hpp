// No package has Tracy's capture tool, so its scopes stay in its queue and nothing is saved.
#pragma once

#include <tracy/Tracy.hpp>

#define BENCH_SCOPE() ZoneScopedN("scope")
#define BENCH_SCOPE_WITH(first, second) \
  ZoneScopedN("scope");                 \
  ZoneValue(first);                     \
  ZoneValue(second)

inline void save_scopes() {}
