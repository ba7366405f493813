#include "sdk/record/fibers.hpp"

#include "platform/compiler.hpp"
#include "sdk/record/open_scopes.hpp"
#include "sdk/record/record.hpp"
#include "sdk/record/scope_counts.hpp"

namespace tacho {
namespace {

// This count rises whenever a fiber may have run without being recorded.
std::uint64_t breaks(const Session& session) { return std::uint64_t{session.pauses} + session.lost_fiber_entries; }

TACHO_NEVER_INLINE bool record_enter(tacho_detail_site& site, tacho_text name, std::uint32_t dynamic,
                                     const std::array<Word, 4>& values) {
  const std::array fields = {tacho_uint("id", values[0]), tacho_uint("breaks", values[1]),
                             tacho_uint("turn", values[2]), tacho_uint("level", values[3])};
  return record(site, {.name = name, .unit = nullptr, .args = fields.data(), .count = 4, .dynamic = dynamic});
}

// Starts a turn of the fiber. `dynamic` is TACHO_DETAIL_DYNAMIC_NAME or 0.
TACHO_ALWAYS_INLINE void start_turn(ThreadState& thread, tacho_detail_site& site, tacho_text name,
                                    std::uint32_t dynamic, std::uint64_t id) {
  // The turns of one fiber must have different numbers, on whichever threads they are.
  const std::uint32_t turn = (thread.tid * 0x9e3779b1U + ++thread.fibers.turns) % Levels::kTurns;
  const std::array<Word, 4> values = {id, breaks(*thread.session), turn, open_levels(thread) + 1};
  const bool recorded =
      (dynamic == 0 && try_append(key_of(site), 1 + values.size(), Effect::none, nullptr, NumberFields{values})) ||
      record_enter(site, name, dynamic, values);
  // Recording the event may have moved the thread to another recording, or to none.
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
void resume_innermost(ThreadState& thread) {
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
  start_turn(thread, site, {"", 0}, 0, id);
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

// Records the leave of the innermost fiber, and closes the scopes that it takes along.
TACHO_ALWAYS_INLINE void park(ThreadState& thread) {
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
  // A parked scope may continue on any thread, so the counts of this one part of it would be misleading.
  if (thread.hidden.counted > depth) stop_counting_above(thread, depth);
  if (!thread.fibers.recorded && scopes == 0) return;
  const std::array<Word, 5> fields = {thread.fibers.innermost(), breaks(*thread.session), scopes, hidden, blocks};
  const std::uint64_t key = std::uint64_t{thread.epoch} << 32 | thread.session->own_sites.fiber_leave;
  if (!try_append(key, 1 + fields.size(), Effect::none, nullptr, NumberFields{fields}))
    record_own(&Session::OwnSites::fiber_leave, fields, SlowPath::Room::kept);
  for (; scopes > 0; --scopes) end_innermost_scope();
}

// Hashes a 128-bit id into 64 bits, so that ids such as {generation, index} stay distinct. A 64-bit id is unchanged.
Word fiber_id(const tacho_arg& id) {
  const Word high = id.words[1] * 0x9e37'79b9'7f4a'7c15;
  return id.words[0] ^ (high ^ high >> 32) * 0xd6e8'feb8'6659'fd93;
}

}  // namespace

void enter_fiber(tacho_detail_site& site, const tacho_detail_event& event) {
  ThreadState* thread = recording_thread(SlowPath::Start::if_due);
  if (thread == nullptr || event.count == 0) return;
  if (thread->fibers.depth > 0) park(*thread);
  if (thread->session != nullptr)
    start_turn(*thread, site, event.name, event.dynamic & TACHO_DETAIL_DYNAMIC_NAME, fiber_id(*event.args));
}

void end_scope_around_fiber(ThreadState& thread) {
  park(thread);
  end_innermost_scope();
  resume_innermost(thread);
}

}  // namespace tacho

TACHO_NEVER_INLINE void tacho_fiber_leave() noexcept {
  using namespace tacho;  // NOLINT(google-build-using-namespace): a C function cannot be inside it
  if (current_epoch() == 0) return;
  ThreadState* thread = recording_thread(SlowPath::Start::never);
  if (thread == nullptr || thread->fibers.depth == 0) return;
  park(*thread);
  if (thread->fibers.depth > 0) --thread->fibers.depth;
  // The outer fiber, which had entered this one, resumes.
  if (thread->fibers.depth > 0) resume_innermost(*thread);
}

TACHO_NEVER_INLINE void tacho_detail_enter_fiber(tacho_detail_site* site, const char* name, std::size_t size,
                                                 std::uint64_t id) noexcept {
  using namespace tacho;  // NOLINT(google-build-using-namespace): a C function cannot be inside it
  ThreadState* thread = joined_thread();
  if (thread != nullptr && thread->fibers.depth == 0) [[likely]]
    return start_turn(*thread, *site, {name, size}, 0, id);
  const tacho_arg argument = tacho_uint("id", id);
  enter_fiber(*site, {.name = {name, size}, .unit = nullptr, .args = &argument, .count = 1, .dynamic = 0});
}
