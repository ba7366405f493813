// Hitches whose time went into the slow thread's own work, or into a wait for no thread of the program.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/hitches/rivals.hpp"

extern "C" [[gnu::noinline]] void fetch_level(int file) {
  char byte = 0;
  scene::check(read(file, &byte, 1) == 1);
}

namespace scene {
namespace {

constexpr int kHitchMilliseconds = 200;

void compute() {
  play_frames([](int, bool planted) {
    TRACE_SCOPE("physics");
    work(planted ? kHitchMilliseconds : 1);
  });
}

// The level comes from another process, through a named pipe in the working directory.
void pipe_read() {
  check(mkfifo("level.pak", 0600) == 0);
  const int level = open("level.pak", O_RDWR);
  unlink("level.pak");
  std::array<int, 2> request{};
  check(pipe(request.data()) == 0);
  if (fork() == 0) {
    close(request[1]);
    fetch_level(request[0]);
    usleep(kHitchMilliseconds * 1000);
    std::_Exit(write(level, "x", 1) == 1 ? 0 : 1);
  }
  play_frames([&](int, bool planted) {
    {
      TRACE_SCOPE("physics");
      work(1);
    }
    TRACE_SCOPE("assets");
    if (!planted) return;
    check(write(request[1], "x", 1) == 1);
    fetch_level(level);
  });
  wait(nullptr);
}

void crowded() {
  const Rivals rivals;
  play_frames([&](int, bool planted) {
    TRACE_SCOPE("render");
    if (planted) rivals.compete(kHitchMilliseconds);
    work(1);
  });
}

// Touches new pages for a fixed CPU time, since a fault costs a hundred times as much in an emulator.
void faults() {
  play_frames([](int, bool planted) {
    TRACE_SCOPE("spawn");
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t size = (planted ? 1000 : 10) * page;
    const Nanos end = now(CLOCK_THREAD_CPUTIME_ID) + (planted ? to_ns(kHitchMilliseconds) : 0);
    do {
      void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      check(memory != MAP_FAILED);
      madvise(memory, size, MADV_NOHUGEPAGE);
      for (std::size_t at = 0; at < size; at += page) static_cast<volatile char*>(memory)[at] = 1;
      munmap(memory, size);
    } while (now(CLOCK_THREAD_CPUTIME_ID) < end);
    work(1);
  });
}

}  // namespace

std::vector<Scene> own_time_scenes() {
  return {{"compute", "main", "physics", "running", "", compute},
          {"pipe_read", "main", "assets", "blocked", "level.pak fetch_level", pipe_read},
          {"crowded", "main", "render", "preempted", "", crowded},
          {"faults", "main", "spawn", "running", "faults", faults}};
}

}  // namespace scene
