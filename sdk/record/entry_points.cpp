// The functions that the macros call. Each tries its lane once, in a few instructions; all else is out of line.
#include <bit>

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
  const bool written =
      append<LateTime::refuse>(lane, read_counter(), static_cast<SiteId>(key), 1, Effect::opens, owner, kNoFields);
  if (!written || !gate_is_open(lane.fast_gate)) [[unlikely]] {
    finish_begin(site, name, size, owner, lane, written);
  }
}

// Ends the innermost scope if it has this owner.
TACHO_ALWAYS_INLINE bool append_end(Lane& lane, tacho_detail_scope* owner) {
  return append<LateTime::refuse>(lane, read_counter(), kEnd, 1, Effect::closes, owner, kNoFields);
}

TACHO_NEVER_INLINE bool try_any_fields(tacho_detail_site* site, const tacho_detail_field* fields, std::uint32_t texts,
                                       tacho_detail_scope* scope) noexcept {
  return try_append(key_of(*site), 1, effect_of(*site), scope, [&](WordWriter& out) {
    for (; texts != 1; texts >>= 1, ++fields) {
      if (!((texts & 1) != 0 ? out.add(tacho_text{fields->text, fields->word}) : out.add(fields->word))) return false;
    }
    return true;
  });
}

TACHO_NEVER_INLINE void record_slowly(tacho_detail_site& site, const tacho_detail_event& event,
                                      tacho_detail_scope* owner) {
  if (site.kind == TACHO_KIND_FIBER_ENTER) return enter_fiber(site, event);
  if (record(site, event, owner) && is_span(site)) watch_span(site, event);
}

TACHO_ALWAYS_INLINE void record_any(tacho_detail_site& site, const tacho_detail_event& event,
                                    tacho_detail_scope* owner) {
  const auto fill = [&event](WordWriter& out) { return add_payload(event, out); };
  if (site.kind == TACHO_KIND_FIBER_ENTER || !try_append(key_of(site), 1, effect_of(site), owner, fill)) [[unlikely]]
    record_slowly(site, event, owner);
}

}  // namespace
}  // namespace tacho

using namespace tacho;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

// Never inlined: with link-time optimisation, a caller could keep one thread's lane across a fiber switch.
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
  return try_append(key_of(*site), 1 + count, effect_of(*site), nullptr, NumberFields{{words, count}});
}

TACHO_NEVER_INLINE bool tacho_detail_try_scope_words(tacho_detail_site* site, const std::uint64_t* words,
                                                     std::size_t count, tacho_detail_scope* scope) noexcept {
  TACHO_ASSUME(scope != nullptr);
  return try_append(key_of(*site), 1 + count, Effect::opens, scope, NumberFields{{words, count}});
}

TACHO_NEVER_INLINE bool tacho_detail_try_fields(tacho_detail_site* site, const tacho_detail_field* fields,
                                                std::uint32_t texts, tacho_detail_scope* scope) noexcept {
  // A short text followed by numbers, as in every event of a lock, is written without a call.
  constexpr std::size_t kShortText = 32;
  if (((texts - 1) & (texts - 2)) != 0 || (texts & 1) == 0 || fields->word > kShortText || fields->text == nullptr)
    return try_any_fields(site, fields, texts, scope);
  const RecordText text{{fields->text, fields->word}};
  const auto numbers = static_cast<std::size_t>(std::countr_zero(texts >> 1));
  return try_append(key_of(*site), 1 + text.words() + numbers, effect_of(*site), scope, [&](WordWriter& out) {
    out.to = text.write(out.to);
    for (std::size_t i = 1; i <= numbers; ++i) *static_cast<volatile Word*>(out.to++) = fields[i].word;
    return true;
  });
}

TACHO_NEVER_INLINE void tacho_detail_record(tacho_detail_site* site, const tacho_detail_event* event) noexcept {
  record_any(*site, *event, nullptr);
}

TACHO_NEVER_INLINE void tacho_detail_record_scope(tacho_detail_site* site, const tacho_detail_event* event,
                                                  tacho_detail_scope* scope) noexcept {
  record_any(*site, *event, scope);
}

bool tacho_detail_admit(tacho_detail_site* site) noexcept { return admit(*site, effect_of(*site), nullptr); }

bool tacho_detail_admit_scope(tacho_detail_site* site, tacho_detail_scope* scope) noexcept {
  return admit(*site, Effect::opens, scope);
}
