// A program that knows nothing of Tacho: workload CASE [ARG]... Its functions have C names, which the tests look for.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#define NAMED extern "C" [[gnu::noinline]]

#if defined(__x86_64__)
// The condition variable of glibc 2.2.5, which is one pointer.
extern "C" int old_cond_init(void* condition, const void* attributes);
extern "C" int old_cond_timedwait(void* condition, pthread_mutex_t* mutex, const timespec* until);
asm(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
asm(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
#endif

namespace {

constexpr int kWaitMicroseconds = 60'000;
char** arguments = nullptr;

void compute(int milliseconds) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  };
  for (const long until = now() + milliseconds; now() < until;) {
    for (int step = 0; step < 100'000; ++step) asm volatile("");
  }
}

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) std::abort();
  return ends;
}

void send_byte(int descriptor) {
  if (write(descriptor, "x", 1) != 1) std::abort();
}

void take_byte(int descriptor) {
  if (char byte = 0; read(descriptor, &byte, 1) != 1) std::abort();
}

// Runs `prepare`, and after a pause `finish`, on another thread. Meanwhile this one runs `wait`. Prints the other's
// tid.
template <class Prepare, class Finish, class Wait>
void hand_over(const char* name, Prepare prepare, Finish finish, Wait wait) {
  std::atomic<int> stage = 0;
  std::thread other([&] {
    prctl(PR_SET_NAME, name);
    std::printf("%s %d\n", name, gettid());
    prepare();
    for (stage = 1; stage != 2;) sched_yield();
    usleep(kWaitMicroseconds);
    finish();
  });
  while (stage != 1) sched_yield();
  stage = 2;
  wait(other);
  if (other.joinable()) other.join();
}

void nothing() {}

}  // namespace

NAMED void hot_function(int milliseconds) { compute(milliseconds); }

NAMED void short_sleep() { usleep(3000); }

