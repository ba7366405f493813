// Waits and frames that belong to a fiber or a series, and not to one thread; and frames on a crowded CPU.
#include <array>

#include "tests/support/traced.hpp"
#include "tests/tools/editing.hpp"

namespace tacho::test {
namespace {

class TwoThreads : public MadeTrace {
 public:
  void add(std::size_t thread, Nanos time, const Made& event) {
    builder.add(threads[thread], time * kMicrosecond, event);
  }
  void enter(std::size_t thread, Nanos time, std::uint64_t fiber) {
    add(thread, time, {"fiber_enter", "", {unsigned_value("id", fiber), unsigned_value("breaks", 0)}});
  }
  void park(std::size_t thread, Nanos time, std::uint64_t fiber, std::uint64_t scopes) {
    add(thread, time,
        {"fiber_leave",
         "",
         {unsigned_value("id", fiber), unsigned_value("breaks", 0), unsigned_value("scopes", scopes),
          unsigned_value("hidden", 0)}});
    for (; scopes > 0; --scopes) builder.end(threads[thread], time * kMicrosecond);
  }
  void lock(std::size_t thread, Nanos time, const std::string& type) {
    add(thread, time, {type, "door", {unsigned_value("id", 1)}});
  }
  // At 20 us, fiber 1 holds the lock and fiber 2 waits for it. Both are parked.
  void park_holder_and_waiter() {
    enter(0, 10, 1);
    add(0, 10, {"begin", "holding"});
    lock(0, 11, "lock_acquired");
    park(0, 12, 1, 1);
    enter(0, 18, 2);
    add(0, 18, {"begin", "wanting"});
    lock(0, 19, "lock_wait");
    park(0, 20, 2, 1);
  }

