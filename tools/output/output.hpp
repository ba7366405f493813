// Where a command's result goes.
#pragma once

#include <future>
#include <string>
#include <string_view>

#include "tools/output/text_buffer.hpp"

namespace tacho {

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

  // Call between records, so that memory stays flat. Another thread writes a full buffer while the caller fills the
  // next.
  void drain() {
    if (size() >= kDrainSize && !name_.empty()) start_writing();
  }
  void flush();
  void finish();

 private:
  static constexpr std::size_t kDrainSize = std::size_t{1} << 21;
  void start_writing();
  [[noreturn]] void fail() const;

  std::string name_;
  int descriptor_ = -1;
  bool terminal_ = false;
  bool owned_ = false;
  bool partial_ = false;
  TextBuffer full_;
  std::future<void> writing_;  // of `full_`
};

// Prints "tacho: MESSAGE" on standard error.
void tell(std::string_view message);

}  // namespace tacho
