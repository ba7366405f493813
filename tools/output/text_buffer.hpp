// Text in memory. Appending is inline, since an export does it several times for each event.
#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "formats/bytes.hpp"

namespace tacho {

class TextBuffer {
 public:
  // Appends characters, strings and integers, the last in decimal.
  template <class... Parts>
  TACHO_ALWAYS_INLINE void write(const Parts&... parts) {
    char* at = room((longest(parts) + ...));
    ((at = put(at, parts)), ...);
    size_ = static_cast<std::size_t>(at - bytes_.data());
  }

  // `fill` gets the address of room for `most` bytes, and returns the end of what it has written there.
  template <class Fill>
  void write_in_place(std::size_t most, Fill fill) {
    const char* const end = fill(room(most));
    size_ = static_cast<std::size_t>(end - bytes_.data());
  }

  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    write(fmt::format(format, std::forward<Values>(values)...));
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }
  [[nodiscard]] char* data() { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  void push_back(char byte) { write(byte); }
  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }

 private:
  static constexpr std::size_t kLongestInteger = 20;

  static std::size_t longest(char /*byte*/) { return 1; }
  static std::size_t longest(std::string_view text) { return text.size(); }
  static std::size_t longest(std::integral auto /*number*/) { return kLongestInteger; }

  static char* put(char* at, char byte) {
    *at = byte;
    return at + 1;
  }
  TACHO_ALWAYS_INLINE static char* put(char* at, std::string_view text) {
    copy_bytes(at, text.data(), text.size());
    return at + text.size();
  }
  TACHO_ALWAYS_INLINE static char* put(char* at, std::integral auto number) {
    if (std::cmp_greater_equal(number, 0)) return put_decimal(at, static_cast<std::uint64_t>(number));
    return put_decimal(put(at, '-'), 0 - static_cast<std::uint64_t>(number));
  }
  static char* put_decimal(char* at, std::uint64_t number);

  TACHO_ALWAYS_INLINE char* room(std::size_t size) {
    if (size > bytes_.size() - size_) [[unlikely]] {
      grow(size);
    }
    return bytes_.data() + size_;
  }
  void grow(std::size_t more);

  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace tacho
