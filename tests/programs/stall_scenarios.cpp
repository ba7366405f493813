// Threads that wait for long. Most wait for good, each in a scope that names how, so that a test can take its time.
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <functional>
#include <mutex>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

using namespace std::chrono_literals;
using scenario::say;

// A test looks for this name in stacks. The call is no tail call.
extern "C" [[gnu::noinline]] void fetch_level(int descriptor) {
  char byte = 0;
  if (read(descriptor, &byte, 1) != 1) say("interrupted");
}

namespace {

// Starts a thread that calls `wait` in a scope, and says so if that ever returns.
void wait_in(const std::string& scope, std::function<void()> wait) {
  std::thread([scope, wait = std::move(wait)] {
    TRACE_SCOPE(tacho::dynamic(scope));
    wait();
    say("interrupted");
  }).detach();
}

std::array<int, 2> new_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  return ends;
}

pthread_mutex_t* locked_mutex(const std::function<void(pthread_mutexattr_t*)>& configure) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  configure(&attributes);
  auto* mutex = new pthread_mutex_t;
  pthread_mutex_init(mutex, &attributes);
  pthread_mutex_lock(mutex);
  return mutex;
}

void wait_for_descriptors() {
  wait_in("pipe", [] { fetch_level(new_pipe()[0]); });
  mkfifo("level.pak", 0600);
  wait_in("fifo", [] { fetch_level(open("level.pak", O_RDWR)); });
  mkfifo("unopened", 0600);
  wait_in("open", [] { close(open("unopened", O_RDONLY)); });
  flock(open("locked", O_CREAT | O_RDWR, 0600), LOCK_EX);
  wait_in("flock", [] { flock(open("locked", O_RDWR), LOCK_EX); });
  wait_in("tcp", [] {
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    const sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 && listen(listener, 1) == 0)
      accept(listener, nullptr, nullptr);
  });
  wait_in("unix", [] {
    // The receiver never reads, so the sender blocks with its data and the receiver's address in its arguments.
    const sockaddr_un address = {AF_UNIX, "secret-peer"};
    const auto* peer = reinterpret_cast<const sockaddr*>(&address);
    const int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    if (bind(socket(AF_UNIX, SOCK_DGRAM, 0), peer, sizeof address) != 0) return;
    const std::array<char, 16> data = {"secret-data"};
    while (sendto(sender, data.data(), data.size(), 0, peer, sizeof address) > 0) {
    }
  });
  wait_in("poll", [] {
    pollfd only = {new_pipe()[0], POLLIN, 0};
    poll(&only, 1, -1);
  });
  wait_in("epoll", [] {
    epoll_event event{};
    epoll_wait(epoll_create1(0), &event, 1, -1);
  });
}

// The calling thread holds all the mutexes.
void wait_for_mutexes() {
  auto* plain = new std::mutex;
  plain->lock();
  wait_in("mutex", [plain] { plain->lock(); });
  const auto wait_for = [](const char* scope, pthread_mutex_t* mutex) {
    wait_in(scope, [mutex] { pthread_mutex_lock(mutex); });
  };
  wait_for("recursive", locked_mutex([](auto* any) { pthread_mutexattr_settype(any, PTHREAD_MUTEX_RECURSIVE); }));
  wait_for("robust", locked_mutex([](auto* any) { pthread_mutexattr_setrobust(any, PTHREAD_MUTEX_ROBUST); }));
  wait_for("shared", locked_mutex([](auto* any) { pthread_mutexattr_setpshared(any, PTHREAD_PROCESS_SHARED); }));
  wait_for("inheriting", locked_mutex([](auto* any) { pthread_mutexattr_setprotocol(any, PTHREAD_PRIO_INHERIT); }));
  wait_in("timed", [mutex = locked_mutex([](auto* /*defaults*/) {})] {
    const timespec deadline = {time(nullptr) + 3600, 0};
    pthread_mutex_timedlock(mutex, &deadline);
  });
}

