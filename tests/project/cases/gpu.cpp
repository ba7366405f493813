// The queue's macros and each helper whose API is installed, only to be compiled.
#include <tacho/queue.h>

#include <tacho/opengl.hpp>
#if __has_include(<vulkan/vulkan.h>)
#include <tacho/vulkan.hpp>

void draw(const tacho::VulkanDevice& device, VkCommandBuffer commands);
void draw(const tacho::VulkanDevice& device, VkCommandBuffer commands) {
  tacho::VulkanQueue gpu{"gpu", device};
  tacho::VulkanReplay replay{gpu, commands};
  TRACE_VK_SCOPE(gpu, commands, "scene");
  TRACE_VK_SCOPE_IN("gpu", replay, commands, "shadows", "lights", 3);
  gpu.collect(commands);
}
#endif

void (*load_like_glx(const unsigned char* name))();
void* load_like_sdl(const char* name);

uint32_t draw(const char* name, tacho_queue* queue);
uint32_t draw(const char* name, tacho_queue* queue) {
  tacho::OpenGlQueue glx{"glx", load_like_glx};
  tacho::OpenGlQueue sdl{"sdl", load_like_sdl, 64};
  tacho::OpenGlQueue own{"own", [](auto any) { return load_like_sdl(any); }};
  TRACE_GL_SCOPE(glx, "scene");
  TRACE_GL_SCOPE_IN("gpu", sdl, tacho::dynamic(name), "lights", 3);
  uint32_t slot = 0;
  TRACE_QUEUE_BEGIN(slot, queue, "pass", "name", name);
  return slot;
}
