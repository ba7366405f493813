#include "sdk/settings/metadata.hpp"

#include <algorithm>

#include "formats/write/about.hpp"

namespace tacho {

constinit ProcessMetadata process_metadata;

std::span<std::uint8_t> Metadata::find(std::string_view key) const {
  std::span<std::uint8_t> found;
  for_each([&](std::string_view other, std::span<std::uint8_t> record) {
    if (other == key) found = record;
  });
  return found;
}

bool Metadata::set(std::string_view key, std::string_view value) {
  // The new record is built after the existing ones, so the mapping has room for one record beyond kMaxBytes.
  if (memory_.empty()) memory_ = Mapping::anonymous(kMaxBytes + 3 * kMaxText, Mapping::Children::get_copy).release();
  ByteWriter out(memory_.subspan(size_));
  write_record(out, "metadata", key.substr(0, kMaxText), value.substr(0, kMaxText));
  const std::span<std::uint8_t> old = find(key.substr(0, kMaxText));
  if (out.ok() && std::ranges::equal(old, out.written())) return false;

  if (out.ok() && size_ - old.size() + out.size() <= kMaxBytes) {
    size_ += out.size();
  } else {
    overflowed_ = true;
  }
  if (!old.empty()) std::copy(old.data() + old.size(), memory_.data() + size_, old.data());
  size_ -= old.size();
  return true;
}

void Metadata::clear() {
  Mapping::adopt(memory_);
  *this = {};
}

}  // namespace tacho
