#include "collectors/perf/perf_ring.hpp"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/perf/perf_consent.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

std::uint64_t id_of(const File& file) {
  std::uint64_t id = 0;
  syscall(SYS_ioctl, file.descriptor(), PERF_EVENT_IOC_ID, &id);
  return id;
}

}  // namespace

PerfEvent::PerfEvent(const perf_event_attr& attributes, std::uint32_t tid, int cpu, int lowest, int group_leader) {
  errno = kNotTried;
  if (!may_open_perf_events()) return;
  file_ =
      File(static_cast<int>(syscall(SYS_perf_event_open, &attributes, tid, cpu, group_leader, PERF_FLAG_FD_CLOEXEC)));
  if (!file_) return;
  file_.renumber(lowest);
  id_ = id_of(file_);
}

PerfEvent::~PerfEvent() {
  const ErrnoKept kept;
  if (!is_still_ours()) file_.release();
}

bool PerfEvent::is_still_ours() const { return file_ && id_of(file_) == id_; }

bool PerfEvent::write_to(const PerfEvent& ring_owner) const {
  return syscall(SYS_ioctl, file_.descriptor(), PERF_EVENT_IOC_SET_OUTPUT, long{ring_owner.file_.descriptor()}) == 0;
}

Bytes PerfRing::body_at(std::uint64_t position, std::size_t size, std::span<std::uint8_t> joined) const {
  const std::size_t offset = position % size_;
  if (offset + size <= size_) return {data() + offset, size};
  size = std::min(size, joined.size());
  const std::size_t before_wrap = std::min(size, size_ - offset);
  std::copy_n(data() + offset, before_wrap, joined.data());
  std::copy_n(data(), size - before_wrap, joined.data() + before_wrap);
  return Bytes(joined).first(size);
}

}  // namespace tacho
