// A Vulkan device under the validation layer, and some work for it.
#pragma once

#include <vulkan/vulkan.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>

namespace gpu_test {

template <class Info>
Info info_of(VkStructureType type) {
  Info info{};
  info.sType = type;
  return info;
}

inline void check(VkResult result, int status = 1) {
  if (result >= VK_SUCCESS) return;
  std::fprintf(stderr, "Vulkan's error %d\n", result);
  std::_Exit(status);
}

// Any message of the layer ends the process with 1. Without a driver or the layer, it exits with 77.
class ValidatedDevice {
 public:
  ValidatedDevice(bool has_host_reset, bool has_calibration) {
    create_instance();
    std::uint32_t count = 1;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical), 77);
    const float priority = 1;
    auto queue_info = info_of<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queue_info.queueCount = 1;
    queue_info.pQueuePriorities = &priority;
    auto features = info_of<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    features.hostQueryReset = has_host_reset ? VK_TRUE : VK_FALSE;
    const char* const extension = VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME;
    auto info = info_of<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    info.pNext = &features;
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue_info;
    info.enabledExtensionCount = has_calibration ? 1 : 0;
    info.ppEnabledExtensionNames = &extension;
    check(vkCreateDevice(physical, &info, nullptr, &device), 77);
    vkGetDeviceQueue(device, 0, 0, &queue);
    create_buffer();
  }
  ValidatedDevice(const ValidatedDevice&) = delete;
  ValidatedDevice& operator=(const ValidatedDevice&) = delete;

  // The layer then reports any object that is left.
  ~ValidatedDevice() {
    for (VkCommandPool pool : pools_) vkDestroyCommandPool(device, pool, nullptr);
    vkDestroyBuffer(device, buffer_, nullptr);
    vkFreeMemory(device, memory_, nullptr);
    vkDestroyDevice(device, nullptr);
  }

  // Each has a pool of its own, so that any thread may record it.
  VkCommandBuffer make_commands() {
    auto pool_info = info_of<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    pool_info.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    check(vkCreateCommandPool(device, &pool_info, nullptr, &pools_.emplace_back()));
    auto info = info_of<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
    info.commandPool = pools_.back();
    info.commandBufferCount = 1;
    VkCommandBuffer commands{};
    check(vkAllocateCommandBuffers(device, &info, &commands));
    return commands;
  }

  template <class Record>
  void record(VkCommandBuffer commands, const Record& add_commands) const {
    const auto info = info_of<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    check(vkBeginCommandBuffer(commands, &info));
    add_commands();
    check(vkEndCommandBuffer(commands));
  }

  void fill(VkCommandBuffer commands) const { vkCmdFillBuffer(commands, buffer_, 0, VK_WHOLE_SIZE, 0x12345678); }

  void submit(VkCommandBuffer commands) const {
    auto info = info_of<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    info.commandBufferCount = 1;
    info.pCommandBuffers = &commands;
    check(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
  }
  void wait() const { check(vkQueueWaitIdle(queue)); }

  VkInstance instance{};
  VkPhysicalDevice physical{};
  VkDevice device{};
  VkQueue queue{};

 private:
  void create_instance() {
    auto application = info_of<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_2;
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const char* const extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    auto info = info_of<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    info.pApplicationInfo = &application;
    info.enabledLayerCount = info.enabledExtensionCount = 1;
    info.ppEnabledLayerNames = &layer;
    info.ppEnabledExtensionNames = &extension;
    check(vkCreateInstance(&info, nullptr, &instance), 77);

    auto messages =
        info_of<VkDebugUtilsMessengerCreateInfoEXT>(VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT);
    messages.messageSeverity =
        VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
    messages.messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT;
    messages.pfnUserCallback = [](VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                                  const VkDebugUtilsMessengerCallbackDataEXT* message, void*) -> VkBool32 {
      std::fprintf(stderr, "%s\n", message->pMessage);
      std::_Exit(1);
    };
    VkDebugUtilsMessengerEXT messenger{};
    check(reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"))(instance, &messages, nullptr, &messenger));
  }

  void create_buffer() {
    auto info = info_of<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    info.size = 8 << 20;
    info.usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    check(vkCreateBuffer(device, &info, nullptr, &buffer_));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device, buffer_, &needs);
    auto memory = info_of<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    memory.allocationSize = needs.size;
    memory.memoryTypeIndex = static_cast<std::uint32_t>(__builtin_ctz(needs.memoryTypeBits));
    check(vkAllocateMemory(device, &memory, nullptr, &memory_));
    check(vkBindBufferMemory(device, buffer_, memory_, 0));
  }

  std::deque<VkCommandPool> pools_;
  VkBuffer buffer_{};
  VkDeviceMemory memory_{};
};

}  // namespace gpu_test
