// A game that its cgroup's quota stops in one frame, and that meets a busy CPU in the next. It joins the cgroup itself,
// so that its rivals stay outside.
//
//   tacho_quota_workload CGROUP LIMITED_CGROUP [namespace | late]
//
// With `namespace` it sees only its own cgroup. With `late` it sets the quota after the recording has begun.
#include <fcntl.h>
#include <sys/mount.h>

#include <cstring>
#include <string>

#include "tests/hitches/rivals.hpp"

namespace {

using scene::check;

constexpr int kThrottledFrame = 30;

void write_file(const std::string& path, std::string_view text) {
  const int file = open(path.c_str(), O_WRONLY);
  check(write(file, text.data(), text.size()) > 0);
  close(file);
}

long long throttled_nanoseconds(int cpu_stat) {
  std::array<char, 512> text{};
  check(pread(cpu_stat, text.data(), text.size() - 1, 0) > 0);
  if (const char* line = std::strstr(text.data(), "throttled_usec")) return 1000 * std::atoll(std::strchr(line, ' '));
  const char* line = std::strstr(text.data(), "throttled_time");
  return line == nullptr ? 0 : std::atoll(std::strchr(line, ' '));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const std::string cgroup = argv[1];
  const std::string limited = argv[2];
  const std::string_view mode = argc > 3 ? argv[3] : "";

  const scene::Rivals rivals;
  const int cpu_stat = open((limited + "/cpu.stat").c_str(), O_RDONLY);
  write_file(cgroup + "/cgroup.procs", "0");
  if (mode == "namespace") {
    check(unshare(CLONE_NEWCGROUP | CLONE_NEWNS) == 0 && umount2("/sys/fs/cgroup", MNT_DETACH) == 0 &&
          mount("cgroup", "/sys/fs/cgroup", "cgroup2", MS_RDONLY, nullptr) == 0);
  }

  scene::play_frames(
      [&](int n, bool /*planted*/) {
        if (n == 1 && mode == "late") write_file(limited + "/cpu.max", "100000 300000");
        if (n == kThrottledFrame) {
          TRACE_SCOPE("simulate");
          const long long enough = throttled_nanoseconds(cpu_stat) + scene::to_ns(100);
          while (throttled_nanoseconds(cpu_stat) < enough) scene::work(1);
        } else if (n == kThrottledFrame + 1) {
          TRACE_SCOPE("render");
          rivals.compete(120);
        } else {
          TRACE_SCOPE("idle");
          scene::work(1);
          usleep(15'000);
        }
      },
      50);
}
