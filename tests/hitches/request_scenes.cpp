// Hitches in work that is queued, that runs on fibers, or that crosses into another process.
#include <sys/socket.h>
#include <ucontext.h>

#include "tests/hitches/scene.hpp"
#include "tests/hitches/threads.hpp"

namespace scene {
namespace {

__extension__ using WideId = unsigned __int128;

// A cheap request waits in an event loop behind an expensive one.
void head_of_line() {
  for (int n = 0; n < 100; ++n) {
    TRACE_ASYNC_BEGIN("request", n, "n", n);
    if (n == kPlanted) {
      TRACE_SCOPE("command", "verb", "scan-all");
      work(100);
    }
    {
      TRACE_ASYNC_SCOPE("request", n);
      TRACE_SCOPE("command", "verb", "get");
      work(0.2);
    }
    TRACE_ASYNC_END("request", n);
  }
}

// Two processes, whose traces are merged, and one 128-bit id for each call.
void remote() {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const auto id = [](int n) { return static_cast<WideId>(0x4bf92f35) << 96 | static_cast<unsigned>(n + 1); };
  if (fork() == 0) {
    close(ends[0]);
    for (int n = 0; read(ends[1], &n, sizeof n) == sizeof n;) {
      {
        TRACE_ASYNC_SCOPE("call", id(n));
        TRACE_SCOPE("query");
        work(n == kPlanted ? 100 : 1);
      }
      if (write(ends[1], &n, sizeof n) < 0) break;
    }
    std::exit(0);
  }
  for (int n = 0; n < 100; ++n) {
    TRACE_ASYNC_BEGIN("call", id(n), "n", n);
    if (write(ends[0], &n, sizeof n) < 0 || read(ends[0], &n, sizeof n) < 0) break;
    TRACE_ASYNC_END("call", id(n));
  }
  close(ends[0]);
  wait(nullptr);
}

// One thread accepts requests and another serves them. A cheap request is queued behind an expensive admin command.
void queued_behind_admin() {
  Workers shard("shard");
  const auto execute = [](const char* verb, double ms) { COMPUTE(ms, "execute", "verb", verb); };
  play_requests([&](int n, bool planted) {
    if (planted) shard.start([&] { execute("flush-all", 100); });
    TRACE_ASYNC_BEGIN("request", n, "n", n);
    auto reply = shard.start([&, n] {
      {
        TRACE_ASYNC_SCOPE("request", n);
        execute("get", 0.3);
      }
      TRACE_ASYNC_END("request", n);
    });
    TRACE_SCOPE_IN("idle", "wait for client");
    reply.get();
  });
}

// A fiber that runs on the thread that resumes it. Its body must return before the fiber is destroyed.
class Fiber {
 public:
  Fiber(const char* name, std::function<void(Fiber&)> body) : name_(name), body_(std::move(body)) {
    getcontext(&own_);
    own_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
    own_.uc_link = &caller_;
    makecontext(
        &own_, [] { resumed->body_(*resumed); }, 0);
  }

  void resume() {
    resumed = this;
    TRACE_FIBER_ENTER(this, tacho::dynamic(name_));
    swapcontext(&caller_, &own_);
    TRACE_FIBER_LEAVE();
  }

  void yield() { swapcontext(&own_, &caller_); }

 private:
  static inline Fiber* resumed = nullptr;  // makecontext cannot pass a pointer
  const char* name_;
  std::function<void(Fiber&)> body_;
  std::vector<char> stack_ = std::vector<char>(256 * 1024);
  ucontext_t own_{}, caller_{};
};

// One fiber computes for too long. The other has a scope that is open all through the hitch, but it is parked.
void fibers() {
  Fiber patrol("patrol", [](Fiber& self) {
    for (int n = 0; n < kFrames; ++n) {
      TRACE_SCOPE("walk to waypoint");
      work(0.3);
      self.yield();
    }
  });
  Fiber dialogue("dialogue", [](Fiber& self) {
    for (int n = 0; n < kFrames; ++n) {
      COMPUTE(n == kPlanted ? 90 : 0.5, "shape text", "font", n == kPlanted ? "kanji" : "latin");
      self.yield();
    }
  });
  const auto run_fibers = [&] {
    TRACE_SCOPE("run fibers");
    patrol.resume();
    dialogue.resume();
  };
  play_frames([&](int, bool) { run_fibers(); });
  run_fibers();  // lets both bodies return
}

WideId commit_id(Nanos n) { return static_cast<WideId>(0x7c19e0a5d3b2f846) << 64 | (n + 1); }

void serve_commits(int socket) {
  Workers journal("journal");
  play_requests([&](int, bool planted) {
    const Nanos n = receive_number(socket);
    {
      TRACE_ASYNC_SCOPE("commit", commit_id(n));
      COMPUTE(0.3, "validate");
      TRACE_SCOPE("wait for journal");
      journal.start([planted] { BLOCK(planted ? 120 : 0.5, "sync journal"); }).get();
    }
    send_number(socket, n);
  });
}

// A call crosses into another process by its 128-bit id. There the handler waits for its journal thread.
void remote_then_wait() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const bool is_server = fork() == 0;
  close(ends[is_server ? 0 : 1]);
  if (is_server) {
    send_number(ends[1], 0);
    serve_commits(ends[1]);
    std::exit(0);
  }
  receive_number(ends[0]);  // the server has started
  play_requests([&](int n, bool) {
    TRACE_ASYNC_BEGIN("commit", commit_id(n), "n", n);
    {
      TRACE_ASYNC_SCOPE("commit", commit_id(n));
      TRACE_SCOPE("call storage");
      send_number(ends[0], n);
      receive_number(ends[0]);
    }
    TRACE_ASYNC_END("commit", commit_id(n));
  });
  wait(nullptr);
}

}  // namespace

std::vector<Scene> request_scenes() {
  return {{"head_of_line", "request", "command", "running", "scan-all", head_of_line},
          {"remote", "call", "query", "running", "", remote},
          {"queued_behind_admin", "request", "execute", "running", "flush-all", queued_behind_admin},
          {"fibers", "main", "shape text", "running", "kanji", fibers},
          {"remote_then_wait", "commit", "sync journal", "blocked", "", remote_then_wait}};
}

}  // namespace scene
