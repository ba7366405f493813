// Reads this process's memory where another thread may be changing or unmapping it.
//
// As with OwnMemory, a bad address is an error and never a fault. It also reads only the pages that /proc's pagemap
// shows to be in memory, so it never waits for a disk, a file server or a userfaultfd, and never touches a device's
// mapping. What it returns may be torn: the caller must check afterwards that the memory's owner has not run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "collectors/unwind/own_memory.hpp"
#include "platform/file.hpp"

namespace tacho {

class ResidentMemory {
 public:
  static constexpr std::size_t kMostBytes = 128 << 10;
  // What to do at a page that is not in memory. A stack needs `zeroes`, because large arrays leave pages untouched. Its
  // end is not known, so that mode stops at the first page of a file instead.
  enum class Gaps { stop, zeroes };

  // Returns how many bytes it read, which is fewer where a page is not in memory.
  std::size_t read(std::uint64_t address, std::span<std::uint8_t> into, Gaps gaps = Gaps::stop);

  template <class T>
  std::optional<T> read(std::uint64_t address) {
    T value{};
    const bool whole = read(address, {reinterpret_cast<std::uint8_t*>(&value), sizeof value}) == sizeof value;
    return whole ? std::optional(value) : std::nullopt;
  }

  // The files are opened at the first read, and stay open until this.
  void close() {
    memory_.close();
    page_map_ = {};
  }

 private:
  OwnMemory memory_;
  File page_map_;
};

}  // namespace tacho
