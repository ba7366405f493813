// Hitches among frames whose usual time changes, or is set by the display or by the GPU.
#include <algorithm>
#include <deque>

#include "tests/hitches/scene.hpp"
#include "tests/hitches/threads.hpp"

namespace scene {
namespace {

void growing() {
  play_frames(
      [](int n, bool planted) {
        {
          TRACE_SCOPE("physics");
          usleep(n < 100 ? 1000 + n * 10 : 2000 + (n - 100) * 1500);
        }
        if (planted) {
          TRACE_SCOPE("gc");
          work(60);
        }
      },
      160);
}

void vsync() {
  const Nanos start = now(), period = 40'000'000;
  play_frames(
      [&](int, bool planted) {
        {
          TRACE_SCOPE("simulate");
          usleep(27'000);
        }
        {
          TRACE_SCOPE("ui");
          work(planted ? 16 : 1);
        }
        TRACE_SCOPE_IN("idle", "present");
        block_until(start + ((now() - start) / period + 1) * period);
      },
      75);
}

void loading() {
  for (int n = 0; n <= 100; ++n) {
    const bool loads = n % 40 < 3, planted = n == kPlanted;
    TRACE_FRAME("main", "n", n, "state", loads ? "loading" : "play");
    if (loads) {
      TRACE_SCOPE("load level");
      usleep(150'000);
    }
    if (planted) TRACE_INSTANT("log", "text", "rebuilding the navmesh");
    TRACE_SCOPE("ai", "agent", planted ? "boss" : "grunt");
    work(planted ? 60 : 1);
  }
}

void gpu_pass() {
  play_frames([](int, bool planted) {
    {
      TRACE_SCOPE("submit");
      work(0.5);
    }
    const Nanos start = tacho::now(), shadows = planted ? 100'000'000 : 2'000'000;
    {
      TRACE_SCOPE("wait for fence");
      block_until(start + shadows + 3'000'000);
    }
    TRACE_SPAN_AT("gpu", "shadows", start, start + shadows);
    TRACE_SPAN_AT("gpu", "lighting", start + shadows, start + shadows + 3'000'000);
  });
}

// From frame 82 on, every frame is slower than the planted one. That is one lasting slowdown, and not 18 hitches.
void stepped_level() {
  play_frames([](int n, bool planted) {
    BLOCK(n < 82 ? 1 : 60, "stream city");
    COMPUTE(planted ? 45 : 0.3, "spawn wave");
  });
}

// A worker makes the frame miss two vblanks. The wait for the next vblank grows too, and is not a cause.
void vsync_missed_by_worker() {
  const Nanos start = now(), period = to_ns(16.667);
  Workers cloth("cloth");
  play_frames(
      [&](int, bool planted) {
        auto simulated = cloth.start([planted] { COMPUTE(planted ? 35 : 0.5, "simulate cloth"); });
        BLOCK(5, "submit");
        {
          TRACE_SCOPE("wait for cloth");
          simulated.get();
        }
        TRACE_SCOPE_IN("idle", "swap");
        block_until(start + ((now() - start) / period + 1) * period);
      },
      70);
}

// Two frames are in flight. A frame waits for the GPU work of two frames ago, and only then reports its spans.
void gpu_two_frames_late() {
  struct Timestamps {
    Nanos begin, reflections, post, end;
  };
  std::deque<Timestamps> in_flight;
  play_frames([&](int n, bool) {
    if (in_flight.size() == 2) {
      const Timestamps oldest = in_flight.front();
      in_flight.pop_front();
      {
        TRACE_SCOPE("acquire image");
        block_until(oldest.end);
      }
      TRACE_SPAN_AT("gpu", "geometry", oldest.begin, oldest.reflections);
      TRACE_SPAN_AT("gpu", "reflections", oldest.reflections, oldest.post);
      TRACE_SPAN_AT("gpu", "post-process", oldest.post, oldest.end);
    }
    COMPUTE(0.5, "submit");
    const Nanos begin = std::max<long>(tacho::now(), in_flight.empty() ? 0 : in_flight.back().end);
    const Nanos reflections = begin + to_ns(2), post = reflections + to_ns(n + 2 == kPlanted ? 100 : 1);
    in_flight.push_back({begin, reflections, post, post + to_ns(2)});
  });
}

}  // namespace

std::vector<Scene> pacing_scenes() {
  return {{"growing", "main", "gc", "running", "", growing},
          {"vsync", "main", "ui", "running", "", vsync},
          {"loading", "main --where state=play", "ai", "running", "boss navmesh", loading},
          {"gpu_pass", "main", "shadows", "gpu", "", gpu_pass},
          {"stepped_level", "main", "spawn wave", "running", "", stepped_level},
          {"vsync_missed_by_worker", "main", "simulate cloth", "running", "", vsync_missed_by_worker},
          {"gpu_two_frames_late", "main", "reflections", "gpu", "", gpu_two_frames_late}};
}

}  // namespace scene
