// Real threads that wait, as the command shows them.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <thread>

#include "tests/support/traced.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

using namespace std::chrono_literals;

// A scenario that is left running.
struct Live : Traced {
  // Returns what `tacho info` says once `done` accepts it.
  Json await_info(const std::function<bool(const Json&)>& done) const {
    Json info;
    const bool in_time = eventually([&] {
      std::this_thread::sleep_for(50ms);
      const Result result = test::tacho({"info", "--json", path()});
      return result.status == 0 && done(info = Json::parse(result.out));
    });
    INFO(info.value("stalls", Json()).dump(1));
    REQUIRE(in_time);
    return info;
  }

  // The stall that the thread in this scope is in, once it has all the members of `part`.
  Json await_stall(const std::string& scope, const Json& part = Json::object()) const {
    const auto has_part = [&](Json stall) {
      const Json before = stall;
      stall.update(part);
      return stall["scope"] == scope && stall == before;
    };
    const Json info =
        await_info([&](const Json& any) { return std::any_of(any["stalls"].begin(), any["stalls"].end(), has_part); });
    return row_with(info["stalls"], "scope", scope);
  }

  Result kill() const {
    child->signal(SIGKILL);
    return child->wait();
  }

  std::unique_ptr<Child> child;
};

std::vector<Json> stalls_in(const std::string& trace) {
  std::vector<Json> stalls = lines_of(tacho({"dump", trace}));
  std::erase_if(stalls, [](const Json& event) { return event["type"] != "stall"; });
  return stalls;
}

std::size_t count_in_scope(const std::vector<Json>& stalls, const Json& scope) {
  return static_cast<std::size_t>(
      std::ranges::count_if(stalls, [&](const Json& any) { return any["scope"] == scope; }));
}

// ThreadSanitizer does the waiting of some calls itself, and has a thread of its own.
void require_plain_waits() {
  if (kThreadSanitizer) skip("ThreadSanitizer replaces the C library's waits");
}

long sleeps_of_writer(pid_t pid) {
  long sleeps = -1;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    std::string word;
    if (!(std::ifstream(task.path() / "comm") >> word) || word != "tacho-writer") continue;
    for (std::ifstream status(task.path() / "status"); status >> word;) {
      if (word == "voluntary_ctxt_switches:") status >> sleeps;
    }
  }
  return sleeps;
}

}  // namespace

TEST_CASE("each kind of stall has its call and its object, and no call is interrupted") {
  require_plain_waits();
  const bool confined = GENERATE(false, true);
  Live live;
  if (confined) live.launcher = {TACHO_CONFINED, "--kill"};
  live.child = live.start({"stalls_of_every_kind"});
  const std::string folder = std::filesystem::canonical(live.dir.path());
  const Json mutex = {{"call", "futex"}, {"object", "mutex"}, {"holder_tid", live.child->pid()}};
  const auto futex = [](const char* object) { return Json{{"object", object}, {"holder_tid", nullptr}}; };
  live.child->await_output("child");
  const std::map<std::string, Json> expected = {
      {"pipe", {{"call", "read"}, {"object", "pipe"}, {"object_name", nullptr}, {"text", "read() on a pipe"}}},
      {"fifo", {{"call", "read"}, {"object", "pipe"}, {"object_name", folder + "/level.pak"}}},
      {"open", {{"call", "openat"}, {"object", "file"}, {"object_name", "unopened"}}},
      {"flock", {{"object", "file"}, {"text", "flock() of " + folder + "/locked"}}},
      {"tcp", {{"object", "socket"}, {"object_name", "TCP"}}},
      {"unix", {{"call", "sendto"}, {"object", "socket"}, {"object_name", "UNIX"}}},
      {"poll", {{"object", "pipe"}}},
      {"epoll", {{"object", "descriptor"}, {"object_name", "eventpoll"}}},
      {"child", {{"call", "wait4"}, {"object", "child"}, {"child_pid", numbers_in(live.child->out()).at(0)}}},
      {"sleep", {{"call", "clock_nanosleep"}, {"object", "sleep"}}},
      {"mutex", mutex},
      {"recursive", mutex},
      {"robust", mutex},
      {"shared", mutex},
      {"inheriting", mutex},
      {"timed", mutex},
      {"condition", futex("condition")},
      {"semaphore", {{"call", "futex"}, {"holder_tid", nullptr}}},
      {"lookalike", futex("futex")},
      {"stream", futex("futex")},
      {"join", futex("join")},
  };
  // The main thread and the one that is being joined wait too.
  const Json stalls =
      live.await_info([&](const Json& info) { return info["stalls"].size() >= expected.size() + 2; })["stalls"];
  for (const auto& [scope, members] : expected) check_members(row_with(stalls, "scope", scope), members.dump());
  check_members(row_with(stalls, "tid", row_with(stalls, "scope", "join")["joined_tid"]), R"({"object": "signal"})");
  const Json stack = row_with(stalls, "scope", "pipe")["stack"];
  CHECK(std::count(stack.begin(), stack.end(), "fetch_level") == 1);

  const Result result = live.kill();
  CHECK(result.signal == SIGKILL);
  CHECK_FALSE(contains(result.out, "interrupted"));
  for (const Seen& stall : LoadedTrace(live.path()).all(EventType::stall)) {
    for (const Value& field : stall.args) CHECK_FALSE(contains(field.bytes, "secret"));
  }
}

