#include "analysis/tables/column_builder.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <charconv>

#include "analysis/wording/argument_text.hpp"
#include "analysis/wording/text.hpp"

namespace tacho {

const SharedText* SharedTexts::of(std::string_view bytes) {
  const std::string text = valid_utf8(bytes);
  const std::uint32_t number = numbers_.id_of(text);
  if (number == texts_.size()) texts_.push_back({text + std::string(SharedText::kPadding, '\0'), text.size()});
  return &texts_[number];
}

void ByteBuffer::grow(std::size_t more) {
  constexpr std::size_t kLeast = 256;
  const std::size_t capacity = std::max({2 * capacity_, size_ + more, kLeast});
  char* const old = bytes_.release();
  char* const larger = static_cast<char*>(std::realloc(old, capacity));
  bytes_.reset(larger != nullptr ? larger : old);
  if (larger == nullptr) throw std::bad_alloc();
  capacity_ = capacity;
}

ColumnBuilder::ColumnBuilder(ColumnType type) : type_(type) {
  const std::size_t children = type == ColumnType::map ? 2 : type >= ColumnType::dictionary ? 1 : 0;
  while (children_.size() < children) children_.emplace_back(ColumnType::text);
  clear();
}

void ColumnBuilder::clear() {
  static std::atomic<std::uint64_t> dictionaries = 0;
  dictionary_ = ++dictionaries;
  length_ = null_count_ = 0;
  validity_.clear();
  values_.clear();
  bytes_.clear();
  for (ColumnBuilder& child : children_) child.clear();
  // Arrow wants no buffer to be null, even an empty one.
  values_.room(0);
  if (type_ == ColumnType::text) bytes_.room(0);
  if (type_ >= ColumnType::text && type_ != ColumnType::dictionary) values_.push(std::int32_t{0});
}

void ColumnBuilder::set_nulls(std::size_t word, std::uint64_t bits) {
  if (word >= validity_.size()) validity_.resize(word + 1, ~std::uint64_t{0});
  validity_[word] &= ~bits;
  null_count_ += static_cast<std::size_t>(std::popcount(bits));
}

void ColumnBuilder::add_length(std::size_t count, bool are_null) {
  const std::size_t end = length_ + count;
  for (std::size_t at = length_; are_null && at < end;) {
    const std::size_t bits = std::min(64 - at % 64, end - at);
    set_nulls(at / 64, ~std::uint64_t{0} >> (64 - bits) << at % 64);
    at += bits;
  }
  length_ = end;
}

void ColumnBuilder::add_same_offset(std::size_t end, std::size_t count, bool are_null) {
  std::fill_n(values_.room<std::int32_t>(count), count, static_cast<std::int32_t>(end));
  values_.added(count * sizeof(std::int32_t));
  add_length(count, are_null);
}

void ColumnBuilder::add_copies(const SharedText* text, std::size_t count) {
  if (text == nullptr) return add_same_offset(bytes_.size(), count, true);
  if (type_ == ColumnType::dictionary) return add_same_offset(static_cast<std::size_t>(code_of(text)), count, false);
  auto* const offsets = values_.room<std::int32_t>(count);
  const auto size = static_cast<std::int32_t>(text->size);
  auto end = static_cast<std::int32_t>(bytes_.size());
  for (std::int32_t& offset : std::span(offsets, count)) offset = end += size;
  values_.added(count * sizeof *offsets);
  add_length(count, false);

  const std::size_t total = count * text->size;
  char* const start = bytes_.room(total);
  std::memcpy(start, text->padded.data(), std::min(total, text->size));
  for (std::size_t done = text->size; done < total; done *= 2)
    std::memcpy(start + done, start, std::min(done, total - done));
  bytes_.added(total);
}

void ColumnBuilder::add(std::optional<double> number) {
  values_.push(number.value_or(0));
  add_length(1, !number);
}

TACHO_ALWAYS_INLINE void ColumnBuilder::add_text(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  std::string repaired;
  if (bits >= 0x80) text = repaired = valid_utf8(text);
  copy_bytes(bytes_.room(text.size()), text.data(), text.size());
  bytes_.added(text.size());
  add_offset(bytes_.size());
}

void ColumnBuilder::add(std::optional<std::string_view> text) { text ? add_text(*text) : add_copies(nullptr, 1); }

void ColumnBuilder::add(std::span<const std::string_view> list) {
  for (const std::string_view text : list) children_.front().add(std::optional(text));
  add_offset(children_.front().length_);
}

void ColumnBuilder::add_value(const Argument& argument) {
  constexpr std::size_t kLongestInteger = 20;
  if (argument.null) return add_copies(nullptr, 1);
  if (argument.type == FieldType::string && !argument.cut) return add_text(argument.bytes);
  if (argument.type != FieldType::signed_integer && argument.type != FieldType::unsigned_integer) {
    // A 128-bit id is spelled as in the column `id`.
    return add(
        std::optional(std::string_view(argument_text(argument)).substr(argument.type == FieldType::id128 ? 2 : 0)));
  }
  char* const start = bytes_.room(kLongestInteger);
  const char* const end = argument.type == FieldType::signed_integer
                              ? std::to_chars(start, start + kLongestInteger, argument.as_signed()).ptr
                              : std::to_chars(start, start + kLongestInteger, argument.bits).ptr;
  bytes_.added(static_cast<std::size_t>(end - start));
  add_offset(bytes_.size());
}

// Of several arguments with one key, the last counts.
void ColumnBuilder::add(std::span<const Argument> map) {
  for (auto argument = map.begin(); argument != map.end(); ++argument) {
    if (std::ranges::find(argument + 1, map.end(), argument->key, &Argument::key) != map.end()) continue;
    children_.front().add_text(argument->key);
    children_.back().add_value(*argument);
  }
  add_offset(children_.front().length_);
}

void ColumnBuilder::add_to_dictionary(const SharedText& text) {
  text.dictionary = dictionary_;
  text.code = static_cast<std::int32_t>(children_.front().length_);
  children_.front().add(std::optional(std::string_view(text.padded).substr(0, text.size)));
}

std::size_t ColumnBuilder::text_bytes() const {
  std::size_t bytes = bytes_.size();
  for (const ColumnBuilder& child : children_) bytes += child.text_bytes();
  return bytes;
}

std::vector<const void*> ColumnBuilder::buffers() const {
  if (null_count_ > 0) validity_.resize((length_ + 63) / 64, ~std::uint64_t{0});
  std::vector<const void*> buffers = {null_count_ > 0 ? validity_.data() : nullptr, values_.data()};
  if (type_ == ColumnType::text) buffers.push_back(bytes_.data());
  return buffers;
}

}  // namespace tacho
