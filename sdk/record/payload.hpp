// An event's name and arguments as the words of formats/buffer/records.hpp. Each string is measured once.
#pragma once

#include <tacho/tacho.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "formats/buffer/records.hpp"
#include "formats/chunk.hpp"

namespace tacho {

class Payload {
 public:
  explicit Payload(
      const tacho_detail_event& event)  // NOLINT(*-member-init): the sizes are written before they are read
      : event_(event), count_(std::min<std::size_t>(event.count, pairs() ? kMaxFields : TACHO_MAX_ARGS)) {
    Word* size = sizes_.data();
    const auto measure = [&](tacho_text text) {
      const std::size_t whole = text.data == nullptr           ? 0
                                : text.size != TACHO_UNTIL_NUL ? text.size
                                                               : strnlen(text.data, kMaxText + 1);
      const std::size_t kept = std::min(whole, kMaxText);
      *size++ = kept << kBytesFlagBits | (kept < whole ? kBytesCut : 0) | (text.data == nullptr ? kBytesNull : 0);
      words_ += 1 + words_for(kept);
    };
    visit(measure, [this](Word /*word*/) { ++words_; });
  }

  [[nodiscard]] std::size_t words() const { return words_; }

  // Returns the word after the last.
  Word* write(Word* to) const {
    const Word* size = sizes_.data();
    const auto copy = [&](tacho_text text) {
      const Word length_and_flags = *size++;
      to = RecordText{{text.data, length_and_flags >> kBytesFlagBits}, length_and_flags & (kBytesCut | kBytesNull)}
               .write(to);
    };
    visit(copy, [&to](Word word) { *to++ = word; });
    return to;
  }

 private:
  [[nodiscard]] bool pairs() const { return (event_.dynamic & TACHO_DETAIL_DYNAMIC_KEYS) != 0; }

  template <class OnText, class OnWord>
  void visit(const OnText& on_text, const OnWord& on_word) const {
    if ((event_.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0) on_text(event_.name);
    if (pairs()) on_word(count_);
    for (const tacho_arg& arg : std::span(event_.args, count_)) {
      // A binding may hand over any number as a type.
      const bool known =
          storage_of(static_cast<FieldType>(arg.type)) == FieldStorage::integer || arg.type <= TACHO_TYPE_ID128;
      const std::uint32_t type = known && arg.type != static_cast<std::uint32_t>(FieldType::pairs) ? arg.type : 0;
      if (pairs()) {
        on_text(tacho_dynamic(arg.key));
        on_word(type);
      }
      if (type == TACHO_TYPE_STRING) {
        on_text(arg.text);
      } else if (type == TACHO_TYPE_ID128) {
        on_text({reinterpret_cast<const char*>(arg.words), sizeof arg.words});
      } else {
        on_word(arg.words[0]);
      }
    }
  }

  const tacho_detail_event& event_;
  std::size_t count_;
  std::size_t words_ = 0;
  std::array<Word, 1 + 2 * kMaxFields> sizes_;
};

}  // namespace tacho
