// The about records of the optional collectors: their sources, notes and modules. One thread adds, and any may read.
// It is large: make it part of a Mapped.
#pragma once

#include <array>
#include <atomic>

#include "formats/write/about.hpp"

namespace tacho {

class Findings {
 public:
  static constexpr std::size_t kCapacity = 256 << 10;

  // A record that does not fit is left out, and overflowed() says so.
  template <class... Parts>
  void add(const Parts&... parts) {
    ByteWriter out({bytes_.data() + size_, kCapacity - size_});
    write_record(out, parts...);
    if (out.ok()) {
      size_ += out.size();
    } else {
      overflowed_ = true;
    }
  }

  // An empty reason means that it is recorded.
  void source(std::string_view name, std::string_view reason) { add("source", name, reason.empty() ? 1 : 0, reason); }

  [[nodiscard]] Bytes records() const { return Bytes(bytes_).first(size_); }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  std::atomic<std::size_t> size_ = 0;  // publishes the bytes
  std::atomic<bool> overflowed_ = false;
  std::array<std::uint8_t, kCapacity> bytes_;
};

}  // namespace tacho
