// Times real Vulkan under the validation layer, through a loader that can spoil the driver's answers:
//   vulkan SCENE host|commands
// The second word says where queries are reset. It prints how many query pools and timestamps the helper asked for.
#include <atomic>
#include <optional>
#include <string_view>
#include <tacho/vulkan.hpp>
#include <thread>
#include <vector>

#include "tests/gpu/vulkan_device.hpp"

namespace {

std::string_view scene;
bool resets_in_commands = false;
std::atomic<int> frame = 0;
std::atomic<int> requests = 0;

constexpr int kFrames = 20;
constexpr int kBadFrame = 10;

// lavapipe's clock is CLOCK_MONOTONIC. The spoiled one is 100 ppm fast, ticks every 0.25 ns, and wraps every 1.07 s.
std::uint64_t spoiled(std::uint64_t tick) { return scene == "drift" ? 4 * (tick + tick / 10'000) & 0xffff'ffff : tick; }

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  vkGetPhysicalDeviceProperties(device, properties);
  if (scene == "drift") properties->limits.timestampPeriod = 0.25F;
}

void get_families(VkPhysicalDevice device, std::uint32_t* count, VkQueueFamilyProperties* families) {
  vkGetPhysicalDeviceQueueFamilyProperties(device, count, families);
  if (families != nullptr && scene == "drift") families->timestampValidBits = 32;
  if (families != nullptr && scene == "no_timer") families->timestampValidBits = 0;
}

VkResult create_pool(VkDevice device, const VkQueryPoolCreateInfo* info, const VkAllocationCallbacks* memory,
                     VkQueryPool* pool) {
  ++requests;
  return vkCreateQueryPool(device, info, memory, pool);
}

void write_timestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool, std::uint32_t query) {
  ++requests;
  vkCmdWriteTimestamp(commands, stage, pool, query);
}

VkResult get_results(VkDevice device, VkQueryPool pool, std::uint32_t first, std::uint32_t count, std::size_t size,
                     void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  if ((flags & VK_QUERY_RESULT_WAIT_BIT) != 0) std::abort();
  if (scene == "unwaited" && frame == 0 && resets_in_commands) std::abort();  // no reset has run yet
  if (scene == "lost" && frame >= kBadFrame) return VK_ERROR_DEVICE_LOST;
  const VkResult status = vkGetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
  auto* result = static_cast<std::uint64_t*>(data);
  if (scene == "drift" && result[1] != 0) TRACE_INSTANT("true time", "ns", result[0]);
  result[0] = spoiled(result[0]);
  return status;
}

VkResult read_clock(VkDevice device, std::uint32_t count, const VkCalibratedTimestampInfoEXT* clocks,
                    std::uint64_t* ticks, std::uint64_t* deviation) {
  static const auto kRead =
      reinterpret_cast<PFN_vkGetCalibratedTimestampsEXT>(vkGetDeviceProcAddr(device, "vkGetCalibratedTimestampsEXT"));
  const VkResult status = kRead(device, count, clocks, ticks, deviation);
  *ticks = spoiled(*ticks);
  return status;
}

