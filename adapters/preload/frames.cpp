#include "adapters/preload/frames.hpp"

#include <tacho/tacho.hpp>

#include "adapters/preload/event_loop.hpp"
#include "adapters/preload/long_calls.hpp"

namespace tacho::preload {

bool begin_present() {
  if (!times_calls() || !record_activity(ProgramKind::frames)) return false;
  leave_event_loop();
  is_presenting = true;
  TRACE_BEGIN_IN("idle", "present");
  return true;
}

void end_present() {
  TRACE_END();
  TRACE_FRAME("present");
  is_presenting = false;
}

}  // namespace tacho::preload
