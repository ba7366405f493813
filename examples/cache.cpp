// Three ways to be slow in the memory system, each beside a fixed version. It records itself with hardware counters,
// and prints the commands that find them.
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <tacho/tacho.hpp>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t kSide = 4096;  // the grid is 64 MiB, which few caches hold
constexpr std::size_t kCacheLine = 64;

// Each step is to another cache line, and another page.
std::uint64_t sum_by_column(const std::vector<std::uint32_t>& grid) {
  TRACE_SCOPE("by column");
  const volatile std::uint32_t* cells = grid.data();  // or the compiler may mend it
  std::uint64_t sum = 0;
  for (std::size_t column = 0; column < kSide; ++column) {
    for (std::size_t row = 0; row < kSide; ++row) sum += cells[row * kSide + column];
  }
  return sum;
}

std::uint64_t sum_by_row(const std::vector<std::uint32_t>& grid) {
  TRACE_SCOPE("by row");
  const volatile std::uint32_t* cells = grid.data();
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < kSide; ++row) {
    for (std::size_t column = 0; column < kSide; ++column) sum += cells[row * kSide + column];
  }
  return sum;
}

// Two threads, each with a tally of its own. If those are on one cache line, the cores take it from each other.
template <std::size_t kAlignment>
void tally_on_two_threads(const char* name) {
  struct alignas(kAlignment) Tally {
    std::atomic<std::uint64_t> count = 0;
  };
  alignas(2 * kCacheLine) std::array<Tally, 2> tallies;
  const auto work = [name](Tally& tally) {
    TRACE_SCOPE(tacho::dynamic(name));
    for (int step = 0; step < 5'000'000; ++step) tally.count.fetch_add(1, std::memory_order_relaxed);
  };
  std::thread other(work, std::ref(tallies[0]));
  work(tallies[1]);
  other.join();
}

#if defined(__x86_64__)
// An atomic operation on a word that lies across two cache lines stalls every core of the machine, so there are few.
// Linux may also make the thread sleep for each.
void add_atomically(const char* name, std::size_t offset) {
  alignas(kCacheLine) static std::array<char, 2 * kCacheLine> packed_struct;
  TRACE_SCOPE(tacho::dynamic(name));
  for (int step = 0; step < 16; ++step) asm volatile("lock incq (%0)" : : "r"(&packed_struct[offset]) : "memory", "cc");
}
#else
// Other CPUs forbid it, and MSVC has no inline assembly.
void add_atomically(const char* /*name*/, std::size_t /*offset*/) {}
#endif

bool has_pmu() {
  std::error_code error;
  for (const auto& pmu : std::filesystem::directory_iterator("/sys/bus/event_source/devices", error)) {
    if (pmu.path().filename() == "cpu" || exists(pmu.path() / "cpus")) return true;
  }
  return false;
}

}  // namespace

int main() {
  const char* path = std::getenv("TACHO_TRACE");
  tacho::Options options;
  options.path = path != nullptr ? path : "cache.tacho";
  if (std::getenv("TACHO_COLLECT") == nullptr) {
    options.collect =
        "count:cycles,count:instructions,count:cache-misses,count:l1-misses,count:split-lock,count:cpu-time,"
        "sample:cache-misses";
  }
  if (!tacho::start(options)) return 1;

  const std::vector<std::uint32_t> grid(kSide * kSide, 1);
  const bool agree = sum_by_column(grid) == sum_by_row(grid);
  tally_on_two_threads<sizeof(std::uint64_t)>("false sharing");
  tally_on_two_threads<2 * kCacheLine>("padded");
  add_atomically("split lock", kCacheLine - 4);
  add_atomically("aligned lock", 0);
  tacho::stop();

  if (!has_pmu()) {
    std::printf(
        "This machine has no PMU, or its hypervisor hides it, so cache misses and split locks cannot be counted.\n"
        "The report can show that each faulty scope is slower than its twin, but not why:\n"
        "  tacho report %s\n",
        options.path);
  } else {
    for (const char* key : {"cache-misses", "l1-misses", "split-lock"}) {
      std::printf("tacho report %s --sort %s\n", options.path, key);
    }
  }
  return agree ? 0 : 1;
}
