// The parts of the encoders that report to a Watcher. None of this runs unless there are trigger rules.
#include <algorithm>
#include <bit>

#include "formats/write/segment_encoder.hpp"

namespace tacho {

std::optional<std::string_view> ChunkEncoder::watched_name(const StreamCursor::Scope& scope) const {
  ParsedSite parsed;
  if (!parsed.parse(buffer_.site(scope.site))) return std::nullopt;
  const bool named = (parsed->flags & kNamedByEvent) != 0;
  const std::string_view name = named ? std::string_view(scope.name, scope.name_size) : parsed->name;
  return watcher_->watches(name) ? std::optional(name) : std::nullopt;
}

Nanos ChunkEncoder::begin_of(const StreamCursor::Scope& scope) const {
  return scope.timed ? static_cast<Nanos>(scope.when) : line_.time_of(Ticks{scope.when});
}

void ChunkEncoder::report_open_scopes(Nanos as_of) const {
  if (watcher_ == nullptr || cursor_.ended) return;
  for (const StreamCursor::Scope& scope : cursor_.known_scopes()) {
    if (const auto name = watched_name(scope)) watcher_->scope_is_open(*name, begin_of(scope), as_of);
  }
}

void SegmentEncoder::report_event(const ChunkSite& site, std::string_view name, Ticks tick, ByteReader fields) {
  Watcher& watcher = *chunk_.watcher_;
  const Nanos time = chunk_.line_.time_of(tick);
  if ((site.traits & ChunkSite::kFrame) != 0) {
    ParsedSite parsed;
    if (!parsed.parse(chunk_.buffer_.site(site.id))) return;
    return watcher.frame_marked((site.traits & ChunkSite::kNamed) != 0 ? name : parsed->name, time,
                                parsed->type == "frame");
  }

  const Watcher::Place place{cursor_.stream, at_.index, tick, time};
  const auto take_mark = [&fields] {
    const Word turn = fields.fixed<Word>();
    return turn << 32 | fields.fixed<Word>();
  };
  if (site.id == chunk_.fiber_end_site_) return watcher.fiber_scope_ended(place, take_mark());
  const Word fiber = fields.fixed<Word>();
  const Word breaks = fields.fixed<Word>();
  if (site.id != chunk_.fiber_leave_site_) return watcher.fiber_entered(place, fiber, breaks, take_mark());
  const Word scopes = fields.fixed<Word>();
  const Word hidden = fields.fixed<Word>();
  report_parked_scopes(place, scopes, hidden, fields.fixed<Word>());
}

// Counting from the innermost, bit n of `hidden` says that the nth parked scope was not recorded.
void SegmentEncoder::report_parked_scopes(const Watcher::Place& place, Word recorded, Word hidden, Word blocks) {
  if (hidden == kFiberForgotten || recorded > at_.depth || at_.depth > StreamCursor::kListedScopes)
    return chunk_.watcher_->fiber_forgotten(place);
  const auto count = static_cast<std::uint32_t>(recorded) + static_cast<std::uint32_t>(std::popcount(hidden));
  std::size_t next = at_.depth;
  for (std::uint32_t depth = count; depth-- > 0; hidden >>= 1) {
    Watcher::ParkedScope parked{depth, std::nullopt, 0};
    if ((hidden & 1) == 0 && next > at_.depth - recorded) {
      StreamCursor::Scope& scope = cursor_.scopes[--next];
      // The end that follows in this stream only parks the scope, so it must not be reported as the scope's end.
      if (std::exchange(scope.watched, false)) parked = {depth, chunk_.watched_name(scope), chunk_.begin_of(scope)};
    }
    parked.is_block = depth < 64 && (blocks >> depth & 1) != 0;
    chunk_.watcher_->fiber_parked(place, parked);
  }
}

}  // namespace tacho
