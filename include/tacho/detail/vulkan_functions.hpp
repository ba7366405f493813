// The functions of Vulkan that tacho::VulkanQueue calls, and what it needs to know of a device. This file is C++11.
#ifndef TACHO_DETAIL_VULKAN_FUNCTIONS_HPP
#define TACHO_DETAIL_VULKAN_FUNCTIONS_HPP

#ifndef VK_VERSION_1_0
#include <vulkan/vulkan.h>
#endif

#include <algorithm>
#include <vector>

namespace tacho {

struct VulkanDevice {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = {};
  VkPhysicalDevice physical_device = {};
  VkDevice device = {};
  uint32_t queue_family = VK_QUEUE_FAMILY_IGNORED;  // by default, any with graphics or compute
  bool host_query_reset = false;                    // whether the device was made with that feature
  uint32_t views = 1;                               // the most in any multiview render pass that has a scope inside
  uint32_t slots = 0;                               // as in tacho_queue_info
};

namespace detail {

#define TACHO_DETAIL_VULKAN_INSTANCE_FUNCTIONS(each) \
  each(vkGetPhysicalDeviceProperties) each(vkGetPhysicalDeviceQueueFamilyProperties)
#define TACHO_DETAIL_VULKAN_DEVICE_FUNCTIONS(each)                                                              \
  each(vkCreateQueryPool) each(vkDestroyQueryPool) each(vkGetQueryPoolResults) each(vkCmdResetQueryPool)        \
      each(vkCmdWriteTimestamp) each(vkCreateEvent) each(vkDestroyEvent) each(vkCmdSetEvent) each(vkResetEvent) \
          each(vkGetEventStatus)

// NOLINTBEGIN(readability-identifier-naming): the members have Vulkan's names
struct VulkanFunctions {
#define TACHO_DETAIL_DECLARE(name) PFN_##name name;
  TACHO_DETAIL_VULKAN_INSTANCE_FUNCTIONS(TACHO_DETAIL_DECLARE)
  TACHO_DETAIL_VULKAN_DEVICE_FUNCTIONS(TACHO_DETAIL_DECLARE)
#undef TACHO_DETAIL_DECLARE

  // These may be null.
  PFN_vkResetQueryPoolEXT reset_on_host;
  PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT get_time_domains;
  PFN_vkGetCalibratedTimestampsEXT get_calibrated_timestamps;
};
// NOLINTEND(readability-identifier-naming)

// vkGetDeviceProcAddr gives null for an extension that is not enabled.
inline VulkanFunctions load_vulkan_functions(const VulkanDevice& from, PFN_vkGetDeviceProcAddr load = nullptr) {
  VulkanFunctions vk = {};
  const auto of_instance = [&from](const char* name) { return from.get_instance_proc_addr(from.instance, name); };
  if (load == nullptr) load = reinterpret_cast<PFN_vkGetDeviceProcAddr>(of_instance("vkGetDeviceProcAddr"));
  const auto of_device = [&from, load](const char* name) { return load(from.device, name); };
#define TACHO_DETAIL_LOAD(name) vk.name = reinterpret_cast<PFN_##name>(of_instance(#name));
  TACHO_DETAIL_VULKAN_INSTANCE_FUNCTIONS(TACHO_DETAIL_LOAD)
#undef TACHO_DETAIL_LOAD
#define TACHO_DETAIL_LOAD(name) vk.name = reinterpret_cast<PFN_##name>(of_device(#name));
  TACHO_DETAIL_VULKAN_DEVICE_FUNCTIONS(TACHO_DETAIL_LOAD)
#undef TACHO_DETAIL_LOAD

  const PFN_vkVoidFunction reset = of_device("vkResetQueryPool");
  if (from.host_query_reset)
    vk.reset_on_host =
        reinterpret_cast<PFN_vkResetQueryPoolEXT>(reset != nullptr ? reset : of_device("vkResetQueryPoolEXT"));
  const bool is_khr = of_device("vkGetCalibratedTimestampsKHR") != nullptr;
  vk.get_calibrated_timestamps = reinterpret_cast<PFN_vkGetCalibratedTimestampsEXT>(
      of_device(is_khr ? "vkGetCalibratedTimestampsKHR" : "vkGetCalibratedTimestampsEXT"));
  vk.get_time_domains = reinterpret_cast<PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsEXT>(of_instance(
      is_khr ? "vkGetPhysicalDeviceCalibrateableTimeDomainsKHR" : "vkGetPhysicalDeviceCalibrateableTimeDomainsEXT"));
  return vk;
}

inline bool draws_or_computes(const VkQueueFamilyProperties& family) {
  return (family.queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) != 0;
}

// The queue's family; or if that is not known, all that draw or compute.
inline std::vector<VkQueueFamilyProperties> possible_families(const VulkanFunctions& vk, const VulkanDevice& of) {
  uint32_t count = 0;
  vk.vkGetPhysicalDeviceQueueFamilyProperties(of.physical_device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> all(count);
  vk.vkGetPhysicalDeviceQueueFamilyProperties(of.physical_device, &count, all.data());
  std::vector<VkQueueFamilyProperties> possible;
  for (uint32_t family = 0; family < count; ++family) {
    if (of.queue_family == VK_QUEUE_FAMILY_IGNORED ? draws_or_computes(all[family]) : family == of.queue_family)
      possible.push_back(all[family]);
  }
  return possible;
}

inline bool can_read_device_clock(const VulkanFunctions& vk, VkPhysicalDevice physical_device) {
  uint32_t count = 0;
  if (vk.get_calibrated_timestamps == nullptr || vk.get_time_domains == nullptr ||
      vk.get_time_domains(physical_device, &count, nullptr) != VK_SUCCESS)
    return false;
  std::vector<VkTimeDomainEXT> domains(count);
  return vk.get_time_domains(physical_device, &count, domains.data()) == VK_SUCCESS &&
         std::find(domains.begin(), domains.end(), VK_TIME_DOMAIN_DEVICE_EXT) != domains.end();
}

}  // namespace detail
}  // namespace tacho

#endif
