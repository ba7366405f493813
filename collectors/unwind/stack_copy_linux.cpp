#include "collectors/unwind/stack_copy.hpp"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "platform/libc.hpp"
#include "platform/process.hpp"

namespace tacho {
namespace {

// A deeper stack is copied like a fiber's, since checking all its pages would take too long.
constexpr std::size_t kDeepestOwnStack = 1 << 20;

// Word by word, since a sanitizer would check memcpy() against the red zones between the program's variables.
[[gnu::no_sanitize_address]] void copy_words(std::uint64_t from, std::uint64_t* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) to[i] = reinterpret_cast<const volatile std::uint64_t*>(from)[i];
}

// Whether a load from every byte of the range would succeed. Before Linux 5.14 the answer is always no.
bool is_readable(std::uint64_t from, std::uint64_t to) {
  const std::uint64_t first = from - from % page_size();
  return syscall(SYS_madvise, first, to - first, kPopulateRead) == 0;
}

}  // namespace

// Copies directly only if all pages up to the top of the thread's stack are readable. Otherwise the stack is a fiber's,
// and memory above it may be unmapped at any moment, so the kernel makes the copy.
void StackCopy::take(const Registers& from, std::uint32_t tid) {
  // Above the main thread's frames are the kernel's AT_RANDOM bytes, and above another thread's is its pthread_t.
  const std::uint64_t top = tid == current_pid() ? getauxval(AT_RANDOM) : pthread_self();
  const std::uint64_t bottom = from.stack_pointer;
  registers = from;
  size = std::min(top - bottom, kMostBytes);
  if (top - bottom <= kDeepestOwnStack && bottom % sizeof(std::uint64_t) == 0 && is_readable(bottom, top)) {
    copy_words(bottom, words.data(), size / sizeof(std::uint64_t));
  } else {
    size = OwnMemory().read(bottom, {reinterpret_cast<std::uint8_t*>(words.data()), size});
  }
}

}  // namespace tacho