template <class Function>
PFN_vkVoidFunction erased(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction of_device(VkDevice device, const char* text) {
  const std::string_view name = text;
  const PFN_vkVoidFunction real = vkGetDeviceProcAddr(device, text);
  if (name == "vkCreateQueryPool") return erased(create_pool);
  if (name == "vkCmdWriteTimestamp") return erased(write_timestamp);
  if (name == "vkGetQueryPoolResults") return erased(get_results);
  return name == "vkGetCalibratedTimestampsEXT" && real != nullptr ? erased(read_clock) : real;
}

PFN_vkVoidFunction of_instance(VkInstance instance, const char* text) {
  const std::string_view name = text;
  if (name == "vkGetDeviceProcAddr") return erased(of_device);
  if (name == "vkGetPhysicalDeviceProperties") return erased(get_properties);
  return name == "vkGetPhysicalDeviceQueueFamilyProperties" ? erased(get_families)
                                                            : vkGetInstanceProcAddr(instance, text);
}

class Renderer {
 public:
  explicit Renderer(bool has_host_reset) : vk_(has_host_reset, scene != "uncalibrated") {
    // So few slots that each is used many times.
    const tacho::VulkanDevice device{of_instance, vk_.instance, vk_.physical, vk_.device, 0, has_host_reset, 1, 48};
    gpu_.emplace("gpu", device);
    copy_.emplace("copy", device);
    if (scene == "unprepared" || scene == "unwaited") return;
    run(upkeep_, [&] {
      gpu_->prepare(upkeep_);
      copy_->prepare(upkeep_);
    });
  }

  void play() {
    std::optional<tacho::VulkanReplay> replay;
    if (scene == "replay") vk_.record(commands_, [&] { draw(replay.emplace(*gpu_, commands_, 3), commands_); });
    for (frame = 0; frame < kFrames; ++frame) {
      TRACE_FRAME("main");
      run(upkeep_, [&] {
        gpu_->collect(upkeep_);
        copy_->collect(upkeep_);
      });
      replay ? vk_.submit(commands_) : render();
      vk_.wait();
      if (scene == "drift") std::this_thread::sleep_for(std::chrono::milliseconds(80));
    }
  }

 private:
  template <class Record>
  void run(VkCommandBuffer commands, const Record& record) {
    vk_.record(commands, record);
    vk_.submit(commands);
    vk_.wait();
  }

  template <class Timer>
  void draw(Timer& timer, VkCommandBuffer commands) {
    TRACE_SCOPE("render");
    TRACE_VK_SCOPE(timer, commands, "scene", "frame", frame.load());
    {
      TRACE_VK_SCOPE(timer, commands, "heavy");
      vk_.fill(commands);
    }
    TRACE_VK_SCOPE(timer, commands, "light");
  }

  void render() {
    if (scene == "threads") return render_on_threads();
    if (scene == "never_submitted") {
      vk_.record(commands_, [&] { TRACE_VK_SCOPE(*gpu_, commands_, "recorded again"); });
      vk_.record(others_[0], [&] { TRACE_VK_SCOPE(*gpu_, others_[0], "discarded"); });
      gpu_->discard(others_[0]);
    }
    run(commands_, [&] {
      if (scene == "unwaited") gpu_->prepare(commands_);
      draw(*gpu_, commands_);
      if (scene == "unwaited") gpu_->collect(commands_);
    });
    if (scene == "queues") run(others_[0], [&] { draw(*copy_, others_[0]); });
  }

  // They are submitted in another order than they were recorded in, and collected meanwhile.
  void render_on_threads() {
    {
      std::vector<std::jthread> threads;
      for (VkCommandBuffer commands : others_)
        threads.emplace_back([this, commands] { vk_.record(commands, [&] { draw(*gpu_, commands); }); });
      gpu_->collect();
    }
    for (std::size_t index = others_.size(); index-- > 0;) vk_.submit(others_[index]);
  }

  gpu_test::ValidatedDevice vk_;
  VkCommandBuffer upkeep_ = vk_.make_commands();
  VkCommandBuffer commands_ = vk_.make_commands();
  std::array<VkCommandBuffer, 4> others_ = {vk_.make_commands(), vk_.make_commands(), vk_.make_commands(),
                                            vk_.make_commands()};
  std::optional<tacho::VulkanQueue> gpu_;
  std::optional<tacho::VulkanQueue> copy_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  scene = argv[1];
  resets_in_commands = argv[2] != std::string_view("host");
  Renderer(!resets_in_commands).play();
  std::printf("%d\n", requests.load());
  std::fflush(stdout);
  tacho::stop();
  std::_Exit(0);  // the driver frees nothing at exit
}
