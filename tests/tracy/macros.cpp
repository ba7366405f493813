// A program that knows only Tracy's C++ interface. Its argument names the part to run.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <tracy/Tracy.hpp>
#include <tracy/TracyD3D12.hpp>

#if defined(TRACE_SCOPE) || defined(TACHO_SCOPE)
#error "Tracy's headers must leave a program's own TRACE_ macros alone"
#endif

struct Physics {
  static void update() { ZoneScopedC(tracy::Color::DarkOrange2); }
};

static void sleep_ms(int count) { std::this_thread::sleep_for(std::chrono::milliseconds(count)); }

static void zones() {
  tracy::SetThreadName("game");
  Physics::update();
  ZoneScopedN("outer");
  ZoneText("first!", 5);
  {
    ZoneNamedN(inactive, "inactive", false);
    ZoneTextV(inactive, "lost", 4);
    ZoneNameV(inactive, "lost", 4);
    ZoneScopedNC("inner", 0xff0000);
    ZoneValue(ZoneIsActiveV(inactive) ? 1 : 0);
    ZoneValue(ZoneIsActive ? 1 : 0);
    ZoneColor(tracy::Color::Red);
  }
  ZoneTextF("%s %d", "second", 2);
  ZoneTextF("%300s", "third");
  for (int job = 0; job < 2; ++job) {
    ZoneScoped;
    ZoneNameF("job %d", job);
    ZoneTransientN(transient, ("asset " + std::to_string(job)).c_str(), true);
  }
#ifdef TRACY_ENABLE
  static constexpr tracy::SourceLocationData kLocation{"wrapped", TracyFunction, "engine.cpp", 7, 0};
  { const tracy::ScopedZone zone(&kLocation, true); }
  { const tracy::ScopedZone zone(9, "script.js", 9, "tick", 4, nullptr, 0, true); }
#endif
  TracyD3D12Zone(nullptr, nullptr, "ignored");
}

static void values() {
  for (std::uint64_t zone = 0; zone < 3; ++zone) {
    ZoneScoped;
    ZoneValue(zone);
    ZoneValue(UINT64_MAX - zone);
    ZoneValue(7);
  }
}

static void marks() {
  TracyPlotConfig("memory", tracy::PlotFormatType::Memory, false, true, 0);
  TracyPlotConfig("load", tracy::PlotFormatType::Percentage, false, true, 0);
  TracyAppInfo("build 7", 7);
  TracyAppInfo("release", 7);
  TracySectionSetup(1, "levels");
  const uint32_t section = TracySectionEnterCategory(1, "level %d", 3);
  for (int frame = 0; frame < 3; ++frame) {
    FrameMarkStart("audio");
    TracyPlot("memory", int64_t{1024} * frame);
    TracyPlot("load", 0.5);
    TracyPlot("plain", 1.5F);
    FrameMarkEnd("audio");
    FrameMarkNamed("physics");
    FrameImage(nullptr, 4, 4, 0, false);
    FrameMark;
  }
  TracySectionLeave(section);
  static_cast<void>(section);

  TracyMessage("sized!", 5);
  TracyMessageLC("literal", tracy::Color::Green);
  TracyLogString(tracy::MessageSeverity::Warning, 0, 0, "careful");
  TracyLogString(tracy::MessageSeverity::Fatal, 0, 0, 3, "bye!");
  TracyMessageL(TracyIsConnected ? "connected" : "not connected");

  static char memory[3];
  TracyAlloc(memory, 100);
  TracySecureAlloc(memory + 1, 20);
  TracyFree(memory);
  TracyAllocN(memory, 5, "arena");
  TracyAllocN(memory + 1, 6, "arena");
  TracyMemoryDiscard("arena");
  TracyAllocN(memory + 2, 7, "arena");
  static_cast<void>(memory);
}

static TracyLockable(std::mutex, world);

static void locks() {
#if __cplusplus >= 201402L
  TracySharedLockableN(std::shared_timed_mutex, assets, "unnamed");
  LockableName(assets, "assets!", 6);
  { const std::shared_lock<SharedLockableBase(std::shared_timed_mutex)> reading(assets); }
#endif
  std::atomic<bool> is_held{false};
  std::thread saver;
  for (int frame = 0; frame < 20; ++frame) {
    if (frame == 10) {
      saver = std::thread([&] {
        ZoneScopedN("save");
        const std::lock_guard<LockableBase(std::mutex)> held(world);
        is_held = true;
        sleep_ms(400);
      });
      while (!is_held) std::this_thread::yield();
    }
    {
      ZoneScopedN("update");
      const std::lock_guard<LockableBase(std::mutex)> held(world);
      LockMark(world);
      sleep_ms(1);
    }
    FrameMark;
  }
  saver.join();
}

extern "C" {
__attribute__((noinline)) void with_zone() { ZoneScopedNS("zone", 2); }
__attribute__((noinline)) void with_message() { TracyMessageLS("message", 2); }
__attribute__((noinline)) void with_allocation() { TracyAllocS(&world, 1, 1); }
__attribute__((noinline)) void stacks() {
  with_zone();
  with_message();
  with_allocation();
  ZoneScopedN("without");
}
}

int main(int count, char** arguments) {
  const std::string part = count > 1 ? arguments[1] : "";
  if (part == "zones") zones();
  if (part == "values") values();
  if (part == "marks") marks();
  if (part == "locks") locks();
  if (part == "stacks") stacks();
}
