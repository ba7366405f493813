#include <tacho/tacho.hpp>

namespace {
void init() { TRACE_SCOPE(); }
}  // namespace

void in_other_file() { init(); }
