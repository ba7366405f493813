// Drives a queue as an engine would, for a device that exists only as arithmetic: simulated SCENE
// Each span has an id, and an instant "ran" with that id has its true times.
#include <tacho/queue.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

extern "C" void submit_from_c(void);

namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kMillisecond = 1'000'000;

struct Device {
  double ns_per_tick = 1;
  double drift = 0;
  std::uint32_t bits = 64;
  std::uint64_t offset = 987'654'321;
  std::int64_t start = tacho::now();

  [[nodiscard]] std::uint64_t tick_at(std::int64_t time) const {
    const auto ticks = static_cast<std::int64_t>(static_cast<double>(time - start) * (1 + drift) / ns_per_tick);
    return (offset + static_cast<std::uint64_t>(ticks)) & (~std::uint64_t{0} >> (64 - bits));
  }
  [[nodiscard]] tacho_queue_info info(std::uint32_t slots = 0) const {
    return {"gpu", slots, ns_per_tick, bits, false};
  }
};

struct Submitted {
  std::uint32_t slot;
  std::int64_t from;
  std::int64_t to;
  int id = -1;
};

Submitted submit(const tacho::Queue& queue, std::int64_t from, std::int64_t to) {
  static std::atomic<int> count = 0;
  Submitted span{0, from, to, count++};
  TRACE_QUEUE_BEGIN(span.slot, queue, "pass", "id", span.id);
  queue.end(span.slot);
  return span;
}

void finish(const tacho::Queue& queue, const Device& device, const Submitted& span) {
  TRACE_INSTANT("ran", "id", span.id, "from", span.from, "to", span.to);
  queue.resolve(span.slot, device.tick_at(span.from), device.tick_at(span.to));
  queue.release(span.slot);
}

