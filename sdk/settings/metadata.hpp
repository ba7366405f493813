// The program's metadata, as about records. It outlives recordings, and a forked child has a copy.
#pragma once

#include <string_view>

#include "formats/bytes.hpp"
#include "platform/mapping.hpp"
#include "platform/sync.hpp"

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

  // Metadata has no destructor, because events may be recorded after the destructors of globals have run.
  void clear();

 private:
  [[nodiscard]] std::span<std::uint8_t> find(std::string_view key) const;

  std::span<std::uint8_t> memory_;
  std::size_t size_ = 0;
  bool overflowed_ = false;
};

// The metadata of the process, with its lock. Use it with signals blocked.
struct ProcessMetadata {
  // Calls `work()` under the lock. A thread holds the lock throughout fork(), so that the child's copy is whole. The
  // program's own fork handlers may record meanwhile, so that thread, and a writer that it starts, borrow the lock.
  template <class Work>
  void with_lock(const Work& work) {
    const bool borrowed = forking_thread != 0 && (forking_thread == current_tid() || forking_thread == starting_thread);
    if (const TimedLock held(mutex, borrowed ? 0 : Mutex::kDefaultTimeout); held || borrowed) work();
  }

  Metadata from_program;
  Metadata from_settings;
  Mutex mutex;                                     // takes only Storage's lock
  std::atomic<std::uint32_t> forking_thread = 0;   // which holds `mutex`; 0 if no thread is forking
  std::atomic<std::uint32_t> starting_thread = 0;  // which is waiting for a recording to open; 0 if none is
};

extern constinit ProcessMetadata process_metadata;

}  // namespace tacho
