// An encoder's working copy of a stream's checkpoint.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "formats/buffer/buffer.hpp"

namespace tacho {

// The cursor's text points into the stream's blocks and checkpoint, which stay valid until the next commit.
struct StreamCursor {
  // Chunks list this many open scopes at most. Deeper ones are only counted.
  static constexpr std::size_t kListedScopes = 2048;

  struct Scope {
    SiteId site;         // 0 if it is no longer known
    bool watched;        // the encoder must handle its end: a trigger watches it, or it is Tacho's own
    bool timed;          // `when` has been turned from a tick into a time
    std::uint64_t when;  // of its begin event
    std::uint64_t index;
    const char* name;  // where the site has none
    std::size_t name_size;
  };

  // False if the checkpoint is damaged.
  bool load(const Buffer& buffer, Unit unit, std::uint64_t chunks);

  // The room that store() needs to keep all the details, up to a limit that suits the buffer.
  [[nodiscard]] std::size_t details_size(const Buffer& buffer) const;

  // Leaves the checkpoint uncommitted. `spill` has details_size() bytes; without it, the innermost scopes may be left
  // out.
  void store(const Buffer& buffer, Checkpoint& checkpoint, Unit spill) const;

  // The outermost open scopes, up to the first that is not known.
  [[nodiscard]] std::span<const Scope> known_scopes() const;

  Unit stream;
  const StreamSlot* slot;
  StreamPosition position;
  std::string_view given_name;
  bool ended;
  std::array<Scope, kListedScopes + 1> scopes;  // the last entry is shared by all deeper scopes
};

}  // namespace tacho
