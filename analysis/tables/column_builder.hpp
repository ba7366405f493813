// The values of one column in one batch, in Arrow's layout.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/read/argument.hpp"
#include "formats/read/interner.hpp"

namespace tacho {

enum class ColumnType : std::uint8_t {
  int32,
  int64,
  real,
  boolean,
  time,        // microseconds since 1970
  text,        // UTF-8
  dictionary,  // of text
  list,        // of text
  map,         // from text to text
};

// Stands for null in a column of integers or times.
constexpr std::int64_t kNull = std::numeric_limits<std::int64_t>::min();

// A text that many rows have, such as a name. Each object serves one column.
struct SharedText {
  // So many bytes of any text can be copied in one step.
  static constexpr std::size_t kPadding = 16;

  std::string padded;
  std::size_t size = 0;

  // Its place in the dictionary with this serial.
  mutable std::uint64_t dictionary = 0;
  mutable std::int32_t code = 0;
};

class SharedTexts {
 public:
  // The result is valid UTF-8, and lasts as long as this object.
  const SharedText* of(std::string_view bytes);

 private:
  Interner numbers_;
  std::deque<SharedText> texts_;
};

// Memory that grows without being cleared, and keeps its capacity.
class ByteBuffer {
 public:
  // Room for at least this many more values. They count only after added().
  template <class Value = char>
  Value* room(std::size_t count) {
    if (count * sizeof(Value) >= capacity_ - size_) grow(count * sizeof(Value));
    return reinterpret_cast<Value*>(bytes_.get() + size_);
  }
  void added(std::size_t bytes) { size_ += bytes; }

  template <class Value>
  void push(Value value) {
    *room<Value>(1) = value;
    added(sizeof value);
  }

  [[nodiscard]] char* data() const { return bytes_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

 private:
  void grow(std::size_t more);

  std::unique_ptr<char, void (*)(void*)> bytes_{nullptr, std::free};
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

class ColumnBuilder {
 public:
  explicit ColumnBuilder(ColumnType type);
  void clear();

  // Each of these adds what `get` gives for each row.
  template <class Stored, class Row, class Get>
  void add_integers(std::span<const Row> rows, const Get& get) {
    auto* out = values_.room<Stored>(rows.size());
    std::int64_t all_bits = 0;
#pragma GCC unroll 4
    for (const Row& row : rows) {
      const std::int64_t value = get(row);
      *out++ = static_cast<Stored>(value);
      all_bits |= value;
    }
    values_.added(rows.size() * sizeof(Stored));
    if (all_bits >= 0) return add_length(rows.size(), false);  // none is negative, as kNull is
    Nulls which(*this, rows.size());
    for (const Row& row : rows) which.add(get(row) == kNull);
  }

  // Most columns of texts have the same one in many rows on end.
  template <class Row, class Get>
  void add_shared_texts(std::span<const Row> rows, const Get& get) {
    if (rows.empty()) return;
    const SharedText* const first = get(rows.front());
    if (std::ranges::all_of(rows, [&](const Row& row) { return get(row) == first; }))
      return add_copies(first, rows.size());
    if (type_ == ColumnType::dictionary)
      return add_integers<std::int32_t>(rows, [&](const Row& row) { return code_of(get(row)); });
    auto* offsets = values_.room<std::int32_t>(rows.size());
    Nulls nulls(*this, rows.size());
    for (const Row& row : rows) {
      const SharedText* text = get(row);
      if (text != nullptr) append(*text);
      *offsets++ = static_cast<std::int32_t>(bytes_.size());
      nulls.add(text == nullptr);
    }
    values_.added(rows.size() * sizeof *offsets);
  }

  template <class Row, class Get>
  void add_booleans(std::span<const Row> rows, const Get& get) {
    const std::size_t bytes = (length_ + rows.size() + 7) / 8 - values_.size();
    std::memset(values_.room(bytes), 0, bytes);
    values_.added(bytes);
    const auto is_false = [&](const Row& row) { return std::optional<bool>(get(row)) == false; };
    if (std::ranges::all_of(rows, is_false)) return add_length(rows.size(), false);
    std::size_t at = length_;
    Nulls nulls(*this, rows.size());
    for (const Row& row : rows) {
      const std::optional<bool> value = get(row);
      if (value.value_or(false)) values_.data()[at / 8] |= static_cast<char>(1U << at % 8);
      nulls.add(!value);
      ++at;
    }
  }

  // The text may be null.
  void add_copies(const SharedText* text, std::size_t count);

  // For a list or a map: adds empty ones until the column has this length.
  void pad_to(std::size_t length) {
    if (length_ < length) add_same_offset(children_.front().length_, length - length_, false);
  }

  // Each of these adds one value. Text need not be valid UTF-8.
  void add(std::optional<double> number);
  void add(std::optional<std::string_view> text);
  void add(std::span<const std::string_view> list);
  void add(std::span<const Argument> map);

  [[nodiscard]] ColumnType type() const { return type_; }
  [[nodiscard]] std::size_t length() const { return length_; }
  [[nodiscard]] std::size_t null_count() const { return null_count_; }
  [[nodiscard]] std::size_t text_bytes() const;

  // In Arrow's order.
  [[nodiscard]] std::vector<const void*> buffers() const;

  // The texts of a dictionary or a list, or the keys and the values of a map.
  [[nodiscard]] const std::vector<ColumnBuilder>& children() const { return children_; }

 private:
  // Adds rows to the column's length, and notes which of them are null.
  class Nulls {
   public:
    Nulls(ColumnBuilder& column, std::size_t rows) : column_(column), at_(column.length_) { column.length_ += rows; }
    Nulls(const Nulls&) = delete;
    Nulls& operator=(const Nulls&) = delete;
    ~Nulls() {
      if (word_ != 0) column_.set_nulls((at_ - 1) / 64, word_);
    }

    void add(bool is_null) {
      word_ |= std::uint64_t{is_null} << at_ % 64;
      if (++at_ % 64 == 0 && word_ != 0) column_.set_nulls(at_ / 64 - 1, std::exchange(word_, 0));
    }

   private:
    ColumnBuilder& column_;
    std::size_t at_;
    std::uint64_t word_ = 0;
  };

  void set_nulls(std::size_t word, std::uint64_t bits);
  void add_length(std::size_t count, bool are_null);
  void add_same_offset(std::size_t end, std::size_t count, bool are_null);
  void add_text(std::string_view text);
  void add_value(const Argument& argument);
  TACHO_ALWAYS_INLINE void append(const SharedText& text) {
    const std::size_t size = text.size;
    char* const to = bytes_.room(size + SharedText::kPadding);
    size <= SharedText::kPadding ? std::memcpy(to, text.padded.data(), SharedText::kPadding)
                                 : std::memcpy(to, text.padded.data(), size);
    bytes_.added(size);
  }
  void add_offset(std::size_t end) {
    values_.push(static_cast<std::int32_t>(end));
    ++length_;
  }
  std::int64_t code_of(const SharedText* text) {
    if (text != nullptr && text->dictionary != dictionary_) add_to_dictionary(*text);
    return text != nullptr ? text->code : kNull;
  }
  void add_to_dictionary(const SharedText& text);

  ColumnType type_;
  std::size_t length_ = 0;
  std::size_t null_count_ = 0;
  mutable std::vector<std::uint64_t> validity_;  // may be shorter until buffers() is called; the rest are valid
  ByteBuffer values_;                            // or the offsets
  ByteBuffer bytes_;
  std::uint64_t dictionary_ = 0;
  std::vector<ColumnBuilder> children_;
};

}  // namespace tacho
