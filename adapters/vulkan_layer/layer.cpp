// A Vulkan layer that marks a frame at each vkQueuePresentKHR(), and passes every other call on untouched.
#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>
#include <vulkan/vulkan.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <string_view>

#include "adapters/preload/frames.hpp"

namespace tacho::vulkan_layer {
namespace {

// The functions of the next layer, or of the driver.
struct NextInstance {
  VkInstance instance;
  PFN_vkGetInstanceProcAddr find;
  PFN_vkDestroyInstance destroy;
};
struct NextDevice {
  PFN_vkGetDeviceProcAddr find;
  PFN_vkDestroyDevice destroy;
  PFN_vkQueuePresentKHR present;
};

// A handle points to the loader's dispatch table. An instance shares that with its physical devices, and a device with
// its queues.
template <class Next>
class ByHandle {
 public:
  // The table is never destroyed, since a program may destroy its device in a destructor of its own.
  static ByHandle& table() {
    static auto* const all = new ByHandle;
    return *all;
  }

  void add(const void* handle, const Next& next) {
    const std::lock_guard held(mutex_);
    entries_[key_of(handle)] = next;
  }
  Next get(const void* handle) {
    const std::lock_guard held(mutex_);
    const auto found = entries_.find(key_of(handle));
    return found != entries_.end() ? found->second : Next{};
  }
  void remove(const void* handle) {
    const std::lock_guard held(mutex_);
    entries_.erase(key_of(handle));
  }

 private:
  static const void* key_of(const void* handle) { return *static_cast<const void* const*>(handle); }

  std::mutex mutex_;
  std::map<const void*, Next> entries_;
};
using Instances = ByHandle<NextInstance>;
using Devices = ByHandle<NextDevice>;

// Takes this layer's link out of the list that the loader has attached to a create info.
template <class LoaderInfo>
auto take_link(const void* extensions, VkStructureType type) {
  auto* info = static_cast<LoaderInfo*>(const_cast<void*>(extensions));
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
    info = static_cast<LoaderInfo*>(const_cast<void*>(info->pNext));
  const auto link = *info->u.pLayerInfo;
  info->u.pLayerInfo = link.pNext;
  return link;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  const PFN_vkGetInstanceProcAddr find =
      take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          .pfnNextGetInstanceProcAddr;
  const VkResult result =
      reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(info, allocator, instance);
  if (result != VK_SUCCESS) return result;
  const auto destroy = reinterpret_cast<PFN_vkDestroyInstance>(find(*instance, "vkDestroyInstance"));
  Instances::table().add(*instance, {*instance, find, destroy});
  return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  const auto link = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      link.pfnNextGetInstanceProcAddr(Instances::table().get(physical).instance, "vkCreateDevice"));
  const VkResult result = create(physical, info, allocator, device);
  if (result != VK_SUCCESS) return result;
  const PFN_vkGetDeviceProcAddr find = link.pfnNextGetDeviceProcAddr;
  Devices::table().add(*device, {find, reinterpret_cast<PFN_vkDestroyDevice>(find(*device, "vkDestroyDevice")),
                                 reinterpret_cast<PFN_vkQueuePresentKHR>(find(*device, "vkQueuePresentKHR"))});
  return result;
}

template <class Table, class Handle>
void destroy(Handle handle, const VkAllocationCallbacks* allocator) {
  if (handle == nullptr) return;
  const auto next = Table::table().get(handle);
  Table::table().remove(handle);
  next.destroy(handle, allocator);
}

VkResult present(VkQueue queue, const VkPresentInfoKHR* info) {
  return preload::present_frame([&] { return Devices::table().get(queue).present(queue, info); });
}

template <class Function>
PFN_vkVoidFunction erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction find_device_function(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return erased(find_device_function);
  if (wanted == "vkDestroyDevice") return erased(destroy<Devices, VkDevice>);
  const NextDevice next = Devices::table().get(device);
  if (wanted == "vkQueuePresentKHR" && next.present != nullptr) return erased(present);
  return next.find != nullptr ? next.find(device, name) : nullptr;
}

PFN_vkVoidFunction find_instance_function(VkInstance instance, const char* name) {
  const std::array<std::pair<std::string_view, PFN_vkVoidFunction>, 5> own = {{
      {"vkGetInstanceProcAddr", erased(find_instance_function)},
      {"vkGetDeviceProcAddr", erased(find_device_function)},
      {"vkCreateInstance", erased(create_instance)},
      {"vkDestroyInstance", erased(destroy<Instances, VkInstance>)},
      {"vkCreateDevice", erased(create_device)},
  }};
  for (const auto& [own_name, function] : own) {
    if (own_name == name) return function;
  }
  const NextInstance next = instance != nullptr ? Instances::table().get(instance) : NextInstance{};
  return next.find != nullptr ? next.find(instance, name) : nullptr;
}

}  // namespace

// layer.json gives the loader this name.
extern "C" [[gnu::visibility("default")]] VkResult tacho_vulkan_negotiate(VkNegotiateLayerInterface* interface) {
  constexpr std::uint32_t kInterfaceVersion = 2;
  if (interface->loaderLayerInterfaceVersion < kInterfaceVersion) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = kInterfaceVersion;
  interface->pfnGetInstanceProcAddr = find_instance_function;
  interface->pfnGetDeviceProcAddr = find_device_function;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}

}  // namespace tacho::vulkan_layer