TEST_CASE("info tells the circle of a deadlock in a killed process's trace") {
  require_plain_waits();
  Live live;
  live.child = live.start({"stalls_in_a_deadlock"}, {GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring")});
  live.await_info([](const Json& info) { return !info["deadlocks"].empty() && info["stalls"].size() == 4; });
  live.kill();

  const Json info = json_of(tacho({"info", "--json", live.path()}));
  CHECK(info["ending"] == "killed");
  const Json physics = row_with(info["stalls"], "scope", "physics");
  const Json audio = row_with(info["stalls"], "scope", "audio");
  const Json driver = row_with(info["stalls"], "thread_name", "driver");
  CHECK(physics["holder_tid"] == audio["tid"]);
  CHECK(audio["holder_tid"] == driver["tid"]);
  CHECK(driver["holder_tid"] == physics["tid"]);
  CHECK(row_with(info["stalls"], "scope", "frame")["holder_tid"] == physics["tid"]);
  REQUIRE(info["deadlocks"].size() == 1);
  CHECK(info["deadlocks"][0]["tids"].get<std::set<int>>() ==
        std::set<int>{physics["tid"], audio["tid"], driver["tid"]});

  const std::string text = tacho({"info", live.path()}).out;
  CHECK(contains(text, "Deadlock: "));
  CHECK(contains(text, "held by thread " + driver["tid"].dump() + " (driver)"));
}

TEST_CASE("a stall says when its mutex's holder has ended") {
  require_plain_waits();
  Live live;
  live.child = live.start({"stall_behind_an_ending_holder"});
  const Json before = live.await_stall("waiter", {{"object", "mutex"}});
  CHECK_FALSE(before.contains("holder_gone"));
  live.child->tell("\n");
  const Json after = live.await_stall("waiter", {{"holder_gone", true}});
  CHECK(after["holder_tid"] == before["holder_tid"]);
  CHECK(after["ts"] == before["ts"]);
}

TEST_CASE("a thread that goes from one wait to another without an event has two stalls") {
  Live live;
  live.child = live.start({"stalls_without_an_event_between"}, {"TACHO_COLLECT=none,STALLS"});
  const Json first = live.await_stall("load", {{"call", "read"}});
  live.child->tell("\n");
  CHECK(live.await_stall("load", {{"object", "sleep"}})["ts"] > first["ts"]);
}

TEST_CASE("a wait for a page is a stall without a call") {
  Live live;
  live.child = live.start({"stall_in_a_page_fault"});
  live.child->await_output("ready");
  if (!contains(live.child->out(), "faulting")) skip("userfaultfd is not allowed here");
  live.await_stall("touch", {{"call", nullptr}, {"object", "page"}});
}

TEST_CASE("a stall that goes on is still in a ring that has wrapped, and in a later file") {
  const Strings settings = GENERATE(Strings{"TACHO_MODE=ring", "TACHO_BUFFER=512K"}, Strings{"TACHO_MAX_SIZE=1M"});
  Live live;
  live.child = live.start({"stall_beside_a_flood"}, settings);
  const Json before = live.await_stall("stuck");
  live.child->tell("\n");
  live.child->await_output("flooded");
  const Json after = live.await_stall("stuck", {{"object", "pipe"}});
  CHECK(after["stack"] == before["stack"]);
  CHECK(LoadedTrace(live.path(), false).recording.first_sequence > 0);
  CHECK(after["ts"].get<Nanos>() <= before["ts"].get<Nanos>());
}

TEST_CASE("a process that is not dumpable says why it has no stalls, and has them once it is dumpable again") {
  Live live;
  std::filesystem::permissions(live.dir.path(), std::filesystem::perms::all);
  std::filesystem::permissions(live.buffers.path(), std::filesystem::perms::all);
  live.child = live.start({"stall_when_not_dumpable", GENERATE("before", "after")});
  live.child->await_output("ready");
  REQUIRE(eventually([&] {
    return contains(tacho({"info", live.path()}).out, "STALLS: unavailable: the process is not dumpable");
  }));
  live.child->tell("\n");
  live.await_stall("hidden", {{"object", "signal"}});
}

TEST_CASE("the trace says why STALLS is off") {
  const auto [setting, reason] =
      GENERATE(table<std::string, std::string>({{"TACHO_COLLECT=-stalls", "TACHO_COLLECT"},
                                                {"TACHO_COLLECT=none", "TACHO_COLLECT"},
                                                {"TACHO_WRITER=none", "TACHO_WRITER=none"}}));
  Traced traced;
  const LoadedTrace trace = traced.record({"frames_with_a_stall", "pipe"}, {setting});
  CHECK_FALSE(trace.source("STALLS").available);
  CHECK(contains(trace.source("STALLS").reason, reason));
  CHECK(trace.all(EventType::stall).empty());
}

TEST_CASE("the first event after an idle time wakes the writer for a short stall") {
  Traced traced;
  CHECK(traced.record({"stalls_after_idle_times"}, {"TACHO_COLLECT=none,STALLS"}).source("STALLS").available);
  // A busy machine may keep the writer from a CPU for one or two of the four.
  CHECK(count_in_scope(stalls_in(traced.path()), "hitch") >= 2);
}

TEST_CASE("the writer of an idle process does not wake up for stalls") {
  Live live;
  live.child = live.start({"stalls_without_an_event_between"}, {"TACHO_COLLECT=none,STALLS"});
  live.await_stall("load");
  std::this_thread::sleep_for(200ms);
  const auto began = std::chrono::steady_clock::now();
  const long before = sleeps_of_writer(live.child->pid());
  REQUIRE(before > 0);
  std::this_thread::sleep_for(600ms);
  const long sleeps = sleeps_of_writer(live.child->pid()) - before;
  // It wakes every 100 ms and for each sweep in any case. Watching would wake it every 15 ms.
  CHECK(sleeps <= (std::chrono::steady_clock::now() - began) / 50ms);
}

TEST_CASE("a long scope that computes, or takes many short sleeps, has no stall") {
  Traced traced;
  CHECK(traced.record({"long_scopes_without_a_stall"}).source("STALLS").available);
  for (const Json& stall : stalls_in(traced.path())) CHECK(stall["scope"] == nullptr);
}

TEST_CASE("a worker's routine waits outside any scope are recorded only at first") {
  require_plain_waits();
  Traced traced;
  traced.record({"routine_waits"});
  const std::size_t stalls = stalls_in(traced.path()).size();
  CHECK(stalls >= 1);
  CHECK(stalls <= 10);
}

TEST_CASE("threads that wake and end while they are inspected never get a wrong holder") {
  require_plain_waits();
  Traced traced;
  traced.record({"stalls_that_end_during_the_look"});
  int held = 0;
  for (const Json& stall : stalls_in(traced.path())) {
    if (stall["holder_tid"] == nullptr || stall["scope"] == nullptr) continue;
    ++held;
    CHECK(stall["holder_tid"].dump() == stall["scope"].get<std::string>());
  }
  CHECK(held > 0);
}

TEST_CASE("explain names the call of a real hitch, and follows a plain mutex to its holder") {
  require_plain_waits();
  const std::string collect = GENERATE("TACHO_COLLECT=", "TACHO_COLLECT=-CSWITCH");
  const std::string hitch = GENERATE("pipe", "mutex");
  Traced traced;
  traced.record({"frames_with_a_stall", hitch}, {collect});
  const Json cause = json_of(tacho({"explain", "--json", traced.path(), "main"}))["slowest"][0]["causes"][0];
  INFO(cause.dump(1));
  check_members(cause, R"({"scope": "update", "kind": "blocked"})");
  REQUIRE(cause["stalls"].size() == 1);
  if (hitch == "pipe") {
    CHECK(contains(cause["text"].dump(), "in read() on a pipe"));
    CHECK(contains(cause["text"].dump(), "fetch_level"));
  } else {
    REQUIRE(cause["waited_for"].size() == 1);
    check_members(cause["waited_for"][0], R"({"relation": "lock_holder"})");
    const Json holder = cause["waited_for"][0]["meanwhile"][0];
    CHECK(holder["scope"] == "autosave");
    check_members(holder["stalls"][0], R"({"object": "sleep"})");
  }
}

}  // namespace tacho::test
