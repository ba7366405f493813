#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "collectors/unwind/own_memory.hpp"

namespace tacho {

std::size_t OwnMemory::read(std::uint64_t address, std::span<std::uint8_t> into) {
  // /proc/self has no memory once the main thread has ended.
  if (pages_ == Pages::resident && !memory_ && !pipe_input_)
    memory_ = File::open("/proc/thread-self/mem", File::Access::read);
  return memory_ ? memory_.read_at(address, into) : read_through_pipe(address, into);
}

// write() fails with EFAULT where a load would fault. The raw calls keep sanitizers from checking the address.
std::size_t OwnMemory::read_through_pipe(std::uint64_t address, std::span<std::uint8_t> into) {
  if (!pipe_input_) {
    std::array<int, 2> ends{};
    if (syscall(SYS_pipe2, ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return 0;
    pipe_output_ = File(ends[0]);
    pipe_input_ = File(ends[1]);
  }
  // A piece lies within one page, so it is readable either wholly or not at all, and it fits the smallest pipe.
  constexpr std::size_t kPiece = 4096;
  std::size_t done = 0;
  while (done < into.size()) {
    const std::size_t size = std::min(into.size() - done, kPiece - (address + done) % kPiece);
    const long written = syscall(SYS_write, pipe_input_.descriptor(), address + done, size);
    if (written <= 0 || syscall(SYS_read, pipe_output_.descriptor(), into.data() + done, written) != written) break;
    done += static_cast<std::size_t>(written);
  }
  return done;
}

}  // namespace tacho
