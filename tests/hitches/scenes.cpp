// Hitches as real programs have them, with ordinary mutexes and no flows. Without arguments, the program lists its
// scenes. Given the name of one, it plays it and prints as JSON what `tacho explain` must say of the planted frame.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <mutex>
#include <string_view>
#include <thread>

#include "tests/hitches/scene.hpp"

extern "C" [[gnu::noinline]] void fetch_level(int file) {
  char byte = 0;
  scene::check(read(file, &byte, 1) == 1);
}

namespace scene {
namespace {

constexpr int kHitchMilliseconds = 200;

void compute() {
  play_frames([](int n) {
    TRACE_SCOPE("physics");
    work(n == kPlanted ? kHitchMilliseconds : 1);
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
  play_frames([&](int n) {
    {
      TRACE_SCOPE("physics");
      work(1);
    }
    TRACE_SCOPE("assets");
    if (n != kPlanted) return;
    check(write(request[1], "x", 1) == 1);
    fetch_level(level);
  });
  wait(nullptr);
}

void crowded() {
  const Rivals rivals;
  play_frames([&](int n) {
    TRACE_SCOPE("render");
    if (n == kPlanted) rivals.compete(kHitchMilliseconds);
    work(1);
  });
}

// Touches new pages for a fixed CPU time, since a fault costs a hundred times as much in an emulator.
void faults() {
  play_frames([](int n) {
    TRACE_SCOPE("spawn");
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t size = (n == kPlanted ? 1000 : 10) * page;
    const std::int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + (n == kPlanted ? kHitchMilliseconds * kMillisecond : 0);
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

void plain_mutex() {
  std::mutex world;
  std::atomic<bool> held = false;
  std::thread saver;
  play_frames([&](int n) {
    if (n == kPlanted) {
      saver = std::thread([&] {
        TRACE_SCOPE("autosave");
        const std::lock_guard hold(world);
        held = true;
        usleep(kHitchMilliseconds * 1000);
      });
      while (!held) usleep(100);
    }
    TRACE_SCOPE("ai");
    const std::lock_guard hold(world);
    work(1);
  });
  saver.join();
}

struct Scene {
  const char* name;
  void (*play)();
  const char* scope;  // at the end of the cause's chain of waits
  const char* kind;   // of that scope's time
  const char* words;  // each is in the planted frame's text
};

constexpr std::array kScenes = {
    Scene{"compute", compute, "physics", "running", ""},
    Scene{"pipe_read", pipe_read, "assets", "blocked", "level.pak fetch_level"},
    Scene{"crowded", crowded, "render", "preempted", ""},
    Scene{"faults", faults, "spawn", "running", "faults"},
    Scene{"plain_mutex", plain_mutex, "autosave", "blocked", ""},
};

}  // namespace
}  // namespace scene

int main(int argc, char** argv) {
  for (const scene::Scene& each : scene::kScenes) {
    if (argc < 2) {
      std::puts(each.name);
    } else if (std::string_view(argv[1]) == each.name) {
      each.play();
      std::printf(R"({"n": %d, "scope": "%s", "kind": "%s", "words": "%s"})"
                  "\n",
                  scene::kPlanted, each.scope, each.kind, each.words);
      return 0;
    }
  }
  return argc < 2 ? 0 : 2;
}