NAMED void long_sleep() { usleep(400'000); }

NAMED void make_waits() {
  short_sleep();
  long_sleep();
  std::mutex mutex;
  hand_over(
      "mutex", [&] { mutex.lock(); }, [&] { mutex.unlock(); },
      [&](std::thread&) { const std::lock_guard held(mutex); });
  std::shared_mutex shared;
  hand_over(
      "rwlock", [&] { shared.lock_shared(); }, [&] { shared.unlock_shared(); },
      [&](std::thread&) { const std::lock_guard held(shared); });
  std::condition_variable condition;
  bool ready = false;
  const auto signal = [&] {
    const std::lock_guard held(mutex);
    ready = true;
    condition.notify_one();
  };
  hand_over("condition", nothing, signal, [&](std::thread&) {
    std::unique_lock held(mutex);
    condition.wait(held, [&] { return ready; });
  });
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  hand_over(
      "semaphore", nothing, [&] { sem_post(&semaphore); }, [&](std::thread&) { sem_wait(&semaphore); });
  if (mkfifo("fifo", 0600) != 0) std::abort();
  const int reader = open("fifo", O_RDWR);
  const int writer = open("fifo", O_WRONLY);
  hand_over(
      "pipe", nothing, [&] { send_byte(writer); }, [&](std::thread&) { take_byte(reader); });
  close(reader);
  hand_over("join", nothing, nothing, [](std::thread& other) { other.join(); });
}

NAMED void read_command() {
  std::array<char, 16> line{};
  FILE* output = popen("sleep 0.02; echo done", "r");
  if (std::fgets(line.data(), line.size(), output) == nullptr) std::abort();
  pclose(output);
}

NAMED void make_quick_calls() {
  const auto [output, input] = make_pipe();
  std::mutex mutex;
  for (int round = 0; round < 100'000; ++round) {
    const std::lock_guard held(mutex);
    send_byte(input);
    take_byte(output);
  }
}

NAMED void wait_for_reply(int silent) {
  pollfd reply{silent, POLLIN, 0};
  poll(&reply, 1, 30);
}

namespace {

// 30 turns, of which one computes for long and two wait for a reply that never comes.
template <class Wait>
void serve(Wait wait) {
  const int silent = make_pipe()[0];
  for (int turn = 0; turn < 30; ++turn) {
    wait(silent);
    if (turn == 10) hot_function(100);
    if (turn == 20 || turn == 21) wait_for_reply(silent);
  }
}

void serve_by_epoll() {
  const int instance = epoll_create1(0);
  serve([&](int) {
    epoll_event event{};
    epoll_wait(instance, &event, 1, 2);
  });
}

void serve_by_poll() {
  serve([](int silent) {
    pollfd event{silent, POLLIN, 0};
    poll(&event, 1, 2);
  });
}

void serve_by_select() {
  serve([](int silent) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(silent, &set);
    timeval timeout{0, 2000};
    select(silent + 1, &set, nullptr, nullptr, &timeout);
  });
}

// frames LIBRARY FUNCTION [LOOKUP]: 20 frames, through dlsym() or through the lookup function that dlsym() gives.
void draw_frames() {
  void* library = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
  void* found = dlsym(library, arguments[arguments[2] != nullptr ? 2 : 1]);
  if (arguments[2] != nullptr) found = reinterpret_cast<void* (*)(const char*)>(found)(arguments[1]);
  int sum = 0;
  for (int frame = 0; frame < 20; ++frame) {
    hot_function(frame == 12 ? 80 : 1);
    sum += reinterpret_cast<int (*)(long, long)>(found)(frame, 1000);
  }
  std::printf("%d\n", sum);
}

void show(const char* what, long result) {
  std::printf("%s: %ld, errno %d\n", what, result, errno);
  errno = EDOM;
}

void check_results() {
  usleep(20'000);
  errno = EDOM;
  show("long sleep", usleep(3000));
  char byte = 0;
  show("bad descriptor", read(-1, &byte, 1));
  const char* volatile bad_path = reinterpret_cast<const char*>(8);
  show("bad path", open(bad_path, O_RDONLY));
  const int created = open("created", O_CREAT | O_WRONLY, 0640);
  struct stat status {};
  fstat(created, &status);
  show("first descriptor", created);
  show("mode", status.st_mode & 0777);
  unlink("created");

  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  const int silent = make_pipe()[0];
  const int instance = epoll_create1(0);
  ualarm(5000, 5000);
  show("interrupted read", read(silent, &byte, 1));
  epoll_event event{};
  show("interrupted loop", epoll_wait(instance, &event, 1, -1));
  ualarm(0, 0);

  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&checked);
  show("relock", pthread_mutex_lock(&checked));
  const timespec past{};
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  show("timeout", pthread_cond_timedwait(&condition, &checked, &past));
#if defined(__x86_64__)
  std::array<void*, 8> old_condition{};
  old_cond_init(old_condition.data(), nullptr);
  show("old timeout", old_cond_timedwait(old_condition.data(), &checked, &past));
  show("old layout", old_condition[0] != nullptr && old_condition[1] == nullptr && old_condition[4] == nullptr);
#endif
}

void check_cancellation() {
  struct Cleanup {
    ~Cleanup() { std::puts("cleaned up"); }
  };
  static int instance = epoll_create1(0);
  const std::array<void (*)(), 4> waits = {
      [] { take_byte(make_pipe()[0]); },
      [] { sleep(100); },
      [] {
        epoll_event event{};
        epoll_wait(instance, &event, 1, -1);
      },
      [] {
        pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
        pthread_mutex_lock(&mutex);
        pthread_cond_wait(&condition, &mutex);
      },
  };
  for (const auto wait : waits) {
    pthread_t thread{};
    const auto run = [](void* function) -> void* {
      const Cleanup cleanup;
      reinterpret_cast<void (*)()>(function)();
      return nullptr;
    };
    pthread_create(&thread, nullptr, run, reinterpret_cast<void*>(wait));
    usleep(5000);
    pthread_cancel(thread);
    void* result = nullptr;
    pthread_join(thread, &result);
    std::printf("cancelled: %d\n", result == PTHREAD_CANCELED);
  }
}

void check_lookups() {
  std::printf("error at the start: %d\n", dlerror() != nullptr);
  std::printf("graphics: %d\n", dlsym(RTLD_DEFAULT, "glXSwapBuffers") != nullptr);
  std::printf("error: %d\n", dlerror() != nullptr);
  void* library = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
  std::printf("finds itself: %d\n", reinterpret_cast<int (*)()>(dlsym(library, "finds_own_symbol"))());
}

void behave() {
  check_results();
  check_cancellation();
  check_lookups();
  show("user namespace", unshare(CLONE_NEWUSER));
}

void fork_workers() {
  if (fork() == 0) {
    hot_function(100);
    short_sleep();
    _exit(0);
  }
  wait(nullptr);
}

void end_main_thread() {
  std::thread([] { short_sleep(); }).detach();
  pthread_exit(nullptr);
}

// plugin LIBRARY: calls a plugin that has trace points, once the recording is under way.
void load_plugin() {
  short_sleep();
  hot_function(20);
  reinterpret_cast<void (*)()>(dlsym(dlopen(arguments[0], RTLD_NOW), "traced_work"))();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"waits", [] { make_waits(), read_command(); }},
      {"quick", make_quick_calls},
      {"compute", [] { hot_function(200); }},
      {"epoll", serve_by_epoll},
      {"poll", serve_by_poll},
      {"select", serve_by_select},
      {"frames", draw_frames},
      {"behave", behave},
      {"fork", fork_workers},
      {"end_main", end_main_thread},
      {"plugin", load_plugin},
      {"nothing", nothing},
  };
  if (argc < 2 || !cases.contains(argv[1])) return 2;
  arguments = argv + 2;
  cases.at(argv[1])();
  return 0;
}
