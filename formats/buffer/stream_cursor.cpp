// A checkpoint's details are the given name as a string, then for each known open scope, outermost first, its site id,
// index and time as varints and its name as a string.
#include "formats/buffer/stream_cursor.hpp"

#include <algorithm>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "platform/mapping.hpp"

namespace tacho {

bool StreamCursor::load(const Buffer& buffer, Unit unit, std::uint64_t chunks) {
  stream = unit;
  slot = buffer.stream(unit);
  const Checkpoint& checkpoint = slot->checkpoints[slot->valid_checkpoint(chunks)];
  position = checkpoint.position;
  ended = false;
  const std::size_t size = checkpoint.details_size;
  const Unit spill = checkpoint.spill;
  const Bytes room = spill == 0 ? Bytes(checkpoint.inline_details)
                                : Bytes(buffer.units(spill, round_up(size, kUnitBytes) / kUnitBytes));
  if (size > room.size() || position.depth > kMaxDepth) return false;

  ByteReader in(room.first(size));
  given_name = size == 0 ? "" : in.string();
  for (Scope& scope : std::span(scopes).first(std::min<std::size_t>(position.depth + 1, scopes.size()))) {
    scope = {};
    if (in.left() == 0) continue;
    scope.site = static_cast<SiteId>(in.varint());
    scope.index = in.varint();
    scope.when = in.varint(kMaxTime);
    scope.timed = true;
    const std::string_view name = in.string();
    scope.name = name.data();
    scope.name_size = name.size();
  }
  return in.ok();
}

std::span<const StreamCursor::Scope> StreamCursor::known_scopes() const {
  std::size_t known = 0;
  while (known < std::min<std::size_t>(position.depth, kListedScopes) && scopes[known].site != 0) ++known;
  return std::span(scopes).first(known);
}

std::size_t StreamCursor::details_size(const Buffer& buffer) const {
  std::size_t size = varint_size(given_name.size()) + given_name.size();
  for (const Scope& scope : known_scopes()) {
    size += varint_size(scope.site) + varint_size(scope.index) + varint_size(scope.when) +
            varint_size(scope.name_size) + scope.name_size;
  }
  return std::min({size, buffer.layout().max_event_bytes, 2 * kMaxText});
}

void StreamCursor::store(const Buffer& buffer, Checkpoint& checkpoint, Unit spill) const {
  const std::size_t size = details_size(buffer);
  ByteWriter out(spill == 0 ? std::span<std::uint8_t>(checkpoint.inline_details)
                            : buffer.units(spill, round_up(size, kUnitBytes) / kUnitBytes).first(size));
  checkpoint.chunks = Checkpoint::kUncommitted;

  out.string(given_name.substr(0, out.room().size() - varint_size(given_name.size())));
  std::size_t whole = out.size();
  for (const Scope& scope : known_scopes()) {
    out.varint(scope.site);
    out.varint(scope.index);
    out.varint(scope.when);
    out.string({scope.name, scope.name_size});
    if (!out.ok()) break;
    whole = out.size();
  }
  checkpoint.position = position;
  checkpoint.spill = spill;
  checkpoint.spill_units = static_cast<std::uint32_t>(round_up(size, kUnitBytes) / kUnitBytes);
  checkpoint.details_size = static_cast<std::uint32_t>(whole);
}

}  // namespace tacho
