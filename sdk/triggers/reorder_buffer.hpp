// Holds events that were encoded out of order, until a sweep has shown that no earlier one can follow.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "formats/time.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// An Entry has a `time`, and a key() that orders it. The caller locks. It maps no memory until it is used.
template <class Entry>
class ReorderBuffer {
 public:
  // Adds an entry that stands for events up to `until`. Returns false if there is no room.
  bool add(const Entry& entry, Nanos until) {
    if (!entries_) entries_ = Mapped<Entries>::make();
    if (size_ >= kCapacity / 8) wants_release = true;
    if (!entries_ || size_ == kCapacity) {
      has_overflowed = true;
      complete_from_ = std::max(complete_from_, until + 1);
      return false;
    }
    (*entries_)[size_++] = entry;
    return true;
  }

  // Calls `visit(const Entry&)` in order for the entries up to this time, and removes them. Events are encoded again if
  // their chunk could not be committed, so of several entries with one key only the first is visited.
  template <class Visit>
  void release_until(Nanos time, const Visit& visit) {
    const std::span<Entry> all = entries();
    std::sort(all.begin(), all.end(), [](const Entry& a, const Entry& b) { return a.key() < b.key(); });
    std::size_t done = 0;
    for (; done < all.size() && all[done].time <= time; ++done) {
      if (done == 0 || all[done].key() != all[done - 1].key()) visit(all[done]);
    }
    std::shift_left(all.begin(), all.end(), static_cast<std::ptrdiff_t>(done));
    size_ -= done;
    wants_release = false;
  }

  [[nodiscard]] std::span<Entry> entries() const {
    return entries_ ? std::span<Entry>(entries_->data(), size_) : std::span<Entry>();
  }
  // Entries before this time may be missing. It is never 0.
  [[nodiscard]] Nanos complete_from() const { return complete_from_; }

  // Any thread may read these two, and the owner may set them for reasons of its own. They publish nothing.
  std::atomic<bool> wants_release = false;
  std::atomic<bool> has_overflowed = false;

 private:
  static constexpr std::size_t kCapacity = 256 * 1024;
  using Entries = std::array<Entry, kCapacity>;

  Mapped<Entries> entries_;
  std::size_t size_ = 0;
  Nanos complete_from_ = 1;
};

}  // namespace tacho
