#include "sdk/buffer/pool.hpp"

#include <algorithm>
#include <bit>

namespace tacho {
namespace {

constexpr std::uint64_t ones(std::size_t count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

}  // namespace

bool Pool::create() {
  units_ = storage_.buffer().layout().units;
  words_ = round_up(units_, 64) / 64;
  maps_ = Mapping::anonymous(2 * words_ * sizeof(Bits));
  if (!maps_) return false;
  taken().front() |= 1;
  taken().back() |= ~ones(units_ - (words_ - 1) * 64);
  return true;
}

std::size_t Pool::run_for(std::size_t units) { return units <= 64 ? std::bit_ceil(units) : round_up(units, 64); }

// A run is aligned to its length, so that freed neighbours make a longer one again.
Unit Pool::take_within_word(std::size_t run) {
  const std::uint64_t starts = ~0ULL / ones(run);
  for (std::size_t word = 0; word < words_; ++word) {
    for (std::uint64_t bits = taken()[word].load(std::memory_order_relaxed); bits != ~0ULL;) {
      std::uint64_t open = ~bits;
      for (std::size_t checked = 1; checked < run; checked *= 2) open &= open >> checked;
      if ((open & starts) == 0) break;
      const int first = std::countr_zero(open & starts);
      if (taken()[word].compare_exchange_weak(bits, bits | ones(run) << first))
        return static_cast<Unit>(word * 64) + static_cast<Unit>(first);
    }
  }
  return 0;
}

Unit Pool::take_words(std::size_t count) {
  std::size_t got = 0;
  const auto give_back = [&](std::size_t end) {
    for (; got > 0; --got) taken()[end - got] = 0;
  };
  for (std::size_t word = 0; word < words_; ++word) {
    std::uint64_t none = 0;
    if (taken()[word].load(std::memory_order_relaxed) != 0 || !taken()[word].compare_exchange_strong(none, ~0ULL)) {
      give_back(word);
    } else if (++got == count) {
      return static_cast<Unit>((word + 1 - count) * 64);
    }
  }
  give_back(words_);
  return 0;
}

Unit Pool::allocate(std::size_t units, Need need) {
  const std::size_t run = run_for(units);
  if (need == Need::ordinary && used_ + run > units_ - units_ / 8) return 0;
  const Unit first = run <= 64 ? take_within_word(run) : take_words(run / 64);
  if (first == 0) return 0;
  used_ += run;
  if (first + run > highest_) highest_ = first + run;
  if (storage_.reserve(Storage::kPool, (first + run) * kUnitBytes)) return first;
  free(first, run);
  return 0;
}

void Pool::free(Unit first, std::size_t units) {
  const std::size_t run = run_for(units);
  for (std::size_t done = 0; done < run; done += 64) taken()[(first + done) / 64] &= ~(ones(run) << first % 64);
  used_ -= run;
}

void Pool::release_block(Unit unit) {
  Block& block = *storage_.buffer().block(unit);
  const std::size_t units = block.units;
  if (--block.holders == 0) free(unit, units);
}

std::size_t Pool::wanted_bytes() const {
  const std::size_t in_use = highest_ * kUnitBytes;
  return std::min(in_use + std::min<std::size_t>(2 * in_use, 1 << 20), units_ * kUnitBytes);
}

bool Pool::short_of_pages() const {
  const std::size_t in_use = highest_ * kUnitBytes;
  return in_use >= (64 << 10) && (in_use + wanted_bytes()) / 2 > storage_.reserved(Storage::kPool);
}

void Pool::reserve_ahead() {
  // Reserve in steps, so that a recording thread that needs a page does not wait for the whole reservation.
  while (storage_.reserved(Storage::kPool) < wanted_bytes() &&
         storage_.reserve(Storage::kPool, storage_.reserved(Storage::kPool) + 1)) {
  }
}

}  // namespace tacho
