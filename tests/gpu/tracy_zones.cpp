// Tracy's GPU macros on real drivers: tracy_zones opengl|vulkan|calibrated|host
#include <string>

#include "tests/gpu/opengl_context.hpp"
#include "tests/gpu/vulkan_device.hpp"

// Tracy's headers come after the drivers'.
#include <tracy/TracyOpenGL.hpp>
#include <tracy/TracyVulkan.hpp>

namespace {

constexpr tracy::SourceLocationData kOwnMacro = {"own macro", "draw", "engine.cpp", 7, 0};

void play_opengl() {
  gpu_test::open_opengl();
  { TracyGpuZone("before the context"); }
  TracyGpuContext;
  TracyGpuContextName("graphics!", 8);
  for (int frame = 0; frame < 10; ++frame) {
    {
      TracyGpuZone("scene");
      TracyGpuNamedZone(inactive, "inactive", false);
      TracyGpuZoneTransient(transient, std::string("heavy").c_str(), true);
      const tracy::GpuCtxScope own(&kOwnMacro, true);
      gpu_test::clear_screen(1);
    }
    glFinish();
    TracyGpuCollect;
  }
}

#define LOAD(name) reinterpret_cast<PFN_##name>(vkGetInstanceProcAddr(vk.instance, #name))

void play_vulkan(const std::string& kind) {
  gpu_test::ValidatedDevice vk(kind == "host", kind != "vulkan");
  VkCommandBuffer commands = vk.make_commands();
  TracyVkCtx context = nullptr;
  if (kind == "vulkan") context = TracyVkContext(vk.physical, vk.device, vk.queue, commands);
  if (kind == "calibrated") {
    context = TracyVkContextCalibrated(vk.physical, vk.device, vk.queue, commands,
                                       LOAD(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT),
                                       LOAD(vkGetCalibratedTimestampsEXT));
  }
  if (kind == "host") {
    context = TracyVkContextHostCalibrated(vk.physical, vk.device, vkResetQueryPool,
                                           LOAD(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT),
                                           LOAD(vkGetCalibratedTimestampsEXT));
  }
  TracyVkContextName(context, "graphics!", 8);
  for (int frame = 0; frame < 10; ++frame) {
    vk.record(commands, [&] {
      TracyVkCollect(context, commands);
      TracyVkZone(context, commands, "scene");
      TracyVkNamedZone(context, inactive, commands, "inactive", false);
      TracyVkZoneTransient(context, transient, commands, std::string("heavy").c_str(), true);
      const tracy::VkCtxScope own(context, &kOwnMacro, commands, true);
      vk.fill(commands);
    });
    vk.submit(commands);
    vk.wait();
  }
  TracyVkDestroy(context);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  argv[1] == std::string("opengl") ? play_opengl() : play_vulkan(argv[1]);
  tacho_stop();
  std::_Exit(0);  // the drivers free nothing at exit
}
