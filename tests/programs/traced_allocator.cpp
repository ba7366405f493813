// A program with trace points inside its own allocator, under that allocator's lock.
//
//   traced_allocator alloc|scope|outside [started]
//
// Its first event, and that of a forked child, is a TRACE_ALLOC in malloc(), a scope in calloc(), or an instant in
// other code that holds the lock. Each then records outside the lock until it has a writer thread.
#include <tacho/tacho.hpp>

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <string_view>

extern "C" {
void* __libc_malloc(std::size_t size) noexcept;
void* __libc_calloc(std::size_t count, std::size_t size) noexcept;
void __libc_free(void* block) noexcept;
}

namespace {

std::mutex heap;
volatile bool tracing = false;

void record_under_lock(std::string_view how) {
  tracing = true;
  if (how == "outside") {
    const std::lock_guard guard(heap);
    TRACE_INSTANT("statistics");
  } else {
    void* volatile block = how == "alloc" ? std::malloc(10) : std::calloc(1, 10);
    std::free(block);
  }
  tracing = false;
}

bool gets_writer_thread() {
  for (int i = 0; i < 3000; ++i) {
    TRACE_INSTANT("unlocked");
    // The folder has a link for each thread, and two more.
    if (struct stat tasks{}; stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 4) return true;
    usleep(10'000);
  }
  return false;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" void* malloc(std::size_t size) noexcept {
  const std::lock_guard guard(heap);
  void* block = __libc_malloc(size);
  if (tracing) TRACE_ALLOC("heap", block, size);
  return block;
}

extern "C" void* calloc(std::size_t count, std::size_t size) noexcept {
  const std::lock_guard guard(heap);
  if (!tracing) return __libc_calloc(count, size);
  TRACE_SCOPE("calloc");
  return __libc_calloc(count, size);
}

extern "C" void free(void* block) noexcept {
  const std::lock_guard guard(heap);
  __libc_free(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  if (argc > 2 && !tacho::start(tacho::Options{})) return 1;
  record_under_lock(argv[1]);
  if (!gets_writer_thread()) return 2;
  if (fork() == 0) {
    record_under_lock(argv[1]);
    return gets_writer_thread() ? 0 : 3;
  }
  int status = 1;
  wait(&status);
  return status == 0 ? 0 : 4;
}