  const std::array<Stream, 2> threads = {builder.thread(100), builder.thread(101)};
};

}  // namespace

TEST_CASE_METHOD(Traced, "Each fiber has its own wait for a lock, on whichever thread it resumes") {
  const auto [fibers, where] = GENERATE(table<int, std::string>({{3, "staying"}, {3, "moving"}, {2, "moving"}}));
  record({"fibers_wait_for_lock", std::to_string(fibers), where});
  const Json door = named(json_of(tacho({"report", path(), "--json"}))["locks"], "door");
  CHECK(door["contended"] == fibers - 1);
  CHECK(door["wait_p50_ns"] >= 30 * kMillisecond);
  CHECK(door["behind"][0]["scope"] == "holding");
}

TEST_CASE_METHOD(TwoThreads, "A parked fiber's wait for a lock is explained, exported and kept by a cut") {
  park_holder_and_waiter();
  enter(1, 100, 1);
  lock(1, 1000, "lock_released");
  add(1, 1000, {"fiber_end"});
  park(1, 1001, 1, 0);
  enter(1, 1010, 2);
  lock(1, 1019, "lock_acquired");
  add(1, 1020, {"fiber_end"});
  park(1, 1021, 2, 0);

  const Json cause = json_of(tacho("explain", {"wanting", "--json"}))["slowest"][0]["causes"][0];
  check_members(cause, R"({"scope": "wanting", "kind": "lock", "time_ns": 1000000})");
  check_members(cause["waited_for"][0], R"({"name": "door", "scope": "holding", "fiber": "0x1", "waited_ns": 981000})");
  CHECK(read_file(exported("chrome")).find("wait for door") != std::string::npos);
  for (const std::string& trace : {path(), cut(path(), 50'000, 2'000'000, folder / "cut.tacho")}) {
    check_members(json_of(test::tacho({"report", trace, "--json"}))["locks"][0],
                  R"({"contended": 1, "wait_total_ns": 1000000})");
  }
}

TEST_CASE_METHOD(TwoThreads, "A fiber that is still parked at a lock when the program is killed names the holder") {
  park_holder_and_waiter();
  add(1, 5000, {"instant", "last"});
  write_file(folder / "killed.tacho", builder.finish("killed"));
  const Json slowest = json_of(test::tacho({"explain", folder / "killed.tacho", "wanting", "--json"}))["slowest"];
  check_members(slowest.at(0)["causes"].at(0)["waited_for"].at(0), R"({"name": "door", "scope": "holding"})");
}

TEST_CASE_METHOD(TwoThreads, "A frame that is handed from one thread to another has the time of both") {
  known(1, 100'000);
  add(1, 5, {"frame", "other"});
  sleeps(101, 6);
  Nanos time = 1000;
  for (std::uint32_t frame = 0; frame < 20; ++frame) {
    // One thread marks and simulates. The other then renders, with one long sleep, and makes the next mark.
    const std::uint32_t first = frame % 2;
    const std::uint32_t second = 1 - first;
    add(first, time, {"frame", "main"});
    scope(threads[first], time, time + 100, "simulate");
    sleeps(100 + first, time + 100);
    runs(100 + second, time + 100);
    add(second, time + 100, {"begin", "render"});
    if (frame == 10) {
      sleeps(100 + second, time + 150);
      runs(100 + second, (time += 5000) + 150);
    }
    builder.end(threads[second], (time += 300) * kMicrosecond);
  }
  check_members(named(report()["frames"], "main"),
                R"({"count": 19, "running_ns": 5700000, "blocked_ns": 5000000, "unknown_ns": 0})");
  const Json slowest = json_of(tacho("explain", {"main", "--json"}))["slowest"][0];
  CHECK(slowest["tid"] == 101);
  CHECK(slowest["causes"].size() == 1);
  check_members(slowest["causes"][0], R"({"scope": "render", "kind": "blocked", "excess_ns": 5000000})");
}

TEST_CASE_METHOD(TwoThreads, "A pause or a loss between two threads' marks is not counted as a frame") {
  const Made gap =
      GENERATE(Made{"resumed", "", {unsigned_value("pauses", 1)}}, Made{"lost", "", {unsigned_value("count", 9)}});
  add(0, 10, {"frame", "main"});
  add(1, 20, {"frame", "main"});
  add(0, 9000, gap);
  add(0, 9000, {"frame", "main"});
  if (gap.type == "resumed") add(1, 9010, gap);
  add(1, 9010, {"frame", "main"});
  check_members(report()["frames"][0], R"({"count": 2, "max_ns": 10000})");
}

TEST_CASE_METHOD(TwoThreads, "A frame stays open after the thread that began it has ended, if threads take turns") {
  add(1, 10, {"frame", "main"});
  add(1, 20, {"frame", "main"});
  add(0, 30, {"frame", "main"});
  builder.end_thread(threads[0], 31'000);
  add(1, 9000, {"instant", "last"});
  write_file(folder / "killed.tacho", builder.finish("killed"));
  check_members(json_of(test::tacho({"explain", folder / "killed.tacho", "--json"}))["slowest"].at(0),
                R"({"open": true, "ts": 30000})");
}

TEST_CASE_METHOD(TwoThreads, "explain --ignore-preemption finds each hitch where every frame waits for a CPU") {
  known(1, 10'000'000);
  Nanos time = 1000;
  for (Nanos frame = 0; frame < 80; ++frame) {
    add(0, time, {"frame", "main"});
    add(0, time, {"begin", "physics"});
    preempted(100, time + 10);
    runs(100, (time += 15'000 + 1000 * (frame % 11)) + 10);
    builder.end(threads[0], (time += frame > 0 && frame % 20 == 0 ? 20'000 : 10'000) * kMicrosecond);
  }
  const Json slowest = json_of(tacho("explain", {"--ignore-preemption", "--json"}))["slowest"];
  for (std::size_t rank = 0; rank < 3; ++rank) {
    CHECK(slowest[rank]["typical_ns"] == 10 * kMillisecond);
    check_members(slowest[rank]["causes"].at(0), R"({"scope": "physics", "kind": "running", "excess_ns": 10000000})");
  }
  const std::string text = tacho("explain", {"--ignore-preemption"}).out;
  int listed = 0;
  for (std::size_t at = 0; (at = text.find("or 20.0 ms without", at + 1)) != std::string::npos;) ++listed;
  CHECK(listed == 3);
  CHECK(text.starts_with("3 hitches among 79 frames"));
}

TEST_CASE_METHOD(TwoThreads, "explain finds the only hitch among many names whose excess is larger") {
  Nanos time = 1000;
  for (int name = 0; name < 100; ++name) {
    // The last name has the smallest excess, and the only one above a fifth.
    for (const Nanos extra : {0, 0, 0, 0, name == 99 ? 20 : 50}) {
      const Nanos begin = std::exchange(time, time + (name == 99 ? 10 : 1000) + extra);
      scope(threads[0], begin, time, "system " + std::to_string(name));
    }
  }
  CHECK(tacho("explain").out.find("\"system 99\"") != std::string::npos);
}

}  // namespace tacho::test
