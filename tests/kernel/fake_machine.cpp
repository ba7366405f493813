// A program that sees a machine with other CPUs and other files: fake_machine SCENE.
//
// The library makes its system calls through syscall(), which this program replaces. FAKE_CPUS is the number of CPUs.
// Those past the first two accept perf events, and never run anything. A path that exists under FAKE_ROOT is taken from
// there, and FAKE_KERNEL is the kernel's release. The trace goes to FAKE_TRACE.
#include <tacho/tacho.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr long kRealCpus = 2;
std::atomic<long> cpu_count = 0;  // 0 leaves the CPUs as they are

long real_call(long number, const std::array<long, 6>& a) {
  static const auto real = reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"));
  return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

void spin_for(std::chrono::milliseconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) {
  }
}

void pin_to(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

void run_threads(int count, void (*body)()) {
  std::vector<std::thread> threads(static_cast<std::size_t>(count));
  for (std::thread& thread : threads) thread = std::thread(body);
  for (std::thread& thread : threads) thread.join();
}

void start_recording() {
  tacho::Options options;
  options.path = std::getenv("FAKE_TRACE");
  tacho::start(options);
}

void nap() {
  TRACE_SCOPE("nap");
  std::this_thread::sleep_for(5ms);
}

void older_threads() {
  const rlimit usual{1024, 4096};
  setrlimit(RLIMIT_NOFILE, &usual);
  static std::atomic<bool> started = false;
  std::thread starter([] {
    std::this_thread::sleep_for(100ms);
    start_recording();
    started = true;
  });
  run_threads(13, [] {
    while (!started) std::this_thread::sleep_for(1ms);
    nap();
  });
  starter.join();
  std::this_thread::sleep_for(250ms);
  rlimit after{};
  getrlimit(RLIMIT_NOFILE, &after);
  std::printf("%d\n", static_cast<int>(after.rlim_cur));
}

// Each thread starts another, so the recorder sees only the first one start.
void short_lived_threads() {
  start_recording();
  for (int round = 0; round < 20; ++round) {
    run_threads(1, [] {
      run_threads(1, nap);
      nap();
    });
  }
  run_threads(1, [] {
    std::this_thread::sleep_for(700ms);
    tacho::flush();
    TRACE_SCOPE("watched");
    for (int i = 0; i < 10; ++i) std::this_thread::sleep_for(1ms);
  });
}

// Prints the median time to start and join a thread, in nanoseconds.
void thread_creation() {
  start_recording();
  std::vector<long> times(2000);
  for (long& time : times) {
    const auto begin = std::chrono::steady_clock::now();
    std::thread([] { TRACE_SCOPE("scope"); }).join();
    time = (std::chrono::steady_clock::now() - begin).count();
  }
  std::nth_element(times.begin(), times.begin() + 1000, times.end());
  std::printf("%ld\n", times[1000]);
}

// The last of many threads, whose ring is small, makes more switches than that holds.
void busy_latecomer() {
  start_recording();
  static std::atomic<bool> done = false;
  std::thread crowd(run_threads, 70, [] {
    while (!done) std::this_thread::sleep_for(100ms);
  });
  std::this_thread::sleep_for(700ms);
  run_threads(1, [] {
    std::this_thread::sleep_for(700ms);
    TRACE_SCOPE("busy");
    // Each burst fills over a quarter of a ring of 8, 32, 128 and 512 KiB in turn.
    for (const int sleeps : {40, 150, 600, 2400}) {
      tacho::flush();
      for (int i = 0; i < sleeps; ++i) std::this_thread::sleep_for(1us);
    }
  });
  done = true;
  crowd.join();
}

void added_cpu() {
  pin_to(0);
  cpu_count = 1;
  start_recording();
  cpu_count = 2;
  pin_to(1);
  std::this_thread::sleep_for(1300ms);
  tacho::flush();
  TRACE_SCOPE("on the new CPU");
  spin_for(100ms);
  nap();
}

// FAKE_ROOT has the disks nvme0n1 and nvme0c0n1.
void disk_write() {
  start_recording();
  for (const char* disk : {"nvme0n1", "nvme0c0n1"})
    std::ofstream(std::string(std::getenv("FAKE_ROOT")) + "/sys/block/" + disk + "/stat") << "0 0 0 0 1 0 8 0\n";
  tacho::flush();
}

}  // namespace

// It reads six arguments, however many there are.
// NOLINTNEXTLINE(readability-identifier-naming,*-reserved-identifier,cert-dcl*): libc's name for it
extern "C" __attribute__((no_sanitize("address"))) long syscall(long __sysno, ...) noexcept {
  const long number = __sysno;
  std::array<long, 6> a{};
  va_list list;
  va_start(list, __sysno);
  for (long& argument : a) argument = va_arg(list, long);
  va_end(list);

  std::array<char, PATH_MAX> path;  // NOLINT(*-member-init)
  perf_event_attr idle{};
  const char* root = std::getenv("FAKE_ROOT");
  if ((number == SYS_openat || number == SYS_newfstatat) && root != nullptr) {
    std::snprintf(path.data(), path.size(), "%s%s", root, reinterpret_cast<const char*>(a[1]));
    if (access(path.data(), F_OK) == 0 && std::strlen(path.data()) > std::strlen(root) + 1)
      a[1] = reinterpret_cast<long>(path.data());
  } else if (number == SYS_perf_event_open && static_cast<int>(a[2]) >= kRealCpus) {
    idle = *reinterpret_cast<const perf_event_attr*>(a[0]);
    idle.disabled = 1;
    a[0] = reinterpret_cast<long>(&idle);
    a[2] = 0;
  } else if (number == SYS_sched_getaffinity && cpu_count != 0) {
    auto* cpus = reinterpret_cast<cpu_set_t*>(a[2]);
    CPU_ZERO(cpus);
    for (long cpu = 0; cpu < cpu_count; ++cpu) CPU_SET(cpu, cpus);
    return sizeof *cpus;
  }
  return real_call(number, a);
}

extern "C" int uname(utsname* name) noexcept {
  const auto result = static_cast<int>(real_call(SYS_uname, {reinterpret_cast<long>(name)}));
  if (const char* release = std::getenv("FAKE_KERNEL"))
    std::snprintf(name->release, sizeof name->release, "%s", release);
  return result;
}

int main(int /*count*/, char** arguments) {
  if (const char* cpus = std::getenv("FAKE_CPUS")) cpu_count = std::stol(cpus);
  const std::map<std::string, void (*)()> scenes = {{"older_threads", older_threads},
                                                    {"short_lived_threads", short_lived_threads},
                                                    {"thread_creation", thread_creation},
                                                    {"busy_latecomer", busy_latecomer},
                                                    {"added_cpu", added_cpu},
                                                    {"disk_write", disk_write}};
  scenes.at(arguments[1])();
}
