// Where a command's result goes.
#pragma once

#include <fmt/core.h>

#include <charconv>
#include <string>
#include <string_view>

namespace tacho {

// Text in memory. Appending is inline, since a dump does it some twenty times an event.
class TextBuffer {
 public:
  void write(char byte) {
    *room(1) = byte;
    ++size_;
  }
  void write(std::string_view text) { size_ += text.copy(room(text.size()), text.size()); }
  template <class Integer>
  void write_number(Integer value) {
    constexpr std::size_t kLongest = 20;
    char* start = room(kLongest);
    size_ += static_cast<std::size_t>(std::to_chars(start, start + kLongest, value).ptr - start);
  }
  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    write(fmt::format(format, std::forward<Values>(values)...));
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  char* room(std::size_t size) {
    if (size > bytes_.size() - size_) [[unlikely]] {
      grow(size);
    }
    return bytes_.data() + size_;
  }
  void grow(std::size_t size);

  std::string bytes_;
  std::size_t size_ = 0;
};

// A buffer that drains into a file. Every failure throws, and a file that was not finished is removed.
class Output : public TextBuffer {
 public:
  // "-" is standard output. A file is made readable by its owner only. It may be neither `input` nor any trace.
  explicit Output(const std::string& path = "-", const std::string& input = "");

  // Has no file, and keeps all in text(). It is not to be flushed or finished.
  struct InMemory {};
  explicit Output(InMemory /*tag*/) {}

  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  [[nodiscard]] bool is_terminal() const { return terminal_; }

  // Call between records, so that memory stays flat.
  void drain() {
    if (text().size() >= kDrainSize && !name_.empty()) flush();
  }
  void flush();
  void finish();

 private:
  static constexpr std::size_t kDrainSize = std::size_t{1} << 16;
  [[noreturn]] void fail() const;

  std::string name_;
  int descriptor_ = -1;
  bool terminal_ = false;
  bool owned_ = false;
  bool partial_ = false;
};

// Prints "tacho: MESSAGE" on standard error.
void tell(std::string_view message);

}  // namespace tacho
