// Hitches in which the frame or request waits for other threads, in each of the usual ways and with no annotation.
#include <sys/eventfd.h>

#include <atomic>
#include <barrier>
#include <latch>
#include <shared_mutex>

#include "tests/hitches/scene.hpp"
#include "tests/hitches/threads.hpp"

namespace scene {
namespace {

void plain_mutex() {
  std::mutex world;
  std::atomic<bool> held = false;
  std::thread saver;
  play_frames([&](int, bool planted) {
    if (planted) {
      saver = std::thread([&] {
        TRACE_SCOPE("autosave");
        const std::lock_guard hold(world);
        held = true;
        usleep(200'000);
      });
      while (!held) usleep(100);
    }
    TRACE_SCOPE("ai");
    const std::lock_guard hold(world);
    work(1);
  });
  saver.join();
}

void condition() {
  std::mutex mutex;
  std::condition_variable changed;
  int wanted = -1, done = -1;
  std::thread worker([&] {
    for (int n = 0; n < 100; ++n) {
      {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return wanted >= n; });
      }
      {
        TRACE_SCOPE("find paths");
        work(n == kPlanted ? 100 : 1);
      }
      {
        const std::lock_guard lock(mutex);
        done = n;
      }
      changed.notify_all();
    }
  });
  play_frames([&](int n, bool) {
    TRACE_SCOPE("wait for jobs");
    std::unique_lock lock(mutex);
    wanted = n;
    changed.notify_all();
    changed.wait(lock, [&] { return done >= n; });
  });
  worker.join();
}

// The frame waits on a semaphore, which the worker posts when it has skinned the meshes.
void semaphore() {
  Semaphore skinned;
  Workers animation("animation");
  play_frames([&](int, bool planted) {
    animation.start([&, planted] {
      COMPUTE(planted ? 90 : 1, "skin meshes", "group", planted ? "stadium" : "squad");
      skinned.post();
    });
    COMPUTE(0.3, "input");
    TRACE_SCOPE("wait for animation");
    skinned.wait();
  });
}

// A read starts two frames before its result is needed, so the slow one begins before the frame that it delays.
void early_future() {
  std::array<std::future<void>, 2> tiles;
  Workers loader("loader");
  play_frames([&](int n, bool) {
    auto& tile = tiles[n % 2];
    {
      TRACE_SCOPE("take tile");
      if (tile.valid()) tile.get();
    }
    const bool cold = n + 2 == kPlanted;
    tile = loader.start([cold] { BLOCK(cold ? 130 : 0.3, "read tile", "source", cold ? "archive" : "cache"); });
    COMPUTE(1, "draw terrain");
  });
}

// Four threads meet at a barrier. Three of them wait there for the one that has the large island.
void barrier() {
  std::barrier meeting(4);
  const auto solve = [&](bool large) {
    COMPUTE(large ? 90 : 0.3, "solve island", "island", large ? "rubble" : "crate");
    TRACE_SCOPE("sync solvers");
    meeting.arrive_and_wait();
  };
  Workers solvers("solver", 3);
  play_frames([&](int, bool planted) {
    for (int i = 0; i < 3; ++i) solvers.start([&, large = planted && i == 1] { solve(large); });
    solve(false);
  });
}

// Each frame starts a thread and joins it, so the slow thread has no past of its own. The level grows meanwhile.
void join_in_growing_level() {
  play_frames([](int n, bool planted) {
    BLOCK(1 + n * 0.08, "stream world");
    std::thread compiler([=] { COMPUTE(planted ? 90 : 0.5, "compile shader", "shader", planted ? "ocean" : "flat"); });
    TRACE_SCOPE("finish shaders");
    compiler.join();
  });
}

// A reader waits for the writer of a rwlock. Batch requests are slower still, and --where leaves them out.
void rwlock_where() {
  std::shared_mutex index;
  Semaphore locked;
  Workers indexer("indexer");
  play_requests([&](int n, bool planted) {
    if (planted) {
      indexer.start([&] {
        const std::unique_lock hold(index);
        locked.post();
        COMPUTE(80, "merge segments");
      });
      locked.wait();
    }
    const bool batch = n % 40 == 10;
    TRACE_ASYNC_BEGIN("search", n, "n", n, "class", batch ? "batch" : "interactive");
    {
      TRACE_ASYNC_SCOPE("search", n);
      if (batch) BLOCK(200, "scan archive");
      TRACE_SCOPE("look up");
      const std::shared_lock hold(index);
      work(0.5);
    }
    TRACE_ASYNC_END("search", n);
  });
}

// Three workers share eight jobs, and one job is late. The other jobs start after it and end long before it.
void late_in_pool() {
  Workers pool("pool", 3);
  play_frames([&](int, bool planted) {
    std::vector<std::future<void>> jobs;
    jobs.reserve(8);
    for (int i = 0; i < 8; ++i)
      jobs.push_back(pool.start([late = planted && i == 2] {
        COMPUTE(0.1, "generate chunk");
        BLOCK(late ? 120 : 0.2, "store chunk", "region", late ? "nether" : "plains");
      }));
    TRACE_SCOPE("wait for chunks");
    for (auto& job : jobs) job.get();
  });
}

// The worker's long step is followed by 8 ms of ordinary steps, and only then does it signal.
void ordinary_work_before_signal() {
  Workers builder("builder");
  play_frames([&](int, bool planted) {
    auto commands = builder.start([planted] {
      COMPUTE(planted ? 90 : 0.3, "sort particles");
      BLOCK(7, "map buffers");
      for (int i = 0; i < 4; ++i) COMPUTE(0.2, "record commands");
    });
    TRACE_SCOPE("wait for commands");
    commands.get();
  });
}

// The frame waits on an eventfd for the render thread, which waits on a pipe for the upload thread.
void eventfd_then_pipe() {
  const int rendered = eventfd(0, 0);
  std::array<int, 2> uploaded{};
  check(pipe(uploaded.data()) == 0);
  Workers upload("upload"), render("render");
  play_frames([&](int, bool planted) {
    upload.start([&, planted] {
      COMPUTE(planted ? 90 : 0.6, "transcode texture", "texture", planted ? "skybox" : "decal");
      send_number(uploaded[1], 1);
    });
    render.start([&] {
      {
        TRACE_SCOPE("wait for uploads");
        receive_number(uploaded[0]);
      }
      COMPUTE(0.4, "draw");
      send_number(rendered, 1);
    });
    TRACE_SCOPE("wait for render");
    receive_number(rendered);
  });
}

// The frame waits on a latch for the script, which waits on a future for a query, which waits on a mutex that a
// checkpoint holds.
void three_waits() {
  std::mutex table;
  Semaphore locked;
  std::deque<std::latch> finished;
  Workers saver("saver"), database("database"), script("script");
  const auto query = [&] {
    TRACE_SCOPE("query inventory");
    const std::lock_guard hold(table);
    work(0.4);
  };
  play_frames([&](int, bool planted) {
    if (planted) {
      saver.start([&] {
        const std::lock_guard hold(table);
        locked.post();
        BLOCK(130, "write checkpoint");
      });
      locked.wait();
    }
    std::latch* latch = &finished.emplace_back(1);
    script.start([&, latch] {
      {
        TRACE_SCOPE("call database");
        database.start(query).get();
      }
      COMPUTE(0.4, "run script");
      latch->count_down();
    });
    TRACE_SCOPE("wait for scripts");
    latch->wait();
  });
}

}  // namespace

std::vector<Scene> wait_scenes() {
  return {{"plain_mutex", "main", "autosave", "blocked", "", plain_mutex},
          {"condition", "main", "find paths", "running", "", condition},
          {"semaphore", "main", "skin meshes", "running", "stadium", semaphore},
          {"early_future", "main", "read tile", "blocked", "archive", early_future},
          {"barrier", "main", "solve island", "running", "rubble", barrier},
          {"join_in_growing_level", "main", "compile shader", "running", "ocean", join_in_growing_level},
          {"rwlock_where", "search --where class=interactive", "merge segments", "running", "", rwlock_where},
          {"late_in_pool", "main", "store chunk", "blocked", "nether", late_in_pool},
          {"ordinary_work_before_signal", "main", "sort particles", "running", "", ordinary_work_before_signal},
          {"eventfd_then_pipe", "main", "transcode texture", "running", "skybox", eventfd_then_pipe},
          {"three_waits", "main", "write checkpoint", "blocked", "", three_waits}};
}

}  // namespace scene
