// Records a trace of one shape, for timing the commands. Usage: shapes SHAPE EVENTS. Without arguments, it lists the
// shapes. The number of events is approximate.
#include <unistd.h>

#include <tacho/queue.h>
#include <array>
#include <barrier>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <random>
#include <string>
#include <tacho/lock.hpp>
#include <tacho/tacho.hpp>
#include <thread>
#include <vector>

namespace {

std::uint64_t random_below(std::uint64_t limit) {
  static std::minstd_rand random;
  return random() % limit;
}

template <class Body>
void in_threads(long count, Body body) {
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) thread = std::jthread(body);
}

// Starts `count` things in turn, and finishes each when `overlap` later ones have started.
template <class Start, class Finish>
void overlapping(long count, long overlap, Start start, Finish finish) {
  for (long i = 0; i < count + overlap; ++i) {
    if (i < count) start(i + 1);
    if (i >= overlap) finish(i + 1 - overlap);
  }
}

void empty_scopes(long count) {
  for (long i = 0; i < count; ++i) {
    TRACE_SCOPE("work");
  }
}

void plain(long events) {
  for (long i = 0; i < events / 8; ++i) {
    if (i % 100 == 0) TRACE_FRAME("main");
    TRACE_SCOPE("work");
    { TRACE_SCOPE("first"); }
    TRACE_SCOPE("second");
    TRACE_SCOPE("inner");
  }
}

