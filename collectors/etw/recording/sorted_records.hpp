// A buffer of records that releases them in time order. It must live in a Mapped.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <limits>

#include "formats/bytes.hpp"
#include "formats/time.hpp"

namespace tacho::etw {

constexpr Nanos kEndOfTime = std::numeric_limits<Nanos>::max();

template <class T>
Bytes bytes_of(const T& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

template <std::size_t kBytes>
class SortedRecords {
 public:
  // If there is no room, this first releases the older half, repeatedly. A record must be far smaller than kBytes.
  template <class Visit>
  void add(Nanos time, std::initializer_list<Bytes> parts, const Visit& visit) {
    std::size_t size = 0;
    for (const Bytes part : parts) size += part.size();
    while (count_ == entries_.size() || used_ + size > kBytes) {
      sort();
      release_first((count_ + 1) / 2, visit);
    }
    entries_[count_++] = {time, static_cast<std::uint32_t>(used_), static_cast<std::uint32_t>(size)};
    for (const Bytes part : parts) {
      std::ranges::copy(part, bytes_.data() + used_);
      used_ += part.size();
    }
  }

  // Calls `visit(Nanos, Bytes)` for each up to this time. Those of one time keep the order in which they came.
  template <class Visit>
  void release(Nanos until, const Visit& visit) {
    sort();
    const auto later = std::ranges::upper_bound(entries(), until, {}, &Entry::time);
    release_first(static_cast<std::size_t>(later - entries().begin()), visit);
  }

 private:
  struct Entry {
    Nanos time;
    std::uint32_t at;
    std::uint32_t size;
  };

  std::span<Entry> entries() { return std::span(entries_).first(count_); }
  void sort() {
    std::ranges::sort(entries(), {}, [](const Entry& entry) { return std::pair(entry.time, entry.at); });
  }

  template <class Visit>
  void release_first(std::size_t count, const Visit& visit) {
    for (const Entry& entry : entries().first(count)) visit(entry.time, Bytes(bytes_).subspan(entry.at, entry.size));
    const std::span<Entry> kept = entries().subspan(count);
    std::ranges::sort(kept, {}, &Entry::at);
    count_ = used_ = 0;
    for (const Entry entry : kept) {
      std::memmove(bytes_.data() + used_, bytes_.data() + entry.at, entry.size);
      entries_[count_++] = {entry.time, static_cast<std::uint32_t>(used_), entry.size};
      used_ += entry.size;
    }
  }

  std::size_t count_ = 0;
  std::size_t used_ = 0;
  std::array<Entry, kBytes / 64> entries_;
  std::array<std::uint8_t, kBytes> bytes_;
};

}  // namespace tacho::etw
