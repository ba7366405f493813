// The metadata ("about" records) that collectors add to a trace: which sources are recorded, notes and modules. One
// thread adds, and any may read. It must live in a Mapped.
#pragma once

#include <array>
#include <atomic>

#include "formats/write/about.hpp"

namespace tacho {

// Reasons why a source is missing.
constexpr std::string_view kOutOfMemory = "there is no memory";
constexpr std::string_view kNotSelected = "TACHO_COLLECT leaves it out";
constexpr std::string_view kNoProc = "/proc cannot be read";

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

  // Reports whether a source is recorded. An empty reason means that it is.
  void source(std::string_view name, std::string_view reason) { add("source", name, reason.empty() ? 1 : 0, reason); }

  [[nodiscard]] Bytes records() const { return Bytes(bytes_).first(size_); }
  [[nodiscard]] bool overflowed() const { return overflowed_; }

 private:
  std::atomic<std::size_t> size_ = 0;  // publishes the bytes
  std::atomic<bool> overflowed_ = false;
  std::array<std::uint8_t, kCapacity> bytes_;
};

}  // namespace tacho
