// Events as threads write them into blocks. They are whole 8-byte words, so that recording needs no encoding.
//
//   event        [ code : 32 | ticks since the base : 32 ]  name, if the site has none  one value a field
//   timed        [ kRebase or kEndAt ] [ tick ]             sets the base; kEndAt also ends a scope then
//   thread name  [ kThreadName ] bytes
//
// A number is one word. Bytes are a word with the length and flags of docs/format.md, then the bytes, padded. Pairs are
// a count, then for each a key as bytes, a word with the type, and the value. Any other code is a site's id.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "formats/bytes.hpp"
#include "formats/field.hpp"

namespace tacho {

using Word = std::uint64_t;
using SiteId = std::uint32_t;

enum RecordCode : SiteId { kEnd, kRebase, kEndAt, kThreadName, kFirstSite };

constexpr std::size_t kMaxText = 64 * 1024;
constexpr std::size_t kTimedWords = 2;

// The value of a fiber_leave's `hidden` field if it is no longer known which of the fiber's scopes are open.
constexpr Word kFiberForgotten = ~Word{0};

constexpr Word record_head(SiteId code, std::uint64_t since_base = 0) { return since_base << 32 | code; }

constexpr std::size_t words_for(std::size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

// A value of FieldStorage::bytes.
struct RecordText {
  std::string_view text;
  std::uint64_t flags = 0;

  [[nodiscard]] constexpr std::size_t words() const { return 1 + words_for(text.size()); }

  // Returns the word after the last.
  TACHO_ALWAYS_INLINE Word* write(Word* to) const {
    *to = text.size() << kBytesFlagBits | flags;
    copy_bytes(to + 1, text.data(), text.size());
    return to + words();
  }
};

}  // namespace tacho
