// Plain scopes (formats/read/decoded_chunk.hpp) that a reader has passed in one step.
#pragma once

#include <memory>
#include <span>

#include "formats/read/decoded_chunk.hpp"

namespace tacho {

// Scopes that follow each other on one thread, with all that are inside them.
struct ScopeRun {
  Siblings scopes;

  // Valid at least until the reader gives an event at or after the run's end. Copy what it points to, to keep the run
  // for longer or to hand it to another thread.
  const std::shared_ptr<const DecodedChunk>* chunk = nullptr;

  bool may_recurse = false;  // otherwise none of them has the name of a scope around it

  [[nodiscard]] bool empty() const { return scopes.first == scopes.after; }

  // In the order in which they began.
  [[nodiscard]] std::span<const Node> nodes() const { return {scopes.first, scopes.after}; }

  [[nodiscard]] const DecodedChunk::Meaning& meaning_of(const Node& node) const {
    return (*chunk)->meanings[node.code];
  }
};

}  // namespace tacho
