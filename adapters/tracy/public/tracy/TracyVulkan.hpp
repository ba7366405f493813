// Tracy's macros for Vulkan zones, on a tacho::VulkanQueue. Include Vulkan's own header or loader first.
#ifndef TACHO_TRACY_VULKAN_HPP
#define TACHO_TRACY_VULKAN_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <tracy/Tracy.hpp>

#ifdef TACHO_TRACY_ENABLED
#include <client/TachoTracyGpu.hpp>
#include <tacho/detail/vulkan_queue.hpp>

namespace tracy {

class VkCtx : public tacho::VulkanQueue {
 public:
  VkCtx(const tacho::VulkanDevice& device, const tacho::detail::VulkanFunctions& vk) : VulkanQueue("gpu", device, vk) {
    tacho_tracy_name_queue(queue());
  }

  void Name(const char* name, size_t size) { queue().rename({name, size}); }
  void Collect(VkCommandBuffer commands) { collect(commands); }

  // Tracy's manual lends the context this command buffer and this queue while it is being made.
  VkCtx* Prepare(VkQueue on, VkCommandBuffer commands, PFN_vkBeginCommandBuffer begin, PFN_vkEndCommandBuffer end,
                 PFN_vkQueueSubmit submit, PFN_vkQueueWaitIdle wait) {
    const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0, nullptr};
    const VkSubmitInfo batch = {VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands, 0, nullptr};
    if (!tacho::detail::is_recording() || begin(commands, &info) != VK_SUCCESS) return this;
    prepare(commands);
    if (end(commands) == VK_SUCCESS && submit(on, 1, &batch, VkFence{}) == VK_SUCCESS) wait(on);
    return this;
  }
};

#ifdef TRACY_VK_USE_SYMBOL_TABLE
inline VkCtx* CreateVkContext(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device,
                              PFN_vkGetInstanceProcAddr of_instance, PFN_vkGetDeviceProcAddr of_device,
                              bool resets_on_host = true) {
  tacho::VulkanDevice on;
  on.get_instance_proc_addr = of_instance;
  on.instance = instance;
  on.physical_device = physical_device;
  on.device = device;
  on.host_query_reset = resets_on_host;
  return new VkCtx(on, tacho::detail::load_vulkan_functions(on, of_device));
}

inline VkCtx* CreateVkContext(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device, VkQueue queue,
                              VkCommandBuffer commands, PFN_vkGetInstanceProcAddr of_instance,
                              PFN_vkGetDeviceProcAddr of_device, bool /*calibrated*/ = false) {
#define TACHO_TRACY_LOAD(name) reinterpret_cast<PFN_##name>(of_device(device, #name))
  return CreateVkContext(instance, physical_device, device, of_instance, of_device, false)
      ->Prepare(queue, commands, TACHO_TRACY_LOAD(vkBeginCommandBuffer), TACHO_TRACY_LOAD(vkEndCommandBuffer),
                TACHO_TRACY_LOAD(vkQueueSubmit), TACHO_TRACY_LOAD(vkQueueWaitIdle));
#undef TACHO_TRACY_LOAD
}

#define TracyVkContext(...) ::tracy::CreateVkContext(__VA_ARGS__);
#else
inline VkCtx* CreateVkContext(VkPhysicalDevice physical_device, VkDevice device, PFN_vkResetQueryPoolEXT reset_on_host,
                              PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_time_domains,
                              PFN_vkGetCalibratedTimestampsEXT get_calibrated_timestamps) {
  tacho::VulkanDevice on;
  on.physical_device = physical_device;
  on.device = device;
  tacho::detail::VulkanFunctions vk = {};
#define TACHO_TRACY_LOAD(name) vk.name = name;
  TACHO_DETAIL_VULKAN_INSTANCE_FUNCTIONS(TACHO_TRACY_LOAD)
  TACHO_DETAIL_VULKAN_DEVICE_FUNCTIONS(TACHO_TRACY_LOAD)
#undef TACHO_TRACY_LOAD
  vk.reset_on_host = reset_on_host;
  vk.get_time_domains = get_time_domains;
  vk.get_calibrated_timestamps = get_calibrated_timestamps;
  return new VkCtx(on, vk);
}

inline VkCtx* CreateVkContext(VkPhysicalDevice physical_device, VkDevice device, VkQueue queue,
                              VkCommandBuffer commands,
                              PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_time_domains,
                              PFN_vkGetCalibratedTimestampsEXT get_calibrated_timestamps) {
  return CreateVkContext(physical_device, device, nullptr, get_time_domains, get_calibrated_timestamps)
      ->Prepare(queue, commands, vkBeginCommandBuffer, vkEndCommandBuffer, vkQueueSubmit, vkQueueWaitIdle);
}

#define TracyVkContext(...) ::tracy::CreateVkContext(__VA_ARGS__, nullptr, nullptr);
#endif

