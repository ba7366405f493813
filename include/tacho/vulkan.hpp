// Puts the work of a Vulkan queue on a track. docs/gpu.md is the manual.
//
//   tacho::VulkanQueue gpu{"gpu", {vkGetInstanceProcAddr, instance, physical_device, device, family, true}};
//   { TRACE_VK_SCOPE(gpu, command_buffer, "shadows"); draw(); }
//   gpu.collect();  // once a frame
#ifndef TACHO_VULKAN_HPP
#define TACHO_VULKAN_HPP

#include <tacho/queue.h>

#include <tacho/detail/vulkan_queue.hpp>

#define TACHO_VK_SCOPE(gpu, commands, ...) TACHO_DETAIL_QUEUE_SCOPE(__COUNTER__, gpu, (commands), "", __VA_ARGS__)
#define TACHO_VK_SCOPE_IN(category, gpu, commands, ...) \
  TACHO_DETAIL_QUEUE_SCOPE(__COUNTER__, gpu, (commands), category, __VA_ARGS__)

#ifndef TACHO_NO_SHORT_MACROS
#define TRACE_VK_SCOPE TACHO_VK_SCOPE
#define TRACE_VK_SCOPE_IN TACHO_VK_SCOPE_IN
#endif

#endif
