// Hitches beside long work on other threads that has nothing to do with them, and must not be blamed.
#include <poll.h>
#include <sys/eventfd.h>

#include <atomic>

#include "tests/hitches/scene.hpp"
#include "tests/hitches/threads.hpp"

namespace scene {
namespace {

// Another thread's long job overlaps the hitch, and has nothing to do with it.
void bystander() {
  std::thread other;
  play_frames([&](int n, bool planted) {
    if (n == kPlanted - 5)
      other = std::thread([] {
        TRACE_SCOPE("upload");
        usleep(60'000);
        TRACE_SCOPE("retry");
        usleep(160'000);
      });
    TRACE_SCOPE("physics");
    work(planted ? 100 : 1);
  });
  other.join();
}

// The frame blocks by itself. Periodic threads end scopes all through the hitch, and one has always just ended.
void periodic_bystanders() {
  const auto audio = repeat("audio", [] {
    COMPUTE(0.2, "mix audio");
    block_for(2);
  });
  const auto telemetry = repeat("telemetry", [] { BLOCK(55, "send telemetry"); });
  play_frames([](int, bool planted) {
    COMPUTE(0.5, "update");
    BLOCK(planted ? 110 : 2, "write replay");
  });
}

// The frame sleeps and polls for a blocked worker. The only thread that computes meanwhile has nothing to do with it.
void polling_beside_busy_thread() {
  std::atomic<int> resolved{-1};
  Workers network("network");
  const auto baker = repeat("baker", [] { COMPUTE(15, "bake lightmap"); });
  play_frames(
      [&](int n, bool planted) {
        network.start([&, n, planted] {
          BLOCK(planted ? 120 : 0.5, "resolve host");
          resolved = n;
        });
        TRACE_SCOPE("poll network");
        while (resolved < n) block_for(2);
      },
      75);
}

// Workers wait for jobs in a scope that is not marked idle. The frame's own stall makes those waits long, and they
// end with it.
void starved_workers() {
  Semaphore queued, done;
  Workers pool("pool", 2);
  for (int i = 0; i < 2; ++i)
    pool.start([&] {
      for (int n = 0; n < kFrames; ++n) {
        {
          TRACE_SCOPE("get job");
          queued.wait();
        }
        COMPUTE(0.3, "run job");
        done.post();
      }
    });
  play_frames([&](int, bool planted) {
    TRACE_SCOPE("tick");
    BLOCK(planted ? 110 : 0.5, "read gamepad");
    for (int i = 0; i < 2; ++i) queued.post();
    for (int i = 0; i < 2; ++i) done.wait();
  });
}

// The frame waits until poll times out. An unrelated long job starts with it and ends 4 ms before the timeout.
void job_ends_just_before() {
  pollfd silent_server{eventfd(0, 0), POLLIN, 0};
  Workers screenshots("screenshots");
  play_frames([&](int, bool planted) {
    COMPUTE(1, "update");
    if (planted)
      screenshots.start([end = now() + to_ns(116)] {
        TRACE_SCOPE("save screenshot");
        work(20);
        block_until(end);
      });
    TRACE_SCOPE("check licence");
    poll(&silent_server, 1, planted ? 120 : 0);
  });
}

// The frame waits for one worker. A longer job on another thread covers the whole wait and ends 4 ms after it.
void job_ends_just_after() {
  const Nanos never = now() + to_ns(60'000);
  std::atomic<Nanos> backup_end{never};
  Workers backup("backup"), loader("loader");
  play_frames([&](int n, bool planted) {
    if (n == kPlanted - 10)
      backup.start([&] {
        TRACE_SCOPE("upload backup");
        while (backup_end == never) block_for(20);
        block_until(backup_end);
      });
    auto prefab = loader.start([&, planted] {
      if (planted) backup_end = now() + to_ns(114);  // only arranges the coincidence
      BLOCK(planted ? 110 : 1, "load prefab");
    });
    TRACE_SCOPE("wait for prefab");
    prefab.get();
  });
}

// The frame stalls while it holds a mutex. The other thread's long scope is a wait for the frame, not its cause.
void waiter_for_slow_thread() {
  std::mutex world;
  const auto replication = repeat("replication", [&] {
    block_for(3);
    TRACE_SCOPE("copy world");
    const std::lock_guard hold(world);
    work(0.05);
  });
  play_frames([&](int, bool planted) {
    {
      const std::lock_guard hold(world);
      BLOCK(planted ? 110 : 0.3, "page in actors");
    }
    COMPUTE(1, "draw");
  });
}

}  // namespace

std::vector<Scene> bystander_scenes() {
  return {{"bystander", "main", "physics", "running", "", bystander},
          {"periodic_bystanders", "main", "write replay", "blocked", "", periodic_bystanders},
          {"polling_beside_busy_thread", "main", "resolve host", "blocked", "", polling_beside_busy_thread},
          {"starved_workers", "main", "read gamepad", "blocked", "", starved_workers},
          {"job_ends_just_before", "main", "check licence", "blocked", "", job_ends_just_before},
          {"job_ends_just_after", "main", "load prefab", "blocked", "", job_ends_just_after},
          {"waiter_for_slow_thread", "main", "page in actors", "blocked", "", waiter_for_slow_thread}};
}

}  // namespace scene
