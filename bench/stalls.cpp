// What watching for stalls costs, and how many short stalls it catches.
//
//   tacho_bench_stalls [SECONDS]
//
// Each workload runs in a child process, once with STALLS and once without. The cost is the difference in the writer
// thread's CPU time and wake-ups, after a warm-up. Other settings come from the environment.
#include <tacho/tacho.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using std::this_thread::sleep_for;

constexpr int kThreads = 100;
constexpr auto kWarmUp = 2s;

void spin_for(std::chrono::microseconds time) {
  for (const auto until = steady_clock::now() + time; steady_clock::now() < until;) {
  }
}

void park() {
  TRACE_SCOPE("wait for work");
  sleep_for(1h);
}

void serve(std::chrono::duration<double> mean_wait) {
  std::mt19937 random(gettid());
  for (std::exponential_distribution<double> waits;;) {
    TRACE_SCOPE("wait for a request");
    sleep_for(mean_wait * waits(random));
  }
}

// Frames at 60 Hz. Every 500 ms it waits for 20 ms instead, in a scope of its own.
void play_frames() {
  for (int frame = 1;; ++frame) {
    for (int job = 0; job < 12; ++job) {
      TRACE_SCOPE("update");
      spin_for(100us);
      sleep_for(1200us);
    }
    if (frame % 30 != 0) continue;
    TRACE_SCOPE("hitch");
    sleep_for(20ms);
  }
}

struct Workload {
  const char* name;
  void (*worker)();
  bool has_frames;
};
constexpr std::array<Workload, 4> kWorkloads = {{
    {"idle", park, false},
    {"frames, 100 parked", park, true},
    {"frames, 100 wait ~10 ms", [] { serve(10ms); }, true},
    {"frames, 100 wait ~50 ms", [] { serve(50ms); }, true},
}};

struct WriterCost {
  double cpu_percent = 0;
  double wake_ups = 0;  // a second
};

// The writer's totals so far: its CPU time in nanoseconds, and how often it has slept.
std::array<double, 2> writer_totals() {
  std::array<double, 2> totals{};
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string word;
    if (!(std::ifstream(task.path() / "comm") >> word) || word != "tacho-writer") continue;
    std::ifstream(task.path() / "schedstat") >> totals[0];
    for (std::ifstream status(task.path() / "status"); status >> word;) {
      if (word == "voluntary_ctxt_switches:") status >> totals[1];
    }
  }
  return totals;
}

WriterCost measure_here(const Workload& workload, int seconds) {
  TRACE_INSTANT("start");
  for (int i = 0; i < kThreads; ++i) std::thread(workload.worker).detach();
  if (workload.has_frames) std::thread(play_frames).detach();
  sleep_for(kWarmUp);
  const std::array<double, 2> before = writer_totals();
  sleep_for(std::chrono::seconds(seconds));
  const std::array<double, 2> after = writer_totals();
  tacho::stop();
  return {(after[0] - before[0]) / 1e7 / seconds, (after[1] - before[1]) / seconds};
}

WriterCost measure(const Workload& workload, int seconds, const std::string& collect, const std::string& path) {
  std::array<int, 2> ends{};
  WriterCost cost;
  if (pipe(ends.data()) != 0) std::abort();
  if (fork() == 0) {
    setenv("TACHO_COLLECT", collect.c_str(), 1);
    setenv("TACHO_TRACE", path.c_str(), 1);
    tacho::start(tacho::Options());
    cost = measure_here(workload, seconds);
    _exit(write(ends[1], &cost, sizeof cost) == sizeof cost ? 0 : 1);
  }
  close(ends[1]);
  if (read(ends[0], &cost, sizeof cost) != sizeof cost) std::abort();
  close(ends[0]);
  wait(nullptr);
  return cost;
}

// How many hitches the trace has, and how many of them have a stall.
std::array<int, 2> count_hitches(const std::string& path) {
  std::array<int, 2> counts{};
  std::FILE* dump = popen(("'" TACHO_COMMAND "' dump '" + path + "' | grep hitch").c_str(), "r");
  for (std::array<char, 8192> line{}; std::fgets(line.data(), line.size(), dump) != nullptr;) {
    const std::string_view event = line.data();
    if (event.starts_with(R"({"type":"begin")")) ++counts[0];
    if (event.starts_with(R"({"type":"stall")")) ++counts[1];
  }
  pclose(dump);
  return counts;
}

}  // namespace

int main(int argc, char** argv) {
  const int seconds = argc > 1 ? std::max(std::atoi(argv[1]), 1) : 10;
  const char* given = std::getenv("TACHO_COLLECT");
  const std::string collect = given != nullptr ? given : "";
  const std::string path = std::filesystem::temp_directory_path() / ("stalls-" + std::to_string(getpid()) + ".tacho");
  std::printf("%-26s%21s%8s%21s%12s%15s\n", "", "writer's CPU, %", "", "wake-ups a second", "bytes", "20 ms stalls");
  std::printf("%-26s%13s%8s%8s%13s%8s%12s%15s\n", "Workload", "without", "with", "added", "without", "with", "added",
              "caught");
  for (const Workload& workload : kWorkloads) {
    const WriterCost without = measure(workload, seconds, collect + ",-STALLS", path);
    const auto size_without = static_cast<long>(std::filesystem::file_size(path));
    std::filesystem::remove(path);
    const WriterCost with = measure(workload, seconds, collect + ",STALLS", path);
    const auto [hitches, caught] = count_hitches(path);
    std::printf("%-26s%13.3f%8.3f%8.3f%13.1f%8.1f%12ld%9d of %d\n", workload.name, without.cpu_percent,
                with.cpu_percent, with.cpu_percent - without.cpu_percent, without.wake_ups, with.wake_ups,
                static_cast<long>(std::filesystem::file_size(path)) - size_without, caught, hitches);
    std::fflush(stdout);
    std::filesystem::remove(path);
  }
}
