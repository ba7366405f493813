// The rings of one collector's perf events, with one descriptor to wait on for all of them.
#pragma once

#include <span>

#include "collectors/common/collector_thread.hpp"
#include "collectors/perf/perf_ring.hpp"
#include "formats/time.hpp"

namespace tacho {

class RingSet {
 public:
  static constexpr int kAnyCpu = -1;
  static constexpr std::size_t kLargestRing = 512 << 10;
  static constexpr std::size_t kSharedBytes = 4 << 20;

  struct Member {
    std::uint32_t tid = 0;  // whose event it is, or 0 for the calling thread
    int cpu = kAnyCpu;
    PerfEvent event;  // may be closed, since the ring keeps the event alive
    PerfRing ring;
    Nanos last_time = 0;  // of its newest record
    bool retired = false;
  };

  RingSet() = default;
  RingSet(const RingSet&) = delete;
  RingSet& operator=(const RingSet&) = delete;
  ~RingSet() { close(); }

  // The size for each of so many rings. An ordinary user may lock 512 KiB a CPU for all their processes together, and
  // `ulimit -l` more in each.
  static std::size_t share_among(std::size_t rings);

  [[nodiscard]] bool open(const CollectorThread& caller);
  void close();

  // Opens an event with a ring of `size` bytes. Returns null and sets errno on failure, to ENOMEM if the ring would
  // pass the limit on locked memory.
  Member* add(perf_event_attr attributes, std::uint32_t tid, int cpu, std::size_t size, std::size_t wake_at_bytes);
  // Moves the other members.
  void remove_retired();

  [[nodiscard]] std::span<Member> members() const { return {reinterpret_cast<Member*>(memory_.data()), count_}; }
  // Whether a ring is filling, or a member's thread has just ended.
  [[nodiscard]] bool needs_draining() const;
  // It becomes readable when needs_draining() is true. It is negative if the caller has no descriptors of its own.
  [[nodiscard]] int descriptor() const { return epoll_.descriptor(); }

 private:
  Mapping memory_;
  std::size_t count_ = 0;
  File epoll_;
};

}  // namespace tacho
