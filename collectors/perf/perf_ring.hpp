// A perf event's descriptor and the ring that the kernel writes its records to.
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "formats/bytes.hpp"
#include "platform/file.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// Owns a perf event. The program may close the descriptor and reuse its number, so this checks the event's id first.
class PerfEvent {
 public:
  // The errno if perf_event_open was not called, because may_open_perf_events() forbade it.
  static constexpr int kNotTried = ECANCELED;

  PerfEvent() = default;
  // Sets errno if it fails. The descriptor gets a number of at least `lowest`, if one is free.
  PerfEvent(const perf_event_attr& attributes, std::uint32_t tid, int cpu, int lowest, int group_leader = -1);
  PerfEvent(PerfEvent&&) noexcept = default;
  PerfEvent& operator=(PerfEvent&& other) noexcept {
    std::swap(id_, other.id_);
    file_ = std::move(other.file_);
    return *this;
  }
  ~PerfEvent();

  explicit operator bool() const { return static_cast<bool>(file_); }
  [[nodiscard]] File& file() { return file_; }
  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] bool is_still_ours() const;
  [[nodiscard]] bool write_to(const PerfEvent& ring_owner) const;

 private:
  File file_;
  std::uint64_t id_ = 0;
};

class PerfRing {
 public:
  PerfRing() = default;
  // `size` is a power of two, of a page or more.
  PerfRing(const PerfEvent& owner, std::size_t size)
      : memory_(Mapping::of(owner.file(), page_size() + size, Mapping::Sharing::read_write)), size_(size) {}

  explicit operator bool() const { return static_cast<bool>(memory_); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t used() const { return head() - control().data_tail; }

  // Calls `visit(const perf_event_header&, Bytes body)` for each record, until it returns false. Returns whether the
  // ring was so full that the kernel may have dropped records after the last. `joined` has room for the largest record.
  template <class Visit>
  bool drain(std::span<std::uint8_t> joined, const Visit& visit) {
    const std::uint64_t first = control().data_tail;
    std::uint64_t tail = first;
    for (const std::uint64_t end = head(); tail < end;) {
      const auto header = load<perf_event_header>(data() + tail % size_);
      if (header.size < sizeof header ||
          !visit(header, body_at(tail + sizeof header, header.size - sizeof header, joined)))
        break;
      tail += header.size;
    }
    std::atomic_ref(control().data_tail).store(tail);
    return head() - first + joined.size() > size_;
  }

 private:
  [[nodiscard]] perf_event_mmap_page& control() const {
    return *reinterpret_cast<perf_event_mmap_page*>(memory_.data());
  }
  [[nodiscard]] const std::uint8_t* data() const { return memory_.data() + memory_.size() - size_; }
  [[nodiscard]] std::uint64_t head() const { return std::atomic_ref(control().data_head).load(); }
  [[nodiscard]] Bytes body_at(std::uint64_t position, std::size_t size, std::span<std::uint8_t> joined) const;

  Mapping memory_;
  std::size_t size_ = 0;
};

}  // namespace tacho
