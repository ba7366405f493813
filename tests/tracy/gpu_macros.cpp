// Each of Tracy's GPU macros, only to be compiled. tests/gpu runs them.
#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <vulkan/vulkan.h>

#include <tracy/TracyOpenGL.hpp>
#include <tracy/TracyVulkan.hpp>

void draw_with_opengl() {
  TracyGpuContext;
  TracyGpuContextName("name", 4);
  TracyGpuZone("outer");
  { TracyGpuZoneC("coloured", 0xff); }
  { TracyGpuZoneS("with a stack", 8); }
  { TracyGpuZoneCS("with both", 0xff, 8); }
  TracyGpuNamedZone(a, "named", true);
  TracyGpuNamedZoneC(b, "named", 0xff, true);
  TracyGpuNamedZoneS(c, "named", 8, true);
  TracyGpuNamedZoneCS(d, "named", 0xff, 8, true);
  TracyGpuZoneTransient(e, "transient", true);
  TracyGpuZoneTransientS(f, "transient", 8, true);
  TracyGpuCollect;
}

void draw_with_vulkan() {
#ifdef TRACY_VK_USE_SYMBOL_TABLE
  TracyVkCtx context =
      TracyVkContext(nullptr, nullptr, nullptr, nullptr, nullptr, vkGetInstanceProcAddr, vkGetDeviceProcAddr);
  context =
      TracyVkContextCalibrated(nullptr, nullptr, nullptr, nullptr, nullptr, vkGetInstanceProcAddr, vkGetDeviceProcAddr);
  context = TracyVkContextHostCalibrated(nullptr, nullptr, nullptr, vkGetInstanceProcAddr, vkGetDeviceProcAddr);
#else
  TracyVkCtx context = TracyVkContext(nullptr, nullptr, nullptr, nullptr);
  context = TracyVkContextCalibrated(nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  context = TracyVkContextHostCalibrated(nullptr, nullptr, vkResetQueryPool, nullptr, nullptr);
#endif
  TracyVkContextName(context, "name", 4);
  TracyVkZone(context, nullptr, "outer");
  { TracyVkZoneC(context, nullptr, "coloured", 0xff); }
  { TracyVkZoneS(context, nullptr, "with a stack", 8); }
  { TracyVkZoneCS(context, nullptr, "with both", 0xff, 8); }
  TracyVkNamedZone(context, a, nullptr, "named", true);
  TracyVkNamedZoneC(context, b, nullptr, "named", 0xff, true);
  TracyVkNamedZoneS(context, c, nullptr, "named", 8, true);
  TracyVkNamedZoneCS(context, d, nullptr, "named", 0xff, 8, true);
  TracyVkZoneTransient(context, e, nullptr, "transient", true);
  TracyVkZoneTransientS(context, f, nullptr, "transient", 8, true);
  TracyVkCollect(context, nullptr);
  TracyVkCollectHost(context);
  TracyVkDestroy(context);
  static_cast<void>(context);
}
