// The program's metadata, as about records. It outlives recordings, and a forked child has a copy. The caller locks.
#pragma once

#include <string_view>

#include "formats/bytes.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class Metadata {
 public:
  static constexpr std::size_t kMaxBytes = 248 << 10;

  // Returns whether anything changed. Past kMaxBytes the value is left out, and overflowed() says so.
  bool set(std::string_view key, std::string_view value);

  [[nodiscard]] bool has(std::string_view key) const { return !find(key).empty(); }
  [[nodiscard]] Bytes records() const { return memory_.first(size_); }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

  // Calls `visit(std::string_view key, Bytes record)` for each.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (ByteReader in(records()); in.left() > 0;) {
      const std::size_t from = size_ - in.left();
      in.varint();
      in.string();
      const std::string_view key = in.string();
      in.string();
      visit(key, memory_.subspan(from, size_ - in.left() - from));
    }
  }

  // It has no destructor, because events are recorded after those of globals have run.
  void clear();

 private:
  [[nodiscard]] std::span<std::uint8_t> find(std::string_view key) const;

  std::span<std::uint8_t> memory_;
  std::size_t size_ = 0;
  bool overflowed_ = false;
};

}  // namespace tacho
