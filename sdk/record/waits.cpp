// The public function that records a call which the program has timed itself.
#include <tacho/wait.h>

#include "sdk/record/slow_path.hpp"
#include "sdk/session/runtime.hpp"

using namespace tacho;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

void tacho_record_wait(const tacho_wait* wait) noexcept {
  if (wait == nullptr || wait->begin <= 0 || wait->end <= wait->begin || current_epoch() == 0) return;
  const EntryGuard guard;
  if (guard.nested() || !has_recorded_here()) return;
  const TimedWait timed{
      .begin = wait->begin,
      .end = wait->end,
      .call = text_or_empty(wait->call),
      .object = text_or_empty(wait->object),
      .object_name = text_or_empty(wait->object_name),
      .object_id = wait->object_id,
      .descriptor = wait->descriptor != nullptr ? std::optional(*wait->descriptor) : std::nullopt,
      .holder = wait->holder,
      .waker = wait->waker,
      .caller = reinterpret_cast<std::uintptr_t>(wait->caller != nullptr ? wait->caller : TACHO_RETURN_ADDRESS())};
  visit_and_release(retain_active_session().session, [&](Session& session) {
    if (session.collectors.report_wait(timed)) session.writer.hurry();
  });
}
