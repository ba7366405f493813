// Text without the heap. A signal handler may use all of it.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tacho {

struct Errno {
  int number;
};

// Null for a number that is not known.
#ifdef _WIN32
inline const char* error_text(Errno error) { return std::strerror(error.number); }
#elif __GLIBC__ > 2 || __GLIBC_MINOR__ >= 32
// strerror() would look for a translation, with locks and the heap.
inline const char* error_text(Errno error) { return strerrordesc_np(error.number); }
#else
// The C locale is a constant, which is neither allocated nor freed.
inline const char* error_text(Errno error) { return strerror_l(error.number, newlocale(LC_ALL_MASK, "C", nullptr)); }
#endif

struct Hex {
  std::uint64_t value;
};

// Text that came from outside, to be shown on one line of a terminal.
struct Quoted {
  std::string_view text;
};

// What does not fit is cut off, and overflowed() says so.
template <std::size_t kCapacity>
class FixedText {
 public:
  constexpr FixedText() = default;

  template <class... Parts>
  static FixedText of(const Parts&... parts) {
    FixedText text;
    text.append(parts...);
    return text;
  }

  template <class... Parts>
  FixedText& append(const Parts&... parts) {
    (add(parts), ...);
    return *this;
  }

  template <class... Parts>
  FixedText& assign(const Parts&... parts) {
    size_ = 0;
    overflowed_ = false;
    chars_[0] = '\0';
    return append(parts...);
  }

  [[nodiscard]] const char* c_str() const { return chars_.data(); }
  [[nodiscard]] std::string_view view() const { return {chars_.data(), size_}; }
  operator std::string_view() const { return view(); }  // NOLINT(google-explicit-constructor): as std::string does
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  void add(std::string_view text) {
    const std::size_t fits = std::min(text.size(), kCapacity - 1 - size_);
    std::copy_n(text.data(), fits, chars_.data() + size_);
    size_ += fits;
    chars_[size_] = '\0';
    overflowed_ |= fits < text.size();
  }
  void add(char letter) { add(std::string_view(&letter, 1)); }
  void add(Errno error) {
    const char* meaning = error_text(error);
    meaning != nullptr ? append(meaning) : append("error ", error.number);
  }
  void add(Hex number) { add_number(number.value, 16); }
  void add(std::integral auto number) { add_number(number, 10); }
  void add(Quoted quoted) {
    constexpr std::size_t kShown = 200;
    add('\'');
    for (const char letter : quoted.text.substr(0, kShown)) {
      add(static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? '?' : letter);
    }
    add(quoted.text.size() > kShown ? "...'" : "'");
  }
  void add_number(std::integral auto number, int base) {
    std::array<char, 24> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr;
    add(std::string_view(digits.data(), static_cast<std::size_t>(end - digits.data())));
  }

  std::array<char, kCapacity> chars_{};
  std::size_t size_ = 0;
  bool overflowed_ = false;
};

using Path = FixedText<4096>;
using Message = FixedText<512>;

constexpr char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter; }

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return lower(x) == lower(y); });
}

constexpr std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// Removes the text up to and including the first of `separators`, and returns it without the separator.
constexpr std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view head = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

// Whether all of `text` is a number, which then goes to `number`.
template <std::integral Number>
bool parse_number(std::string_view text, Number& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size();
}

// The same, but a number that starts with "0x" is in hex.
template <std::integral Number>
bool parse_decimal_or_hex(std::string_view text, Number& number) {
  return equal_ignoring_case(text.substr(0, 2), "0x") ? parse_number(text.substr(2), number, 16)
                                                      : parse_number(text, number);
}

// `*` in the pattern stands for any text. Letter case does not matter.
constexpr bool matches(std::string_view pattern, std::string_view text) {
  std::size_t at = 0;
  std::size_t star = std::string_view::npos;
  std::size_t resume = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = ++at;
      resume = i;
    } else if (at < pattern.size() && lower(pattern[at]) == lower(text[i])) {
      ++at;
      ++i;
    } else if (star != std::string_view::npos) {
      at = star;
      i = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

// FNV-1a. To hash several texts as one, pass each the result for those before it.
constexpr std::uint64_t fnv1a(std::string_view text, std::uint64_t hash = 0xcbf2'9ce4'8422'2325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100'0000'01b3;
  return hash;
}

}  // namespace tacho
