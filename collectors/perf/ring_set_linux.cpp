#include "collectors/perf/ring_set.hpp"

#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>

#include "platform/clock.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMaxMembers = 8192;

}  // namespace

std::size_t RingSet::share_among(std::size_t rings) {
  return std::clamp(std::bit_floor(kSharedBytes / std::max<std::size_t>(rings, 1)), 2 * page_size(), kLargestRing);
}

bool RingSet::open(const CollectorThread& caller) {
  if (!memory_) memory_ = Mapping::anonymous(kMaxMembers * sizeof(Member));
  if (caller.own_descriptors) epoll_ = File(epoll_create1(EPOLL_CLOEXEC));
  return static_cast<bool>(memory_);
}

void RingSet::close() {
  std::ranges::destroy(members());
  count_ = 0;
  epoll_ = {};
}

RingSet::Member* RingSet::add(perf_event_attr attributes, std::uint32_t tid, int cpu, std::size_t size,
                              std::size_t wake_at_bytes) {
  attributes.watermark = 1;
  attributes.wakeup_watermark = static_cast<std::uint32_t>(wake_at_bytes);
  const Nanos opened = monotonic_now();
  PerfEvent event(attributes, tid, cpu, 0);
  if (!event) return nullptr;
  PerfRing ring = count_ < kMaxMembers ? PerfRing(event, size) : PerfRing();
  errno = ENOMEM;
  if (!ring) return nullptr;

  // The entry lasts as long as the ring, even if the event's descriptor is closed or renumbered. The event of a thread
  // that has ended is always readable, so only changes are asked for.
  epoll_event interest{.events = EPOLLIN | EPOLLET, .data = {}};
  if (epoll_) epoll_ctl(epoll_.descriptor(), EPOLL_CTL_ADD, event.file().descriptor(), &interest);
  return new (members().data() + count_++) Member{tid, cpu, std::move(event), std::move(ring), opened};
}

void RingSet::remove_retired() {
  for (std::size_t index = count_; index-- > 0;) {
    if (!members()[index].retired) continue;
    if (index + 1 != count_) std::swap(members()[index], members().back());
    std::destroy_at(&members().back());
    --count_;
  }
}

bool RingSet::needs_draining() const {
  std::array<epoll_event, 16> changes{};
  if (epoll_ && syscall(SYS_epoll_pwait, epoll_.descriptor(), changes.data(), changes.size(), 0L, nullptr, 0UL) > 0)
    return true;
  return std::ranges::any_of(members(), [](const Member& each) { return each.ring.used() >= each.ring.size() / 8; });
}

}  // namespace tacho
