// Finds out which parts of ETW this process may use.
#pragma once

#include "collectors/etw/api.hpp"

namespace tacho::etw {

// Each says why that part is unavailable, or is empty.
struct Allowed {
  Message kernel;
  Message samples;
  Message providers;
};

// Starts a session for a moment, which is the only way to find out.
Allowed probe(Api& api);

}  // namespace tacho::etw
