// Where a command's result goes.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace tacho {

// Text in memory.
class TextBuffer {
 public:
  void write(char byte) { bytes_.push_back(byte); }
  void write(std::string_view text) {
    const std::size_t size = bytes_.size();
    bytes_.resize(size + text.size());
    text.copy(bytes_.data() + size, text.size());
  }
  template <class Integer>
  void write_number(Integer value) {
    const fmt::format_int digits(value);
    write({digits.data(), digits.size()});
  }
  template <class... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    print_values(format, fmt::make_format_args(values...));
  }

  [[nodiscard]] std::string_view text() const { return {bytes_.data(), bytes_.size()}; }
  void clear() { bytes_.clear(); }

 private:
  // Out of line, since it would compile all of fmt into each caller.
  void print_values(fmt::string_view format, fmt::format_args values);

  fmt::memory_buffer bytes_;
};

// A buffer that drains into a file. Every failure throws, and a file that was not finished is removed.
class Output : public TextBuffer {
 public:
  // "-" is standard output. A file is made readable by its owner only. It may be neither `input` nor any trace.
  explicit Output(const std::string& path = "-", const std::string& input = "");
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  [[nodiscard]] bool is_terminal() const { return terminal_; }

  // Call between records, so that memory stays flat.
  void drain() {
    if (text().size() >= kDrainSize) flush();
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

}  // namespace tacho
