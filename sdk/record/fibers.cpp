#include "sdk/record/fibers.hpp"

#include "platform/compiler.hpp"
#include "sdk/record/open_scopes.hpp"
#include "sdk/record/record.hpp"
#include "sdk/record/scope_counts.hpp"

namespace tacho {
namespace {

// It moves whenever a fiber may have run unseen.
std::uint64_t breaks(const Session& session) { return std::uint64_t{session.pauses} + session.lost_fiber_entries; }

void run(ThreadState& thread, tacho_detail_site& site, tacho_detail_event event, std::uint64_t id) {
  // The turns of one fiber must have different numbers, on whichever threads they are.
  const std::uint32_t turn = (thread.tid * 0x9e3779b1U + ++thread.fibers.turns) % Levels::kTurns;
  const std::uint32_t level = thread.hidden.level_at(thread.block_state().depth()) + 1;
  const std::array fields = {tacho_uint("id", id), tacho_uint("breaks", breaks(*thread.session)),
                             tacho_uint("turn", turn), tacho_uint("level", level)};
  event.args = fields.data();
  event.count = fields.size();
  event.dynamic &= TACHO_DETAIL_DYNAMIC_NAME;
  const bool recorded = record(site, event);
  // Recording may have joined the thread to another recording, or to none.
  if (thread.session == nullptr) return;
  const bool lost = !recorded && !thread.paused;
  if (lost) ++thread.session->lost_fiber_entries;
  ++thread.fibers.depth;
  thread.fibers.innermost() = id;
  thread.fibers.recorded = recorded;
  thread.fibers.has_lost_events = lost;
  thread.hidden.push_floor(thread.block_state().depth());
  thread.hidden.start_turn(turn);
  thread.fibers.first_level = thread.hidden.level_at(thread.block_state().depth());
}

// Gives the innermost fiber, which has been parked, another turn.
void run_again(ThreadState& thread) {
  static tacho_detail_site site = {.key = 0,
                                   .admitted = 0,
                                   .kind = TACHO_KIND_FIBER_ENTER,
                                   .flags = 0,
                                   .line = 0,
                                   .category = "",
                                   .file = "",
                                   .function = ""};
  if (thread.fibers.depth == 0) return;
  const std::uint64_t id = thread.fibers.innermost();
  --thread.fibers.depth;
  run(thread, site, {.name = {"", 0}, .unit = nullptr, .args = nullptr, .count = 0, .dynamic = 0}, id);
}

// A bit for each of the turn's first 64 scopes that ends with its block, from the outermost.
Word block_scopes_of_turn(const ThreadState& thread) {
  const std::uint32_t first = thread.fibers.first_level;
  const std::uint32_t end = std::min(thread.hidden.level_at(thread.block_state().depth()), first + 64);
  Word bits = 0;
  for (std::uint32_t level = first; level < end; ++level)
    bits |= Word{!thread.hidden.may_be_owner(level, nullptr)} << (level - first);
  return bits;
}

void park(ThreadState& thread) {
  Word scopes = 0;
  const Word blocks = block_scopes_of_turn(thread);
  Word hidden = thread.fibers.recorded && thread.fibers.has_lost_events ? kFiberForgotten : 0;
  std::uint32_t depth = thread.block_state().depth();
  for (std::size_t place = 0; !thread.hidden.floor_at(depth); ++place) {
    if (thread.hidden.innermost_at(depth)) {
      hidden |= place < 63 ? Word{1} << place : kFiberForgotten;
      thread.hidden.pop();
    } else if (depth > 0) {
      --depth;
      ++scopes;
    } else {
      return;
    }
  }
  thread.hidden.pop();
  // What such a scope goes on to do may be on any thread, so a count of this piece would be a false one.
  stop_counting_above(thread, depth);
  if (!thread.fibers.recorded && scopes == 0) return;
  const std::array<Word, 5> fields = {thread.fibers.innermost(), breaks(*thread.session), scopes, hidden, blocks};
  record_own(&Session::OwnSites::fiber_leave, fields, SlowPath::Room::kept);
  for (; scopes > 0; --scopes) end_innermost_scope();
}

// Ids such as {generation, index} must stay apart in 64 bits, and a short one stay as it is.
Word fiber_id(const tacho_arg& id) {
  const Word high = id.words[1] * 0x9e37'79b9'7f4a'7c15;
  return id.words[0] ^ (high ^ high >> 32) * 0xd6e8'feb8'6659'fd93;
}

}  // namespace

void enter_fiber(tacho_detail_site& site, const tacho_detail_event& event) {
  ThreadState* thread = recording_thread(SlowPath::Start::if_due);
  if (thread == nullptr || event.count == 0) return;
  if (thread->fibers.depth > 0) park(*thread);
  if (thread->session != nullptr) run(*thread, site, event, fiber_id(*event.args));
}

void end_scope_around_fiber(ThreadState& thread) {
  park(thread);
  end_innermost_scope();
  run_again(thread);
}

}  // namespace tacho

TACHO_NEVER_INLINE void tacho_fiber_leave() noexcept {
  using namespace tacho;  // NOLINT(google-build-using-namespace): a C function cannot be inside it
  if (current_epoch() == 0) return;
  ThreadState* thread = recording_thread(SlowPath::Start::never);
  if (thread == nullptr || thread->fibers.depth == 0) return;
  park(*thread);
  if (thread->fibers.depth > 0) --thread->fibers.depth;
  // The fiber that had entered this one goes on.
  run_again(*thread);
}
