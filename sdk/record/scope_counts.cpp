#include "sdk/record/scope_counts.hpp"

#include "sdk/record/append.hpp"

namespace tacho {
namespace {

bool push_scope(ThreadState& thread) {
  CountedScopes* const counted = thread.counted;
  if (counted == nullptr) return false;
  // The depth is noted first, so that the counters are read as late as possible.
  const std::uint32_t outer = thread.hidden.counted;
  thread.hidden.set_counted(thread.block_state().depth());
  if (counted->push(outer)) return true;
  thread.hidden.set_counted(outer);
  return false;
}

}  // namespace

void begin_counting(const tacho_detail_site& site, const tacho_detail_event& event) {
  ThreadState* thread = current_lane->thread;
  if (thread == nullptr || thread->block_state().depth() <= thread->hidden.counted) return;
  if ((event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0 &&
      !thread->session->settings.counts_scope(text_or_empty(event.name), text_or_empty(site.category))) {
    return;
  }
  const CountedScopes* const counted = thread->counted;
  if (counted == nullptr || !push_scope(*thread) || !counted->has_lost_events()) return;

  stop_counting_above(*thread, thread->block_state().depth() - 1);
  if (const SlowPath slow(SlowPath::Start::never); slow) slow.prepare_counting();
  if (thread->block_state().depth() > 0) push_scope(*thread);
}

void end_counting(ThreadState& thread) {
  CountedScopes::Fields fields;  // NOLINT(*-member-init): those that are used are written first
  CountedScopes* const counted = thread.counted;
  if (counted == nullptr) return;
  const std::uint32_t outer = counted->mark();
  const std::size_t count = counted->pop(fields);
  thread.hidden.set_counted(outer);
  if (count == 0 || try_own(&Session::OwnSites::reading, std::span(fields).first(count))) return;
  // SlowPath may have moved the thread to another recording, where it has no open scope and the fields differ.
  if (SlowPath slow(SlowPath::Start::never); slow && thread.block_state().depth() > 0) {
    slow.write_own(thread.session->own_sites.reading, std::span(fields).first(count), SlowPath::Room::ordinary);
  }
}

void stop_counting_above(ThreadState& thread, std::uint32_t depth) {
  while (thread.hidden.counted > depth) {
    thread.hidden.set_counted(thread.counted->mark());
    thread.counted->drop();
  }
}

}  // namespace tacho