inline void DestroyVkContext(VkCtx* context) { delete context; }

class VkCtxScope : GpuZone<tacho::VulkanQueue> {
 public:
  TACHO_INLINE VkCtxScope(VkCtx* context, VkCommandBuffer commands, tacho_detail_site& site, const char* name,
                          uint32_t dynamic, int32_t depth, bool active)
      : GpuZone(context, depth, active) {
    begin(site, name, dynamic, commands);
  }

  // Engines' own macros call these.
  TACHO_INLINE VkCtxScope(VkCtx* context, const SourceLocationData* location, VkCommandBuffer commands, bool active)
      : VkCtxScope(context, location, commands, 0, active) {}
  TACHO_INLINE VkCtxScope(VkCtx* context, const SourceLocationData* location, VkCommandBuffer commands, int32_t depth,
                          bool active)
      : GpuZone(context, depth, active) {
    begin(location, commands);
  }
  TACHO_INLINE VkCtxScope(VkCtx* context, uint32_t line, const char* file, size_t file_size, const char* function,
                          size_t function_size, const char* name, size_t name_size, VkCommandBuffer commands,
                          bool active)
      : VkCtxScope(context, line, file, file_size, function, function_size, name, name_size, commands, 0, active) {}
  TACHO_INLINE VkCtxScope(VkCtx* context, uint32_t line, const char* file, size_t file_size, const char* function,
                          size_t function_size, const char* name, size_t name_size, VkCommandBuffer commands,
                          int32_t depth, bool active)
      : GpuZone(context, depth, active) {
    begin(tacho_text{name, name_size}, tacho_text{function, function_size}, tacho_text{file, file_size}, line,
          commands);
  }
};

}  // namespace tracy

using TracyVkCtx = tracy::VkCtx*;

#define TracyVkContextCalibrated(...) ::tracy::CreateVkContext(__VA_ARGS__);
#define TracyVkContextHostCalibrated(...) ::tracy::CreateVkContext(__VA_ARGS__);
#define TracyVkDestroy(context) ::tracy::DestroyVkContext(context);
#define TracyVkContextName(context, name, size) (context)->Name(name, size);
#define TracyVkCollect(context, commands) (context)->collect(commands);
#define TracyVkCollectHost(context) (context)->collect();
#define TACHO_TRACY_VK_ZONE(context, zone, commands, name, dynamic, depth, active)                                \
  TACHO_TRACY_DECLARE_GPU_SITE(zone);                                                                             \
  ::tracy::VkCtxScope zone(context, commands, TACHO_TRACY_SITE_OF(zone), name, dynamic, TACHO_TRACY_DEPTH(depth), \
                           active);
#else
namespace tracy {
class VkCtxScope {};
}  // namespace tracy

using TracyVkCtx = void*;

#define TracyVkContext(...) nullptr
#define TracyVkContextCalibrated(...) nullptr
#define TracyVkContextHostCalibrated(...) nullptr
#define TracyVkDestroy(context)
#define TracyVkContextName(context, name, size)
#define TracyVkCollect(context, commands)
#define TracyVkCollectHost(context)
#define TACHO_TRACY_VK_ZONE(context, zone, commands, name, dynamic, depth, active)
#endif

#define TracyVkNamedZoneS(context, zone, commands, name, depth, active) \
  TACHO_TRACY_VK_ZONE(context, zone, commands, name, 0, depth, active)
#define TracyVkNamedZoneCS(context, zone, commands, name, color, depth, active) \
  TracyVkNamedZoneS(context, zone, commands, name, depth, active)
#define TracyVkNamedZone(context, zone, commands, name, active) \
  TracyVkNamedZoneS(context, zone, commands, name, TRACY_CALLSTACK, active)
#define TracyVkNamedZoneC(context, zone, commands, name, color, active) \
  TracyVkNamedZone(context, zone, commands, name, active)
#define TracyVkZoneS(context, commands, name, depth) \
  TACHO_TRACY_SHADOWING(TracyVkNamedZoneS(context, ___tracy_gpu_zone, commands, name, depth, true))
#define TracyVkZoneCS(context, commands, name, color, depth) TracyVkZoneS(context, commands, name, depth)
#define TracyVkZone(context, commands, name) TracyVkZoneS(context, commands, name, TRACY_CALLSTACK)
#define TracyVkZoneC(context, commands, name, color) TracyVkZone(context, commands, name)
#define TracyVkZoneTransientS(context, zone, commands, name, depth, active) \
  TACHO_TRACY_VK_ZONE(context, zone, commands, name, TACHO_DETAIL_DYNAMIC_NAME, depth, active)
#define TracyVkZoneTransient(context, zone, commands, name, active) \
  TracyVkZoneTransientS(context, zone, commands, name, TRACY_CALLSTACK, active)

#endif
