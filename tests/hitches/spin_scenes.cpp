// Hitches in which the frame spins or yields until another thread is done, and so seems to be the slow one itself.
#include <atomic>

#include "tests/hitches/scene.hpp"
#include "tests/hitches/threads.hpp"

namespace scene {
namespace {

void spin_wait() {
  std::atomic<int> wanted{-1}, done{-1};
  std::thread worker([&] {
    stay_on(1);
    for (int n = 0; n < 100; done = n++) {
      while (wanted < n) usleep(50);
      TRACE_SCOPE("decompress");
      work(n == kPlanted ? 100 : 1);
    }
  });
  stay_on(0);
  play_frames([&](int n, bool) {
    wanted = n;
    TRACE_SCOPE("wait for jobs");
    while (done < n) {
    }
  });
  worker.join();
}

// The frame yields in a loop until the worker has culled the scene.
void yield_loop() {
  std::atomic<int> culled{-1};
  Workers culler("culler");
  culler.start([] { stay_on(1); }).get();
  stay_on(0);
  play_frames([&](int n, bool planted) {
    culler.start([&, n, planted] {
      COMPUTE(planted ? 110 : 0.5, "cull");
      culled = n;
    });
    TRACE_SCOPE("wait for visibility");
    while (culled < n) std::this_thread::yield();
  });
}

// Each frame spins on CPU 0 until a worker on CPU 1 has done the job.
void spin_for(const std::function<void(bool planted)>& job) {
  std::atomic<int> done{-1};
  Workers worker("worker");
  worker.start([] { stay_on(1); }).get();
  stay_on(0);
  play_frames([&](int n, bool planted) {
    worker.start([&, n, planted] {
      job(planted);
      done = n;
    });
    TRACE_SCOPE("finish tasks");
    while (done < n) {
    }
  });
}

// Seven other processes crowd the worker's CPU for 160 ms. Its job lasts as long, so it is mostly preempted.
void spin_for_preempted() {
  spin_for([](bool planted) {
    TRACE_SCOPE("solve contacts");
    work(0.5);
    if (!planted) return;
    const Nanos end = now() + to_ns(160);
    bool is_rival = false;
    for (int i = 0; i < 7 && !is_rival; ++i) is_rival = fork() == 0;
    while (now() < end) {
    }
    if (is_rival) _exit(0);
  });
  while (wait(nullptr) > 0) {
  }
}

// The spinner is the only thread that uses a CPU, because its worker is blocked.
void spin_for_blocked() {
  spin_for([](bool planted) {
    BLOCK(planted ? 110 : 0.2, "read sound bank");
    COMPUTE(0.3, "decode sound");
  });
}

}  // namespace

std::vector<Scene> spin_scenes() {
  return {{"spin_wait", "main", "decompress", "running", "", spin_wait},
          {"yield_loop", "main", "cull", "running", "", yield_loop},
          {"spin_for_preempted", "main", "solve contacts", "preempted", "", spin_for_preempted},
          {"spin_for_blocked", "main", "read sound bank", "blocked", "", spin_for_blocked}};
}

}  // namespace scene
