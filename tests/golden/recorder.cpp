// Makes the events of the golden traces: recorder CASE. golden_test.py has each case's settings.
#include <tacho/queue.h>
#include <tacho/wait.h>
#include <tacho/tacho.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;

void fields() {
  using Doubles = std::numeric_limits<double>;
  tacho::set_metadata("build", "golden");
  TRACE_SCOPE();
  TRACE_INSTANT("integers", "least", INT64_MIN, "most", UINT64_MAX, "yes", true, "no", false);
  TRACE_INSTANT("reals", "double", 0.1, "float", 0.1F, "nan", Doubles::quiet_NaN(), "low", -Doubles::infinity());
  TRACE_INSTANT("ids", "pointer", reinterpret_cast<void*>(0x1000), "id", tacho::Id128{0x0123456789abcdef, 42});
  const char* none = nullptr;
  TRACE_INSTANT("strings", "empty", "", "null", none, "text", "caf\xc3\xa9 \"\n", "bytes", std::string("a\0\xff", 3));
  for (const int value : {5, -3, 1'000'000, 5}) {
    TRACE_SCOPE_IN("net", "predicted", "value", value, "twice", 2 * value);
    TRACE_ARGS("late", value + 1);
    TRACE_COUNTER("level", value, "bytes");
    TRACE_COUNTER("ratio", value / 8.0);
    TRACE_FRAME("main");
  }
  for (const char* name : {"first", "second"}) {
    TRACE_SCOPE(tacho::dynamic(name));
  }

  const tacho_site_info info = {TACHO_KIND_INSTANT, "pairs", "script", nullptr, "level.lua", "on_hit", 7};
  tacho_site* site = tacho_site_create(&info);
  const std::array args = {tacho_int("n", -7), tacho_string("s", "text"), tacho_double("d", 2.5),
                           tacho_bool("b", true)};
  for (std::size_t count = 0; count <= args.size(); ++count) tacho_emit(site, args.data(), count);
  tacho_emit_named(site, tacho_dynamic("renamed"), args.data(), 1);
  tacho_site_destroy(site);
}

void cut() {
  const std::string text(70'000, 'x');
  TRACE_INSTANT(tacho::dynamic(text));
  TRACE_INSTANT("long", "text", text);
}

void sites() {
  for (int i = 0; i < 260; ++i) {
    const std::string name = std::to_string(i);
    const tacho_site_info info = {TACHO_KIND_COUNTER, name.c_str(), nullptr, nullptr, nullptr, nullptr, 0};
    tacho_site* site = tacho_site_create(&info);
    const tacho_arg value = tacho_int("value", 3 * i);
    tacho_emit(site, &value, 1);
    tacho_site_destroy(site);
  }
}

// The sleeps make switches, and deltas that two bytes cannot hold.
void threads() {
  TRACE_SCOPE("run");
  for (int round = 0; round < 3; ++round) {
    std::thread worker([round] {
      tacho::set_thread_name("worker " + std::to_string(round));
      TRACE_SCOPE("job", "round", round);
      std::this_thread::sleep_for(20ms);
    });
    for (int i = 0; i < 3; ++i) {
      TRACE_SCOPE("poll");
      std::this_thread::sleep_for(i * 5ms);
    }
    worker.join();
    tacho::flush();
  }
}

// More than a small buffer holds, in bytes that do not compress.
void flood(int events) {
  std::minstd_rand random;
  std::string noise(400, ' ');
  TRACE_SCOPE("outer");
  TRACE_SCOPE(tacho::dynamic("inner"));
  for (int i = 0; i < events; ++i) {
    for (char& letter : noise) letter = static_cast<char>('a' + random() % 26);
    TRACE_SCOPE("packet", "number", i, "payload", noise);
  }
  tacho::flush();
  TRACE_INSTANT("done");
}

// A fiber takes two scopes, and one that is not recorded, to another thread.
void links() {
  const tacho::Id128 request{1, 2};
  TRACE_ASYNC_BEGIN("request", request, "route", "/");
  TRACE_FIBER_ENTER(7, "loader");
  TRACE_BEGIN("load");
  TRACE_BEGIN_IN("verbose", "hidden");
  TRACE_BEGIN("read");
  TRACE_FLOW_BEGIN("job", -1);
  TRACE_FIBER_LEAVE();
  std::thread([&] {
    TRACE_ASYNC_SCOPE("request", request);
    TRACE_FIBER_ENTER(7);
    TRACE_FLOW_STEP("job", -1);
    for (int scope = 0; scope < 2; ++scope) TRACE_END();
    TRACE_FIBER_LEAVE();
  }).join();
  TRACE_FIBER_ENTER(7);
  TRACE_FLOW_END("job", -1);
  TRACE_END();
  TRACE_FIBER_LEAVE();
  TRACE_LOCK_WAIT("world", 1);
  TRACE_LOCK_GAVE_UP("world", 1);
  TRACE_LOCK_ACQUIRED("world", 1);
  TRACE_ALLOC("heap", 4096, 16);
  TRACE_FREE("heap", 4096);
  TRACE_LOCK_RELEASED("world", 1);
  TRACE_SPAN_AT("gpu", "shadows", 1000, 2000, "lights", 3);
  TRACE_ASYNC_END("request", request);
}

// The event types that release 0.2.0 added.
void additions() {
  TRACE_FRAME("main");
  {
    TRACE_SCOPE("unnamed");
    TRACE_RENAME(tacho::dynamic("renamed"));
    TRACE_MESSAGE("warning", "the disk is slow", "bytes", 12);
    tacho_wait wait{};
    wait.begin = tacho::now();
    std::this_thread::sleep_for(2ms);
    wait.end = tacho::now();
    wait.call = "wait_for_job";
    wait.object = "condition";
    tacho_record_wait(&wait);
  }
  TRACE_FRAME_END("main");
  TRACE_ALLOC("arena", 4096, 16);
  TRACE_FREE_ALL("arena");

  const tacho_queue_info info{"gpu", 1, 1, 0, false};
  tacho_queue* queue = tacho_queue_create(&info);
  tacho_queue_calibrate(queue, 1000, tacho::now(), tacho::now());
  std::uint32_t slot = TACHO_NO_SLOT;
  std::uint32_t dropped = TACHO_NO_SLOT;
  TRACE_QUEUE_BEGIN(slot, queue, "shadows", "lights", 3);
  TRACE_QUEUE_BEGIN(dropped, queue, "one too many");
  tacho_queue_end(queue, slot);
  tacho_queue_discard(queue, dropped);
  std::this_thread::sleep_for(2ms);
  tacho_queue_resolve(queue, slot, 1'001'000, 1'501'000);
  tacho_queue_release(queue, slot);
  tacho_queue_destroy(queue);
}

void crash() {
  TRACE_SCOPE("doomed", "attempt", 1);
  int* volatile nowhere = reinterpret_cast<int*>(16);
  *nowhere = 1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> cases = {
      {"fields", fields},
      {"cut", cut},
      {"sites", sites},
      {"threads", threads},
      {"os_clock", threads},
      {"links", links},
      {"additions", additions},
      {"crash", crash},
      {"lost", [] { flood(400); }},
      {"ring", [] { flood(1000); }},
  };
  if (argc != 2 || !cases.contains(argv[1])) return 2;
  cases.at(argv[1])();
}
