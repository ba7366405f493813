// A game loop at 60 frames a second, with a job system, a render thread, an audio thread and three hitches:
//
//   an explosion gives "physics" more work                    its time is running
//   "wait for jobs" waits for a job that reads a slow disk    blocked
//   shader compilers take the CPUs from "animate"             preempted
//
//   TACHO_TRACE=game.tacho ./game && tacho explain game.tacho
#include <tacho/tacho.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "examples/job_system.hpp"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kFrames = 180;
constexpr auto kFrameTime = 16'667us;
constexpr float kStep = 1.0F / 60;

// Stands in for the arithmetic of a real engine.
void compute(int steps) {
  volatile float phase = 0;
  for (int i = 0; i < steps; ++i) phase = std::sin(phase + 1);
}

struct Body {
  float x, y, dx, dy;
  int frames_left;
};

class World {
 public:
  void spawn(int count, int lifetime) {
    TRACE_SCOPE("spawn", "count", count);
    std::uniform_real_distribution<float> place(0, 100);
    for (int i = 0; i < count; ++i) bodies_.push_back({place(random_), place(random_), 1, 0, lifetime});
  }

  void step() {
    TRACE_SCOPE("physics", "bodies", bodies_.size());
    int contacts = 0;
    for (auto a = bodies_.begin(); a != bodies_.end(); ++a) {
      for (auto b = bodies_.begin(); b != a; ++b) contacts += collide(*a, *b) ? 1 : 0;
    }
    for (Body& body : bodies_) {
      body.x += body.dx * kStep;
      body.y += body.dy * kStep;
      --body.frames_left;
    }
    std::erase_if(bodies_, [](const Body& body) { return body.frames_left <= 0; });
    TRACE_ARGS("contacts", contacts);
    TRACE_COUNTER("bodies", bodies_.size());
  }

  [[nodiscard]] const std::vector<Body>& bodies() const { return bodies_; }

 private:
  static bool collide(Body& a, Body& b) {
    if ((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) > 1) return false;
    std::swap(a.dx, b.dx);
    std::swap(a.dy, b.dy);
    return true;
  }

  std::minstd_rand random_;
  std::vector<Body> bodies_;
};

// Draws one frame while the main thread simulates the next.
class Renderer {
 public:
  ~Renderer() { submit({}); }

  // An empty scene ends the thread.
  void submit(const std::vector<Body>& scene) {
    TRACE_SCOPE_IN("render", "submit");
    await_turn(Turn::main);
    scene_ = scene;
    give_turn(Turn::render);
  }

 private:
  // Whose turn it is to use the scene. Semaphores would be shorter, but those of MinGW's GCC 12 lose wake-ups.
  enum class Turn { main, render };

  void await_turn(Turn own) {
    std::unique_lock held(mutex_);
    turn_changed_.wait(held, [&] { return turn_ == own; });
  }

  void give_turn(Turn other) {
    const std::lock_guard guard(mutex_);
    turn_ = other;
    turn_changed_.notify_all();
  }

  void run() {
    tacho::set_thread_name("render");
    for (await_turn(Turn::render); !scene_.empty(); await_turn(Turn::render)) {
      draw();
      give_turn(Turn::main);
    }
  }

  void draw() {
    TRACE_SCOPE_IN("render", "draw", "bodies", scene_.size());
    std::sort(scene_.begin(), scene_.end(), [](const Body& a, const Body& b) { return a.y < b.y; });
    for (const char* pass : {"shadow pass", "colour pass"}) {
      TRACE_SCOPE_IN("render", tacho::dynamic(pass));
      compute(20'000);
    }
  }

  std::vector<Body> scene_;
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  Turn turn_ = Turn::main;
  std::jthread thread_{[this] { run(); }};
};

void play_audio(const std::stop_token& stop) {
  tacho::set_thread_name("audio");
  for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) {
    TRACE_SCOPE("mix audio");
    compute(4'000);
  }
}

void read_level(const std::string& path) {
  TRACE_SCOPE("read level", "path", path);
  std::this_thread::sleep_for(60ms);  // a slow disk
}

// The mistake: the frame waits for all of them, even for one that may need the disk.
std::vector<std::future<void>> start_jobs(JobSystem& jobs, bool enters_new_area) {
  TRACE_SCOPE("start jobs");
  std::vector<std::future<void>> started;
  for (const char* name : {"find paths", "update particles"})
    started.push_back(jobs.submit(name, [] { compute(30'000); }));
  if (enters_new_area) started.push_back(jobs.submit("stream area", [] { read_level("levels/harbour.pak"); }));
  return started;
}

void wait_for(const std::vector<std::future<void>>& jobs) {
  TRACE_SCOPE("wait for jobs");
  for (const std::future<void>& job : jobs) job.wait();
}

// The mistake: far more threads than CPUs, at the game's own priority.
std::vector<std::jthread> start_shader_compilers() {
  TRACE_INSTANT("new materials");
  const auto until = Clock::now() + 120ms;
  std::vector<std::jthread> compilers(std::min(6 * std::max(std::thread::hardware_concurrency(), 1U), 256U));
  for (std::jthread& compiler : compilers) {
    compiler = std::jthread([until] {
      tacho::set_thread_name("shaders");
      TRACE_SCOPE("compile shaders");
      while (Clock::now() < until) compute(1'000);
    });
  }
  return compilers;
}

void animate() {
  TRACE_SCOPE();
  compute(200'000);
}

}  // namespace

int main() {
  tacho::set_thread_name("main");
  tacho::set_metadata("level", "harbour");

  World world;
  world.spawn(800, kFrames + 1);
  Renderer renderer;
  JobSystem jobs(2);
  const std::jthread audio(play_audio);
  std::vector<std::jthread> compilers;

  TRACE_FRAME("main");
  for (int frame = 0; frame < kFrames; ++frame) {
    const auto deadline = Clock::now() + kFrameTime;
    {
      TRACE_SCOPE("update", "frame", frame);
      if (frame == 45) world.spawn(8'000, 1);
      const std::vector<std::future<void>> started = start_jobs(jobs, frame == 90);
      if (frame == 135) compilers = start_shader_compilers();
      world.step();
      animate();
      wait_for(started);
      renderer.submit(world.bodies());
    }
    {
      TRACE_SCOPE_IN("idle", "wait for next frame");
      std::this_thread::sleep_until(deadline);
    }
    TRACE_FRAME("main");
  }
  std::printf("Played %d frames.\n", kFrames);
}
