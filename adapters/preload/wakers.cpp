#include "adapters/preload/wakers.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <tacho/tacho.h>
#include <unistd.h>

#include <utility>

#include "adapters/preload/interpose.hpp"

namespace tacho::preload {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

struct Write {
  std::atomic<std::int64_t> time;
  std::atomic<int> descriptor;
  std::atomic<std::uint32_t> tid;
};
constinit std::array<Write, 256> last_writes{};  // by descriptor

// All zeroes for a bad descriptor. AT_STATX_DONT_SYNC keeps a network file system from asking its server.
struct statx status_of(int descriptor) {
  struct statx status {};
  syscall(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status);
  return status;
}

}  // namespace

constinit std::array<Releases, 1U << Releases::kHashBits> Releases::table{};

void Releases::add(std::uint64_t object) {
  Release& release = releases_[count_.fetch_add(1, kRelaxed) % kKept];
  release.object.store(object, kRelaxed);
  release.time.store(tacho_now(), kRelaxed);
  release.tid.store(tid_of(pthread_self()), kRelaxed);
}

template <class Visit>
void Releases::for_each_since(std::uint64_t object, std::int64_t begin, const Visit& visit) const {
  const std::uint32_t oldest = count_.load(kRelaxed);
  for (std::uint32_t index = 0; index < kKept; ++index) {
    const Release& release = releases_[(oldest + index) % kKept];
    const std::int64_t time = release.time.load(kRelaxed);
    if (release.object.load(kRelaxed) == object && time >= begin) visit(time, release.tid.load(kRelaxed));
  }
}

std::uint32_t Releases::last_since(std::uint64_t object, std::int64_t begin) const {
  std::uint32_t last = 0;
  for_each_since(object, begin, [&](std::int64_t /*time*/, std::uint32_t tid) { last = tid; });
  return last;
}

// Each release ends a hold that began at the one before. The earliest releases may have been overwritten, so the time
// before the oldest that is left goes to the first holder.
std::uint32_t Releases::longest_holder(std::uint64_t object, std::int64_t begin, std::uint32_t first) const {
  std::uint32_t holder = first;
  std::int64_t longest = -1;
  std::int64_t previous = begin;
  for_each_since(object, begin, [&](std::int64_t time, std::uint32_t tid) {
    const std::int64_t held = time - std::exchange(previous, time);
    if (held <= longest) return;
    holder = longest < 0 && first != 0 ? first : tid;
    longest = held;
  });
  return holder;
}

void note_write(int descriptor, std::int64_t time) {
  Write& write = last_writes[static_cast<unsigned>(descriptor) % last_writes.size()];
  write.time.store(time, kRelaxed);
  write.descriptor.store(descriptor, kRelaxed);
  write.tid.store(tid_of(pthread_self()), kRelaxed);
}

std::uint32_t last_writer_of(int descriptor, std::int64_t begin) {
  const struct statx source = status_of(descriptor);
  const auto feeds_source = [&](int written) {
    // An eventfd has no file type, and no inode of its own.
    if (!S_ISFIFO(source.stx_mode)) return (source.stx_mode & S_IFMT) == 0 && written == descriptor;
    const struct statx target = status_of(written);
    return S_ISFIFO(target.stx_mode) && target.stx_ino == source.stx_ino;
  };
  std::uint32_t writer = 0;
  for (const Write& write : last_writes) {
    const std::int64_t time = write.time.load(kRelaxed);
    if (time < begin || !feeds_source(write.descriptor.load(kRelaxed))) continue;
    begin = time;
    writer = write.tid.load(kRelaxed);
  }
  return writer != tid_of(pthread_self()) ? writer : 0;
}

}  // namespace tacho::preload
