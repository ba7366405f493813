// Keeps the chunks of a buffer's remainder in memory.
#pragma once

#include <vector>

#include "formats/write/remainder.hpp"

namespace tacho {

class VectorSink final : public ByteSink {
 public:
  explicit VectorSink(std::vector<std::uint8_t>& bytes) : bytes_(bytes) {}

  bool append(Bytes bytes) override {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    return true;
  }
  void rewind(std::uint64_t size) override { bytes_.resize(size); }
  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }

 private:
  std::vector<std::uint8_t>& bytes_;
};

}  // namespace tacho
