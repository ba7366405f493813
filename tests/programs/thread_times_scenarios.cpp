// Scopes whose time on and off the CPU is known from the kernel's own totals.
#include <tacho/tacho.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "tests/programs/scenario.hpp"

using namespace std::chrono_literals;

namespace {

// A child that keeps this process's CPU busy.
class Rival {
 public:
  Rival() {
    scenario::share_one_cpu();
    child_ = fork();
    if (child_ != 0) return;
    alarm(60);
    for (volatile bool spins = true; spins;) {
    }
  }
  Rival(const Rival&) = delete;
  Rival& operator=(const Rival&) = delete;
  ~Rival() {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

 private:
  pid_t child_ = 0;
};

long waited_for_cpu() {
  static const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  std::array<char, 80> text{};
  long running = 0;
  long waited = 0;
  if (pread(file, text.data(), text.size() - 1, 0) > 0) std::sscanf(text.data(), "%ld %ld", &running, &waited);
  return waited;
}

void spin(std::chrono::nanoseconds time) {
  for (const std::int64_t until = tacho::now() + time.count(); tacho::now() < until;) {
  }
}

template <class Work>
void measured_scope(const char* name, long& waited, const Work& work) {
  const long before = waited_for_cpu();
  {
    TRACE_SCOPE(tacho::dynamic(name));
    work();
  }
  waited += waited_for_cpu() - before;
}

}  // namespace

// Prints the kernel's figure of how long "compute" and "nap" waited for the CPU.
SCENARIO(crowded_scopes) {
  const Rival rival;
  std::array<long, 2> waited{};
  TRACE_INSTANT("first");
  for (int i = 0; i < 100; ++i) {
    TRACE_FRAME("main");
    measured_scope("compute", waited[0], [] { spin(2ms); });
    measured_scope("nap", waited[1], [] { std::this_thread::sleep_for(2ms); });
  }
  TRACE_FRAME("main");
  scenario::say(std::to_string(waited[0]) + " " + std::to_string(waited[1]));
  return 0;
}

// Sleeps so often that most readings are rough.
SCENARIO(short_naps) {
  for (int i = 0; i < 1500; ++i) {
    {
      TRACE_SCOPE("compute");
      spin(100us);
    }
    TRACE_SCOPE("nap");
    usleep(100);
  }
  return 0;
}

SCENARIO(touches_pages) {
  constexpr std::size_t kPages = 5000;
  const auto page = static_cast<std::size_t>(getpagesize());
  void* const memory = mmap(nullptr, kPages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, kPages * page, MADV_NOHUGEPAGE);
  for (int frame = 0; frame < 20; ++frame) {
    TRACE_FRAME("main");
    {
      TRACE_SCOPE("calm");
      spin(200us);
    }
    TRACE_SCOPE("spawn");
    for (std::size_t i = 0; frame == 10 && i < kPages; ++i) static_cast<volatile char*>(memory)[i * page] = 1;
    if (frame == 10) scenario::burn(50ms);
  }
  TRACE_FRAME("main");
  return 0;
}

// Sleeps often enough to keep a descriptor, and then takes all numbers for a file of its own. It fails if Tacho closes
// one of those, or has left one open in a forked child or after the stop.
SCENARIO(takes_meters_descriptor) {
  const auto nap = [] {
    for (int i = 0; i < 20; ++i) {
      TRACE_SCOPE("nap");
      usleep(1000);
    }
  };
  const auto has_schedstat_open = [] {
    bool found = false;
    for (std::error_code gone; const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
      found |= std::filesystem::read_symlink(entry.path(), gone).filename() == "schedstat";
    return found;
  };
  nap();
  if (!has_schedstat_open()) return 1;
  if (fork() == 0) _exit(has_schedstat_open() ? 1 : 0);
  if (int status = 1; wait(&status) < 0 || status != 0) return 2;

  const int own = open("own", O_RDWR | O_CREAT, 0600);
  if (write(own, "1 2 3\n", 6) != 6) return 3;
  for (int number = own + 1; number < 900; ++number) dup2(own, number);
  nap();
  tacho::stop();
  for (int number = own; number < 900; ++number) {
    if (fcntl(number, F_GETFD) < 0) return 4;
  }
  return has_schedstat_open() ? 5 : 0;
}

// Naps, and is killed in a scope.
SCENARIO(naps_and_dies) {
  {
    TRACE_SCOPE("nap");
    usleep(20'000);
  }
  TRACE_SCOPE("doomed");
  return std::raise(SIGKILL);
}
