// The code addresses in the call stacks that the program's threads have recorded themselves. The writer takes them, and
// lists their modules so that a reader can name them. It takes no lock, so a signal handler may add to it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tacho {

class RecordedCode {
 public:
  // Keeps one address for each page. If the table is full, another address most likely covers the same module.
  void add(std::uint64_t address) {
    constexpr std::size_t kMaxProbes = 16;
    const std::uint64_t page = address >> kPageBits;
    for (std::size_t probe = 0; probe < kMaxProbes; ++probe) {
      std::atomic<std::uint64_t>& slot = addresses_[(page + probe) % addresses_.size()];
      std::uint64_t present = slot;
      if (present == 0 && slot.compare_exchange_strong(present, address)) has_addresses_ = true;
      if (present == 0 || present >> kPageBits == page) return;
    }
  }

  // Calls `visit(address)` for those that were added since the last call.
  template <class Visit>
  void take(const Visit& visit) {
    if (!has_addresses_.exchange(false)) return;
    for (std::atomic<std::uint64_t>& slot : addresses_) {
      if (slot != 0) visit(slot.exchange(0));
    }
  }

 private:
  static constexpr unsigned kPageBits = 12;

  std::atomic<bool> has_addresses_ = false;
  std::array<std::atomic<std::uint64_t>, 512> addresses_{};  // 0 in a free slot
};

inline constinit RecordedCode recorded_code;

}  // namespace tacho
