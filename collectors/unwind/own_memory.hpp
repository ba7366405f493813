// Reads this process's memory through the kernel, so that a bad address gives an error instead of a fault.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "platform/file.hpp"

namespace tacho {

class OwnMemory {
 public:
  // Reading /proc's memory file holds the lock on the process's mappings while it waits for a page. With a file server
  // that hangs, the program's mmap() would hang too. So pages that may have to be fetched go through a pipe.
  enum class Pages { resident, may_be_on_disk };

  explicit OwnMemory(Pages pages = Pages::resident) : pages_(pages) {}

  // Returns how many bytes from the start of the range could be read. Opens descriptors when it first needs them.
  std::size_t read(std::uint64_t address, std::span<std::uint8_t> into);

  template <class T>
  std::optional<T> read(std::uint64_t address) {
    T value;
    if (read(address, {reinterpret_cast<std::uint8_t*>(&value), sizeof value}) != sizeof value) return std::nullopt;
    return value;
  }

  void close() { *this = OwnMemory(pages_); }

 private:
  std::size_t read_through_pipe(std::uint64_t address, std::span<std::uint8_t> into);

  Pages pages_;
  File memory_;
  // The pipe is also used if the memory file cannot be opened: the process is not dumpable, or has no /proc.
  File pipe_output_;
  File pipe_input_;
};

}  // namespace tacho