void strings(long events) {
  for (long i = 0; i < events / 2; ++i) {
    const std::string path = "/api/v1/users/" + std::to_string(random_below(100'000)) + "/profile";
    TRACE_SCOPE("work", "path", path, "n", i);
  }
}

void async_spans(long events, long open) {
  const auto finish = [](long id) {
    { TRACE_ASYNC_SCOPE("work", id); }
    TRACE_ASYNC_END("work", id);
  };
  overlapping(
      events / 4, open, [](long id) { TRACE_ASYNC_BEGIN("work", id, "k", id); }, finish);
}

void flows(long events) {
  const auto start = [](long id) {
    TRACE_SCOPE("work");
    TRACE_FLOW_BEGIN("job", id);
  };
  overlapping(events / 6, 100, start, [](long id) {
    TRACE_SCOPE("run");
    TRACE_FLOW_END("job", id);
  });
}

void contended_lock(long events) {
  tacho::TracedLock<std::mutex> lock("shared");
  in_threads(4, [&] {
    for (long i = 0; i < events / 16; ++i) {
      TRACE_SCOPE("work");
      const std::lock_guard held(lock);
    }
  });
}

void many_locks(long events) {
  for (long id = 1; id <= events / 4; ++id) {
    TRACE_SCOPE("work");
    TRACE_LOCK_ACQUIRED("row", id);
    TRACE_LOCK_RELEASED("row", id);
  }
}

void allocations(long events) {
  const auto start = [](long id) {
    TRACE_SCOPE("work");
    TRACE_ALLOC("heap", id * 64, 16 + random_below(4096));
  };
  overlapping(events / 4, 10'000, start, [](long id) { TRACE_FREE("heap", id * 64); });
}

void fibers(long events) {
  const auto start = [](long id) {
    TRACE_FIBER_ENTER(id, "fiber");
    TRACE_BEGIN("work");
    TRACE_FIBER_LEAVE();
  };
  overlapping(events / 6, 1000, start, [](long id) {
    TRACE_FIBER_ENTER(id, "fiber");
    TRACE_END();
    TRACE_FIBER_LEAVE();
  });
}

void counters(long events) {
  for (long i = 0; i < events / 10; ++i) {
    TRACE_SCOPE("work");
    for (int pair = 0; pair < 4; ++pair) {
      TRACE_COUNTER("integer", random_below(1000));
      TRACE_COUNTER("real", static_cast<double>(random_below(100'000)) / 7);
    }
  }
}

// Frames of 50 passes in one outer span, whose times come back two frames later.
void gpu_frames(long events) {
  constexpr long kPasses = 50;
  tacho::Queue queue({"gpu", 0, 1, 64, false});
  std::deque<std::array<std::uint64_t, 3>> in_flight;  // a slot and its ticks
  for (long frame = 0; frame < events / (4 * kPasses); ++frame) {
    TRACE_FRAME("main");
    queue.keep_calibrated([](std::uint64_t& tick) { return (tick = static_cast<std::uint64_t>(tacho::now())) != 0; });
    const auto start = static_cast<std::uint64_t>(tacho::now());
    std::uint32_t slot = 0;
    TRACE_QUEUE_BEGIN(slot, queue, "scene");
    in_flight.push_back({slot, start, start + 100 * kPasses});
    for (std::uint64_t pass = 0; pass < kPasses; ++pass) {
      TRACE_SCOPE("draw");
      TRACE_QUEUE_BEGIN(slot, queue, "pass", "index", pass);
      in_flight.push_back({slot, start + 100 * pass, start + 100 * pass + 90});
    }
    for (; in_flight.size() > 2 * (kPasses + 1); in_flight.pop_front()) {
      const auto [finished, begin, end] = in_flight.front();
      queue.resolve(static_cast<std::uint32_t>(finished), begin, end);
      queue.release(static_cast<std::uint32_t>(finished));
    }
  }
}

void given_spans(long events) {
  for (long i = 0; i < events; ++i) {
    const auto now = tacho::now();
    TRACE_SPAN_AT("gpu", "work", now - 5000 - random_below(5000), now);
  }
}

void short_threads(long events) {
  for (long round = 0; round < events / 5000; ++round) in_threads(50, [] { empty_scopes(50); });
}

void live_threads(long events) {
  const long count = events / 2000;
  std::barrier all(count);
  in_threads(count, [&] {
    for (int round = 0; round < 10; ++round) {
      empty_scopes(100);
      all.arrive_and_wait();
    }
  });
}

void deep(long events) {
  for (int round = 0; round < 100; ++round) {
    for (long depth = 0; depth < events / 200; ++depth) TRACE_BEGIN("work");
    for (long depth = 0; depth < events / 200; ++depth) TRACE_END();
  }
}

void names(long events) {
  for (long i = 0; i < events / 4; ++i) {
    const std::string name = "asset/" + std::to_string(i) + ".png";
    TRACE_SCOPE("work");
    TRACE_SCOPE(tacho::dynamic(name));
  }
}

// Two threads pass a byte back and forth through pipes.
void switches(long events) {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  char first = 0;
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0 || write(there[1], &first, 1) != 1) std::abort();
  const auto relay = [events](int from, int to) {
    for (long i = 0; i < events / 12; ++i) {
      TRACE_SCOPE("work");
      if (char byte = 0; read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1) std::abort();
    }
  };
  const std::jthread other(relay, there[0], back[1]);
  relay(back[0], there[1]);
}

struct Shape {
  const char* name;
  void (*record)(long events);
};

constexpr auto kShapes = std::to_array<Shape>({
    {"plain", plain},
    {"strings", strings},
    {"async", [](long events) { async_spans(events, 1000); }},
    {"many-open-spans", [](long events) { async_spans(events, events / 16); }},
    {"flows", flows},
    {"contended-lock", contended_lock},
    {"many-locks", many_locks},
    {"allocations", allocations},
    {"fibers", fibers},
    {"counters", counters},
    {"given-spans", given_spans},
    {"gpu", gpu_frames},
    {"short-threads", short_threads},
    {"live-threads", live_threads},
    {"deep", deep},
    {"names", names},
    {"switches", switches},
});

}  // namespace

int main(int argc, char** argv) {
  for (const Shape& shape : kShapes) {
    if (argc < 3) {
      std::puts(shape.name);
    } else if (std::string_view(argv[1]) == shape.name) {
      shape.record(std::stol(argv[2]));
      return 0;
    }
  }
  return argc < 3 ? 0 : 2;
}
