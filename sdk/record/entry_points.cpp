// The functions that the macros call. Each tries its lane once, in a few instructions; all else is out of line.
#include "sdk/record/fibers.hpp"
#include "sdk/record/record.hpp"
#include "sdk/record/scope_ends.hpp"
#include "sdk/record/span_watch.hpp"

namespace tacho {
namespace {

TACHO_NEVER_INLINE void begin_slowly(tacho_detail_site* site, const char* name, std::size_t size,
                                     tacho_detail_scope* owner) noexcept {
  record(*site, {.name = {name, size}, .unit = nullptr, .args = nullptr, .count = 0, .dynamic = 0}, owner);
}

TACHO_COLD void finish_begin(tacho_detail_site* site, const char* name, std::size_t size, tacho_detail_scope* owner,
                             Lane& lane, bool written) noexcept {
  if (!in_stream(lane, written)) begin_slowly(site, name, size, owner);
}

TACHO_COLD void finish_block_end(tacho_detail_scope* owner, Lane& lane, bool written) noexcept {
  if (!in_stream(lane, written)) return end_block_scope(*owner);
  owner->mark = 0;
}

TACHO_COLD void finish_manual_end(std::uintptr_t stack, Lane& lane, bool written) noexcept {
  if (!in_stream(lane, written)) end_manual_scope(stack);
}

TACHO_ALWAYS_INLINE void begin_plain(tacho_detail_site* site, const char* name, std::size_t size,
                                     tacho_detail_scope* owner) {
  Lane& lane = *current_lane;
  const std::uint64_t key = key_of(*site);
  const std::uint32_t epoch = current_epoch();
  if (key >> 32 != epoch || lane.fast_gate != ~epoch || lane.busy) [[unlikely]] {
    return begin_slowly(site, name, size, owner);
  }
  const bool written = append<LateTime::refuse>(lane, read_counter(), 1, Effect::opens,
                                                [&](Word* to, std::uint64_t since, std::uint32_t depth) {
                                                  *to = record_head(static_cast<SiteId>(key), since);
                                                  lane.levels->set_owner(lane.levels->mark_base + depth, owner);
                                                  return true;
                                                });
  if (!written || !gate_is_open(lane.fast_gate)) [[unlikely]] {
    finish_begin(site, name, size, owner, lane, written);
  }
}

// Ends the innermost scope if it has this owner.
TACHO_ALWAYS_INLINE bool append_end(Lane& lane, const tacho_detail_scope* owner) {
  return append<LateTime::refuse>(lane, read_counter(), 1, Effect::closes,
                                  [&](Word* to, std::uint64_t since, std::uint32_t depth) {
                                    if (!lane.levels->is_owner(lane.levels->level_at(depth) - 1, owner)) [[unlikely]] {
                                      return false;
                                    }
                                    *to = record_head(kEnd, since);
                                    return true;
                                  });
}

TACHO_ALWAYS_INLINE bool try_words(tacho_detail_site* site, const std::uint64_t* words, std::size_t count,
                                   Effect effect, tacho_detail_scope* owner) {
  Lane& lane = *current_lane;
  const std::uint64_t key = key_of(*site);
  const std::uint32_t epoch = current_epoch();
  if (key >> 32 != epoch || lane.fast_gate != ~epoch || lane.busy) [[unlikely]] {
    return false;
  }
  const bool written = append<LateTime::refuse>(lane, read_counter(), 1 + count, effect,
                                                [&](Word* to, std::uint64_t since, std::uint32_t depth) {
                                                  *to = record_head(static_cast<SiteId>(key), since);
                                                  // Through volatile, or the compiler calls memcpy for two words.
                                                  for (std::size_t i = 0; i < count; ++i)
                                                    static_cast<volatile Word*>(to)[1 + i] = words[i];
                                                  if (effect == Effect::opens)
                                                    lane.levels->set_owner(lane.levels->mark_base + depth, owner);
                                                  return true;
                                                });
  return in_stream(lane, written);
}

void record_and_follow(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner) {
  if (site.kind == TACHO_KIND_FIBER_ENTER) return enter_fiber(site, event);
  if (record(site, event, owner) && TACHO_DETAIL_IS_FOLLOWED(site.kind)) watch_span(site, event);
}

}  // namespace
}  // namespace tacho

using namespace tacho;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

// Inlined by link-time optimisation, these could keep the address of one thread's lane across a fiber's switch.
TACHO_NEVER_INLINE void tacho_detail_begin(tacho_detail_site* site, const char* name, std::size_t size) noexcept {
  begin_plain(site, name, size, nullptr);
}

TACHO_NEVER_INLINE void tacho_detail_begin_scope(tacho_detail_site* site, const char* name, std::size_t size,
                                                 tacho_detail_scope* scope) noexcept {
  TACHO_ASSUME(scope != nullptr);
  begin_plain(site, name, size, scope);
}

TACHO_NEVER_INLINE void tacho_end() noexcept {
  Lane& lane = *current_lane;
  if (!gate_is_open(lane.fast_gate) || lane.busy) [[unlikely]] {
    return end_manual_scope(TACHO_CALLERS_STACK());
  }
  const bool written = append_end(lane, nullptr);
  if (!written || !gate_is_open(lane.fast_gate)) [[unlikely]] {
    finish_manual_end(TACHO_CALLERS_STACK(), lane, written);
  }
}

TACHO_NEVER_INLINE void tacho_detail_end_scope(tacho_detail_scope* scope) noexcept {
  Lane& lane = *current_lane;
  if (!gate_is_open(lane.fast_gate) || lane.busy) [[unlikely]] {
    return end_block_scope(*scope);
  }
  const bool written = append_end(lane, scope);
  if (!written || !gate_is_open(lane.fast_gate)) [[unlikely]] {
    return finish_block_end(scope, lane, written);
  }
  scope->mark = 0;
}

TACHO_NEVER_INLINE bool tacho_detail_try_words(tacho_detail_site* site, const std::uint64_t* words,
                                               std::size_t count) noexcept {
  return try_words(site, words, count, effect_of(*site), nullptr);
}

TACHO_NEVER_INLINE bool tacho_detail_try_scope_words(tacho_detail_site* site, const std::uint64_t* words,
                                                     std::size_t count, tacho_detail_scope* scope) noexcept {
  TACHO_ASSUME(scope != nullptr);
  return try_words(site, words, count, Effect::opens, scope);
}

TACHO_NEVER_INLINE void tacho_detail_record(tacho_detail_site* site, const tacho_detail_event* event) noexcept {
  record_and_follow(*site, *event, nullptr);
}

TACHO_NEVER_INLINE void tacho_detail_record_scope(tacho_detail_site* site, const tacho_detail_event* event,
                                                  tacho_detail_scope* scope) noexcept {
  record_and_follow(*site, *event, scope);
}

bool tacho_detail_admit(tacho_detail_site* site) noexcept { return admit(*site, effect_of(*site), nullptr); }

bool tacho_detail_admit_scope(tacho_detail_site* site, tacho_detail_scope* scope) noexcept {
  return admit(*site, Effect::opens, scope);
}
