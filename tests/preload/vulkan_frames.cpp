// Presents 20 frames to an X window through the system's Vulkan loader. It exits with 77 if there is no device.
#define VK_USE_PLATFORM_XCB_KHR
#include <vulkan/vulkan.h>
#include <xcb/xcb.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr std::uint16_t kSide = 32;

void check(VkResult result, int status = 1) {
  if (result >= VK_SUCCESS) return;
  std::fprintf(stderr, "Vulkan's error %d\n", result);
  std::_Exit(status);
}

template <class Info>
Info info_of(VkStructureType type) {
  Info info{};
  info.sType = type;
  return info;
}

VkSurfaceKHR open_window(VkInstance instance) {
  auto surface_info = info_of<VkXcbSurfaceCreateInfoKHR>(VK_STRUCTURE_TYPE_XCB_SURFACE_CREATE_INFO_KHR);
  xcb_connection_t* display = surface_info.connection = xcb_connect(nullptr, nullptr);
  const xcb_screen_t* screen = xcb_setup_roots_iterator(xcb_get_setup(display)).data;
  surface_info.window = xcb_generate_id(display);
  xcb_create_window(display, XCB_COPY_FROM_PARENT, surface_info.window, screen->root, 0, 0, kSide, kSide, 0,
                    XCB_WINDOW_CLASS_INPUT_OUTPUT, screen->root_visual, 0, nullptr);
  VkSurfaceKHR surface{};
  check(vkCreateXcbSurfaceKHR(instance, &surface_info, nullptr, &surface));
  return surface;
}

VkDevice open_device(VkInstance instance) {
  std::uint32_t count = 1;
  VkPhysicalDevice physical{};
  check(vkEnumeratePhysicalDevices(instance, &count, &physical), 77);
  const float priority = 1;
  auto queue_info = info_of<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue_info.queueCount = 1;
  queue_info.pQueuePriorities = &priority;
  const char* const extension = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
  auto info = info_of<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  info.queueCreateInfoCount = info.enabledExtensionCount = 1;
  info.pQueueCreateInfos = &queue_info;
  info.ppEnabledExtensionNames = &extension;
  VkDevice device{};
  check(vkCreateDevice(physical, &info, nullptr, &device));
  return device;
}

VkSwapchainKHR make_swapchain(VkDevice device, VkSurfaceKHR surface) {
  auto info = info_of<VkSwapchainCreateInfoKHR>(VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR);
  info.surface = surface;
  info.minImageCount = 3;
  info.imageFormat = VK_FORMAT_B8G8R8A8_UNORM;
  info.imageExtent = {kSide, kSide};
  info.imageArrayLayers = 1;
  info.imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
  info.preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR;
  info.compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR;
  info.presentMode = VK_PRESENT_MODE_FIFO_KHR;
  VkSwapchainKHR swapchain{};
  check(vkCreateSwapchainKHR(device, &info, nullptr, &swapchain));
  return swapchain;
}

}  // namespace

int main() {
  const std::array extensions = {VK_KHR_SURFACE_EXTENSION_NAME, VK_KHR_XCB_SURFACE_EXTENSION_NAME};
  auto info = info_of<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  VkInstance instance{};
  check(vkCreateInstance(&info, nullptr, &instance), 77);
  VkSurfaceKHR surface = open_window(instance);
  VkDevice device = open_device(instance);
  VkSwapchainKHR swapchain = make_swapchain(device, surface);
  VkQueue queue{};
  vkGetDeviceQueue(device, 0, 0, &queue);
  const auto semaphore_info = info_of<VkSemaphoreCreateInfo>(VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO);
  VkSemaphore acquired{};
  check(vkCreateSemaphore(device, &semaphore_info, nullptr, &acquired));

  for (int frame = 0; frame < 20; ++frame) {
    std::uint32_t image = 0;
    check(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, acquired, VK_NULL_HANDLE, &image));
    auto present = info_of<VkPresentInfoKHR>(VK_STRUCTURE_TYPE_PRESENT_INFO_KHR);
    present.waitSemaphoreCount = present.swapchainCount = 1;
    present.pWaitSemaphores = &acquired;
    present.pSwapchains = &swapchain;
    present.pImageIndices = &image;
    check(vkQueuePresentKHR(queue, &present));
    check(vkQueueWaitIdle(queue));
  }
  vkDestroySemaphore(device, acquired, nullptr);
  vkDestroySwapchainKHR(device, swapchain, nullptr);
  vkDestroyDevice(device, nullptr);
  vkDestroySurfaceKHR(instance, surface, nullptr);
  vkDestroyInstance(instance, nullptr);
}