void wait_for_other_futexes() {
  wait_in("condition", [] {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable().wait(lock, [] { return false; });
  });
  wait_in("semaphore", [] {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    sem_wait(&semaphore);
  });
  // The program's own futex, in memory that is a contended mutex in every byte.
  auto* copy = new pthread_mutex_t(*locked_mutex([](auto* /*defaults*/) {}));
  copy->__data.__lock = 2;
  wait_in("lookalike", [copy] { syscall(SYS_futex, copy, FUTEX_WAIT_PRIVATE, 2, nullptr); });
  // The C library's lock of a stream waits just as a mutex does.
  std::FILE* stream = std::fopen("/dev/null", "w");
  flockfile(stream);
  wait_in("stream", [stream] { flockfile(stream); });
  wait_in("join", [] { std::thread(scenario::hang).join(); });
}

}  // namespace

SCENARIO(stalls_of_every_kind) {
  // It ends when this process does.
  const std::array<int, 2> lifeline = new_pipe();
  const pid_t child = fork();
  if (child == 0) {
    close(lifeline[1]);
    char byte = 0;
    _exit(static_cast<int>(read(lifeline[0], &byte, 1)));
  }
  wait_in("child", [child] { waitpid(child, nullptr, 0); });
  wait_in("sleep", [] { sleep(3600); });
  wait_for_descriptors();
  wait_for_mutexes();
  wait_for_other_futexes();
  say("child " + std::to_string(child));
  scenario::hang();
}

// Three threads take two of three mutexes each. One of them never records, and a fourth is stuck behind the circle.
SCENARIO(stalls_in_a_deadlock) {
  static std::array<std::mutex, 3> mutexes;
  static std::atomic<int> holders = 0;
  const auto take = [](std::size_t first) {
    mutexes[first].lock();
    for (++holders; holders < 3;) std::this_thread::sleep_for(1ms);
    mutexes[(first + 1) % 3].lock();
  };
  wait_in("physics", [take] { take(0); });
  wait_in("audio", [take] { take(1); });
  std::thread([take] {
    pthread_setname_np(pthread_self(), "driver");
    take(2);
  }).detach();
  while (holders < 3) std::this_thread::sleep_for(1ms);
  TRACE_SCOPE("frame");
  mutexes[0].lock();
  return 1;
}

// The mutex's holder ends without unlocking it, once the test has written a line.
SCENARIO(stall_behind_an_ending_holder) {
  static std::mutex mutex;
  static std::atomic<bool> held = false;
  std::thread([] {
    mutex.lock();
    held = true;
    scenario::await_line();
  }).detach();
  while (!held) std::this_thread::sleep_for(1ms);
  TRACE_SCOPE("waiter");
  mutex.lock();
  return 1;
}

// It waits on its standard input, then on a sleep, with no event in between.
SCENARIO(stalls_without_an_event_between) {
  TRACE_SCOPE("load");
  scenario::await_line();
  sleep(3600);
  return 1;
}

// Nobody ever supplies the page.
SCENARIO(stall_in_a_page_fault) {
  const auto faults = static_cast<int>(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY));
  const auto size = static_cast<std::size_t>(getpagesize());
  void* page = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uffdio_api api = {UFFD_API, 0, 0};
  uffdio_register range = {{reinterpret_cast<std::uintptr_t>(page), size}, UFFDIO_REGISTER_MODE_MISSING, 0};
  const bool registered = ioctl(faults, UFFDIO_API, &api) == 0 && ioctl(faults, UFFDIO_REGISTER, &range) == 0;
  say(registered ? "faulting\nready" : "ready");
  TRACE_SCOPE("touch");
  return registered ? *static_cast<volatile char*>(page) : 0;
}

