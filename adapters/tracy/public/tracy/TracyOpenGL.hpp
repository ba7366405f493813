// Tracy's macros for OpenGL zones, on a tacho::OpenGlQueue. Include OpenGL's own header or loader first.
#ifndef TACHO_TRACY_OPENGL_HPP
#define TACHO_TRACY_OPENGL_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <tracy/Tracy.hpp>

#if defined(TACHO_TRACY_ENABLED) && !defined(TRACY_OPENGL_DISABLE)
#include <client/TachoTracyGpu.hpp>
#include <tacho/detail/opengl_queue.hpp>

#if !defined(GL_TIMESTAMP) && defined(GL_TIMESTAMP_EXT)
#define TACHO_TRACY_GL(name) name##EXT
#else
#define TACHO_TRACY_GL(name) name
#endif

namespace tracy {

// The program's names may be functions, pointers or objects, so each is called from a lambda. The queue lasts as long
// as the process, since Tracy has no call that ends a context.
inline void CreateGpuContext() {
  tacho::detail::GlFunctions gl = {};
  gl.get_string = [](unsigned name) -> const unsigned char* { return glGetString(static_cast<GLenum>(name)); };
#if defined(GL_VERSION_3_0) || defined(GL_ES_VERSION_3_0)
  gl.get_string_at = [](unsigned name, unsigned index) -> const unsigned char* {
    return glGetStringi(static_cast<GLenum>(name), index);
  };
#endif
  gl.get_integer = [](unsigned name, int* value) { glGetIntegerv(static_cast<GLenum>(name), value); };
  gl.bind_buffer = [](unsigned target, unsigned buffer) { glBindBuffer(static_cast<GLenum>(target), buffer); };
  gl.flush = [] { glFlush(); };
  tacho::detail::GlTimerFunctions& timer = gl.desktop;
  timer.gen_queries = [](int count, unsigned* ids) { TACHO_TRACY_GL(glGenQueries)(count, ids); };
  timer.query_counter = [](unsigned id, unsigned target) {
    TACHO_TRACY_GL(glQueryCounter)(id, static_cast<GLenum>(target));
  };
  timer.get_query = [](unsigned target, unsigned name, int* value) {
    TACHO_TRACY_GL(glGetQueryiv)(static_cast<GLenum>(target), static_cast<GLenum>(name), value);
  };
  timer.get_result32 = [](unsigned id, unsigned name, unsigned* value) {
    TACHO_TRACY_GL(glGetQueryObjectuiv)(id, static_cast<GLenum>(name), value);
  };
  timer.get_result64 = [](unsigned id, unsigned name, uint64_t* value) {
    TACHO_TRACY_GL(glGetQueryObjectui64v)(id, static_cast<GLenum>(name), reinterpret_cast<GLuint64*>(value));
  };
  timer.get_integer64 = [](unsigned name, int64_t* value) {
#ifdef GL_ES_VERSION_3_0
    glGetInteger64v(static_cast<GLenum>(name), reinterpret_cast<GLint64*>(value));
#else
    TACHO_TRACY_GL(glGetInteger64v)(static_cast<GLenum>(name), reinterpret_cast<GLint64*>(value));
#endif
  };
  gl.embedded = timer;
  auto* const queue = new tacho::OpenGlQueue("gpu", gl);
  tacho_tracy_name_queue(queue->queue());
  *tacho_tracy_opengl_queue() = queue;
}

inline tacho::OpenGlQueue* GetGpuQueue() { return static_cast<tacho::OpenGlQueue*>(*tacho_tracy_opengl_queue()); }
inline void NameGpuContext(const char* name, size_t size) {
  if (GetGpuQueue() != nullptr) GetGpuQueue()->queue().rename({name, size});
}
inline void CollectGpuZones() {
  if (GetGpuQueue() != nullptr) GetGpuQueue()->collect();
}

class GpuCtxScope : GpuZone<tacho::OpenGlQueue> {
 public:
  TACHO_INLINE GpuCtxScope(tacho_detail_site& site, const char* name, uint32_t dynamic, int32_t depth, bool active)
      : GpuZone(GetGpuQueue(), depth, active) {
    begin(site, name, dynamic);
  }

  // Engines' own macros call these.
  TACHO_INLINE GpuCtxScope(const SourceLocationData* location, bool active) : GpuCtxScope(location, 0, active) {}
  TACHO_INLINE GpuCtxScope(const SourceLocationData* location, int32_t depth, bool active)
      : GpuZone(GetGpuQueue(), depth, active) {
    begin(location);
  }
  TACHO_INLINE GpuCtxScope(uint32_t line, const char* file, size_t file_size, const char* function,
                           size_t function_size, const char* name, size_t name_size, bool active)
      : GpuCtxScope(line, file, file_size, function, function_size, name, name_size, 0, active) {}
  TACHO_INLINE GpuCtxScope(uint32_t line, const char* file, size_t file_size, const char* function,
                           size_t function_size, const char* name, size_t name_size, int32_t depth, bool active)
      : GpuZone(GetGpuQueue(), depth, active) {
    begin(tacho_text{name, name_size}, tacho_text{function, function_size}, tacho_text{file, file_size}, line);
  }
};

}  // namespace tracy

#define TracyGpuContext ::tracy::CreateGpuContext();
#define TracyGpuContextName(name, size) ::tracy::NameGpuContext(name, size);
#define TracyGpuCollect ::tracy::CollectGpuZones();
#define TACHO_TRACY_GL_ZONE(zone, name, dynamic, depth, active) \
  TACHO_TRACY_DECLARE_GPU_SITE(zone);                           \
  ::tracy::GpuCtxScope zone(TACHO_TRACY_SITE_OF(zone), name, dynamic, TACHO_TRACY_DEPTH(depth), active);
#else
namespace tracy {
struct SourceLocationData;
class GpuCtxScope {
 public:
  template <class... Any>
  explicit GpuCtxScope(const Any&...) {}
};
}  // namespace tracy

#define TracyGpuContext
#define TracyGpuContextName(name, size)
#define TracyGpuCollect
#define TACHO_TRACY_GL_ZONE(zone, name, dynamic, depth, active)
#endif

#define TracyGpuNamedZoneS(zone, name, depth, active) TACHO_TRACY_GL_ZONE(zone, name, 0, depth, active)
#define TracyGpuNamedZoneCS(zone, name, color, depth, active) TracyGpuNamedZoneS(zone, name, depth, active)
#define TracyGpuNamedZone(zone, name, active) TracyGpuNamedZoneS(zone, name, TRACY_CALLSTACK, active)
#define TracyGpuNamedZoneC(zone, name, color, active) TracyGpuNamedZone(zone, name, active)
#define TracyGpuZoneS(name, depth) TACHO_TRACY_SHADOWING(TracyGpuNamedZoneS(___tracy_gpu_zone, name, depth, true))
#define TracyGpuZoneCS(name, color, depth) TracyGpuZoneS(name, depth)
#define TracyGpuZone(name) TracyGpuZoneS(name, TRACY_CALLSTACK)
#define TracyGpuZoneC(name, color) TracyGpuZone(name)
#define TracyGpuZoneTransientS(zone, name, depth, active) \
  TACHO_TRACY_GL_ZONE(zone, name, TACHO_DETAIL_DYNAMIC_NAME, depth, active)
#define TracyGpuZoneTransient(zone, name, active) TracyGpuZoneTransientS(zone, name, TRACY_CALLSTACK, active)

#endif
