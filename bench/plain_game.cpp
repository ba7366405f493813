// A game with no trace point, for bench/preload. At 60 Hz, it computes on its main thread and on a worker, and sleeps
// for the rest of the frame. It prints the process's CPU time so far after every 15 frames.
#include <dlfcn.h>
#include <semaphore.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <thread>

namespace {

// About 5 ms of work that takes the same CPU time whatever the caches hold, with a thousand uncontended locks.
[[gnu::noinline]] void simulate() {
  static thread_local std::mutex mutex;
  std::uint64_t state = 1;
  for (int object = 0; object < 1000; ++object) {
    const std::lock_guard held(mutex);
    for (int step = 0; step < 4000; ++step) {
      state = state * 6364136223846793005 + 1;
      asm volatile("" : "+r"(state));
    }
  }
}

}  // namespace

// The preloaded library wraps what dlsym() finds under this name.
extern "C" void eglSwapBuffers() {}  // NOLINT(readability-identifier-naming)

int main(int argc, char** argv) {
  const int frames = argc > 1 ? std::atoi(argv[1]) : 300;
  const auto present = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT, "eglSwapBuffers"));
  sem_t job;
  sem_t done;
  sem_init(&job, 0, 0);
  sem_init(&done, 0, 0);
  std::thread worker([&] {
    for (int frame = 0; frame < frames; ++frame) {
      sem_wait(&job);
      simulate();
      sem_post(&done);
    }
  });
  auto deadline = std::chrono::steady_clock::now();
  for (int frame = 1; frame <= frames; ++frame) {
    simulate();
    sem_post(&job);
    simulate();
    sem_wait(&done);
    present();
    std::this_thread::sleep_until(deadline += std::chrono::microseconds(16'667));
    if (frame % 15 == 0) std::printf("%ld\n", std::clock());
  }
  worker.join();
}
