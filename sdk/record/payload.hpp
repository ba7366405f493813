// An event's name and arguments as the words of formats/buffer/records.hpp.
#pragma once

#include <tacho/tacho.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "formats/buffer/records.hpp"
#include "formats/chunk.hpp"
#include "platform/compiler.hpp"

namespace tacho {

// A text of the program's, cut to the length that a trace keeps.
TACHO_ALWAYS_INLINE RecordText measure(tacho_text text) {
  if (text.data == nullptr) [[unlikely]]
    return {{}, kBytesNull};
  const std::size_t size = text.size != TACHO_UNTIL_NUL ? text.size : strnlen(text.data, kMaxText + 1);
  return {{text.data, std::min(size, kMaxText)}, size > kMaxText ? kBytesCut : 0};
}

// Writes words up to a limit. Each add() returns whether its value fitted.
struct WordWriter {
  TACHO_ALWAYS_INLINE bool add(Word word) {
    if (to == end) [[unlikely]]
      return false;
    *to++ = word;
    return true;
  }
  TACHO_ALWAYS_INLINE bool add(tacho_text given) {
    const RecordText text = measure(given);
    if (text.words() > static_cast<std::size_t>(end - to)) [[unlikely]]
      return false;
    to = text.write(to);
    return true;
  }

  Word* to;
  const Word* end;
};

struct WordCounter {
  bool add(Word /*word*/) { return ++words != 0; }
  bool add(tacho_text text) { return (words += measure(text).words()) != 0; }

  std::size_t words = 0;
};

// `out` is a WordWriter or a WordCounter. Returns whether everything fitted.
template <class Out>
TACHO_ALWAYS_INLINE bool add_payload(const tacho_detail_event& event, Out& out) {
  const bool pairs = (event.dynamic & TACHO_DETAIL_DYNAMIC_KEYS) != 0;
  const std::size_t count = std::min<std::size_t>(event.count, pairs ? kMaxFields : TACHO_MAX_ARGS);
  if ((event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0 && !out.add(event.name)) return false;
  if (pairs && !out.add(Word{count})) return false;
  for (const tacho_arg& arg : std::span(event.args, count)) {
    // A language binding may pass any number as the type.
    const bool known = storage_of(static_cast<FieldType>(arg.type)) == FieldStorage::integer ||
                       arg.type <= TACHO_TYPE_ID128 || arg.type == TACHO_DETAIL_TYPE_BYTES;
    const std::uint32_t type = known && arg.type != static_cast<std::uint32_t>(FieldType::pairs) ? arg.type : 0;
    if (pairs && !(out.add(tacho_dynamic(arg.key)) && out.add(Word{type}))) return false;
    const tacho_text id = {reinterpret_cast<const char*>(arg.words), sizeof arg.words};
    const bool is_text = storage_of(static_cast<FieldType>(type)) == FieldStorage::bytes;
    if (!(is_text ? out.add(type == TACHO_TYPE_ID128 ? id : arg.text) : out.add(arg.words[0]))) return false;
  }
  return true;
}

inline std::size_t payload_words(const tacho_detail_event& event) {
  WordCounter counter;
  add_payload(event, counter);
  return counter.words;
}

}  // namespace tacho