// An hour goes by in no time. Readings take up to 10 us, and some are interrupted for 3 ms. Spans are resolved up to
// three frames late, in reverse.
void hour(Device device) {
  const tacho::Queue queue(device.info());
  std::vector<Submitted> in_flight;
  for (std::int64_t frame = 0, time = device.start; frame < 36'000; ++frame, time += 100 * kMillisecond) {
    const std::int64_t noise = frame * 7919 % 10'000;
    queue.calibrate(device.tick_at(time), time - noise, time + (frame % 97 == 50 ? 3 * kMillisecond : 10'000 - noise));
    if (frame % 3 == 0) {
      for (; !in_flight.empty(); in_flight.pop_back()) finish(queue, device, in_flight.back());
    }
    if (frame % 10 == 0) in_flight.push_back(submit(queue, time + 90 * kMillisecond, time + 99 * kMillisecond));
  }
}

// Frames of 5 ms in real time. `before` may change the device.
void play(Device device, int frames, bool calibrates, const std::function<void(int frame, Device&)>& before) {
  const tacho::Queue queue(device.info());
  for (int frame = 0; frame < frames; ++frame) {
    Submitted span = submit(queue, 0, 0);
    span.from = tacho::now() + 10'000;
    span.to = span.from + kMillisecond;
    const Device at_run = device;
    std::this_thread::sleep_for(5ms);
    before(frame, device);
    if (const std::int64_t now = tacho::now(); calibrates) queue.calibrate(device.tick_at(now), now, now);
    finish(queue, at_run, span);
  }
}

// The device's clock ran on through a suspend, and no calibration has come since.
void jump_unseen() {
  Device device;
  const tacho::Queue queue(device.info());
  queue.calibrate(device.tick_at(device.start), device.start, device.start);
  for (const std::int64_t jump : {0, 3600, -7200}) {
    device.offset += static_cast<std::uint64_t>(jump * 1000 * kMillisecond);
    finish(queue, device, submit(queue, device.start, device.start + 10));
  }
}

// One slot runs again and again, on a clock without calibration.
void replay() {
  const Device device;
  const tacho::Queue queue(device.info());
  const Submitted span = submit(queue, 0, 0);
  for (int run = 0; run < 150; ++run) {
    std::this_thread::sleep_for(10ms);
    const std::int64_t now = tacho::now();
    TRACE_INSTANT("true time", "ns", now - 1000);
    TRACE_INSTANT("true time", "ns", now);
    queue.resolve(span.slot, device.tick_at(now - 1000), device.tick_at(now));
  }
}

void full() {
  const Device device;
  const tacho::Queue queue(device.info(4));
  queue.calibrate(device.tick_at(device.start), device.start, device.start);
  std::vector<Submitted> spans;
  spans.reserve(7);
  for (int i = 0; i < 7; ++i) spans.push_back(submit(queue, device.start + i, device.start + i + 1));
  finish(queue, device, spans[0]);
  queue.discard(spans[1].slot);
  queue.release(spans[2].slot);
  queue.release(spans[2].slot);
  queue.resolve(1234, 0, 0);
  finish(queue, device, submit(queue, device.start + 9, device.start + 1));
}

void threads() {
  const Device device;
  tacho::Queue queue(device.info(64));
  queue.calibrate(device.tick_at(device.start), device.start, device.start);
  std::atomic<int> working = 4;
  std::vector<std::jthread> submitters;
  submitters.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    submitters.emplace_back([&] {
      for (int i = 0; i < 2000; ++i) {
        if (submit(queue, device.start, device.start + 10).slot == TACHO_NO_SLOT) std::this_thread::yield();
      }
      --working;
    });
  }
  for (bool is_last = false; !is_last; std::this_thread::yield()) {
    is_last = working == 0;
    for (const std::uint32_t slot : queue.pending()) finish(queue, device, {slot, device.start, device.start + 10});
  }
}

void arguments() {
  const Device device;
  const tacho::Queue queue(device.info());
  queue.calibrate(device.tick_at(device.start), device.start, device.start);
  std::vector<std::uint32_t> slots(5);
  {
    std::string name = "dynamic";
    std::string key = "key";
    const std::string text(70'000, 'x');
    TRACE_QUEUE_BEGIN(slots[0], queue, tacho::dynamic(name), key.c_str(), name, "none",
                      static_cast<const char*>(nullptr));
    TRACE_QUEUE_BEGIN(slots[1], queue, "long", "text", text);
    TRACE_QUEUE_BEGIN(slots[2], queue, "many", "a", 1, "b", 2, "c", 3, "d", 4, "e", 5, "f", 6, "g", 7, "h", 8, "i", 9,
                      "j", 10, "k", 11, "l", 12, "m", 13, "n", 14, "o", 15, "p", 16);
    TRACE_QUEUE_BEGIN_IN("hidden", slots[3], queue, "filtered", "x", (std::abort(), 1));

    // The site is gone before the span is recorded, as when a plugin is unloaded.
    const tacho_site_info info{TACHO_KIND_SPAN, "scripted", "lua", nullptr, "fx.lua", nullptr, 7};
    tacho_site* site = tacho_site_create(&info);
    const tacho_arg arg = tacho_string(key.c_str(), name.c_str());
    slots[4] = tacho_queue_begin(queue, site, &arg, 1);
    tacho_site_destroy(site);
    name = "changed";
    key = "new";
  }
  for (const std::uint32_t slot : slots) finish(queue, device, {slot, device.start, device.start + 5});
  submit_from_c();
}

}  // namespace

int main(int argc, char** argv) {
  const auto steady = [](int /*frame*/, Device& /*device*/) {};
  const std::map<std::string, std::function<void()>> scenes = {
      {"fast", [] { hour({.drift = 100e-6}); }},
      {"slow", [] { hour({.ns_per_tick = 52.083, .drift = -100e-6}); }},
      {"wrong_period", [] { hour({.ns_per_tick = 80, .drift = -0.04}); }},
      {"wraps_at_64", [] { hour({.offset = ~std::uint64_t{0} - 1'000'000'000}); }},
      {"wraps_often", [&] { play({.ns_per_tick = 0.25, .bits = 32}, 250, true, steady); }},
      {"jumps",
       [] { play({}, 40, true, [](int frame, Device& device) { device.offset += frame == 20 ? 1 << 30 : 0; }); }},
      {"jumps_unseen", jump_unseen},
      {"replayed", replay},
      {"uncalibrated", [&] { play({.drift = 100e-6}, 100, false, steady); }},
      {"full", full},
      {"threads", threads},
      {"arguments", arguments}};
  if (argc != 2) return 2;
  scenes.at(argv[1])();
}
