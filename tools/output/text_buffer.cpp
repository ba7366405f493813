#include "tools/output/text_buffer.hpp"

#include <array>
#include <cstring>

namespace tacho {
namespace {

constexpr std::uint32_t kGroupLimit = 10'000;
constexpr std::size_t kGroupDigits = 4;

// "0000", "0001" and so on, with room to read four bytes from any digit.
const auto kDigitGroups = [] {
  std::array<char, (kGroupLimit + 1) * kGroupDigits> digits{};
  for (std::uint32_t number = 0; number < kGroupLimit; ++number) {
    for (std::uint32_t rest = number, place = kGroupDigits; place-- > 0; rest /= 10)
      digits[number * kGroupDigits + place] = static_cast<char>('0' + rest % 10);
  }
  return digits;
}();

char* put_group(char* at, std::uint64_t group, std::size_t digits = kGroupDigits) {
  std::memcpy(at, &kDigitGroups[(group + 1) * kGroupDigits - digits], kGroupDigits);
  return at + digits;
}

}  // namespace

// std::to_chars() counts the digits and then writes two at a time, which makes it the slowest part of a dump.
char* TextBuffer::put_decimal(char* at, std::uint64_t number) {
  if (number < kGroupLimit) return put_group(at, number, 1 + (number >= 10) + (number >= 100) + (number >= 1000));
  constexpr std::uint32_t kTwoGroups = kGroupLimit * kGroupLimit;
  if (number < kTwoGroups) return put_group(put_decimal(at, number / kGroupLimit), number % kGroupLimit);
  const auto low = static_cast<std::uint32_t>(number % kTwoGroups);
  return put_group(put_group(put_decimal(at, number / kTwoGroups), low / kGroupLimit), low % kGroupLimit);
}

void TextBuffer::grow(std::size_t more) { bytes_.resize(2 * (size_ + more)); }

}  // namespace tacho