// One thread is stuck. After a line from the test, another records far more than a small ring or file holds.
SCENARIO(stall_beside_a_flood) {
  wait_in("stuck", [] { fetch_level(new_pipe()[0]); });
  scenario::await_line();
  std::uint64_t noise = 1;
  for (int burst = 0; burst < 100; ++burst) {
    for (int i = 0; i < 2000; ++i) TRACE_INSTANT("noise", "value", noise = noise * 6364136223846793005 + 1);
    std::this_thread::sleep_for(2ms);
  }
  say("flooded");
  scenario::hang();
}

// Arguments: "before" or "after" the recording starts.
SCENARIO(stall_when_not_dumpable) {
  if (arguments.at(0) == "after") TRACE_INSTANT("start");
  // Root may read the files of /proc whoever they belong to.
  if (geteuid() == 0 && seteuid(65534) != 0) return 1;
  prctl(PR_SET_DUMPABLE, 0);
  TRACE_SCOPE("hidden");
  say("ready");
  scenario::await_line();
  prctl(PR_SET_DUMPABLE, 1);
  scenario::hang();
}

// Each stall follows a time in which the process did nothing, and is shorter than the writer's sleep in such a time.
SCENARIO(stalls_after_idle_times) {
  TRACE_INSTANT("start");
  for (int round = 0; round < 4; ++round) {
    std::this_thread::sleep_for(230ms);
    TRACE_SCOPE("hitch");
    std::this_thread::sleep_for(50ms);
  }
  return 0;
}

// Neither scope is in one wait for long.
SCENARIO(long_scopes_without_a_stall) {
  {
    TRACE_SCOPE("compute");
    scenario::burn(100ms);
  }
  TRACE_SCOPE("yield");
  for (const auto until = std::chrono::steady_clock::now() + 200ms; std::chrono::steady_clock::now() < until;)
    std::this_thread::sleep_for(100us);
  return 0;
}

// A worker that sleeps outside any scope between its jobs.
SCENARIO(routine_waits) {
  for (int job = 0; job < 30; ++job) {
    TRACE_INSTANT("job");
    std::this_thread::sleep_for(30ms);
  }
  return 0;
}

// Threads wake and end around the moment of their inspection. Their stacks and mutexes are unmapped at once. Each
// waiter's scope has the tid of the only thread that ever holds its mutex.
SCENARIO(stalls_that_end_during_the_look) {
  const auto size = static_cast<std::size_t>(getpagesize());
  const auto contend = [size](int lane) {
    for (int round = 0; round < 25; ++round) {
      void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      auto* mutex = new (page) std::mutex;
      mutex->lock();
      std::thread waiter([mutex, holder = gettid()] {
        TRACE_SCOPE(tacho::dynamic(std::to_string(holder)));
        const std::lock_guard held(*mutex);
      });
      std::this_thread::sleep_for(17ms + 100us * (lane + round));
      mutex->unlock();
      waiter.join();
      munmap(page, size);
    }
  };
  TRACE_INSTANT("start");
  std::array<std::thread, 6> lanes;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] = std::thread(contend, 4 * lane);
  for (std::thread& lane : lanes) lane.join();
  return 0;
}

// Frames of which one has a hitch. Argument: "pipe" or "mutex".
SCENARIO(frames_with_a_stall) {
  const std::array<int, 2> ends = new_pipe();
  std::mutex world;
  std::thread other;
  for (int frame = 0; frame < 20; ++frame) {
    TRACE_FRAME("main");
    const bool hitches = frame == 12;
    std::atomic<bool> held = false;
    if (hitches) {
      other = std::thread([&] {
        TRACE_SCOPE("autosave");
        const std::lock_guard hold(world);
        held = true;
        std::this_thread::sleep_for(300ms);
        if (write(ends[1], "x", 1) != 1) std::abort();
      });
    }
    while (hitches && !held) std::this_thread::sleep_for(100us);
    TRACE_SCOPE("update");
    if (hitches && arguments.at(0) == "pipe") fetch_level(ends[0]);
    const std::lock_guard hold(world);
    scenario::burn(200us);
  }
  TRACE_FRAME("main");
  other.join();
  return 0;
}
