// What Tracy's OpenGL and Vulkan zones share.
#ifndef TACHO_TRACY_GPU_HPP
#define TACHO_TRACY_GPU_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <tacho/detail/queue.hpp>
#include <tracy/Tracy.hpp>

extern "C" {
// Names the queue "gpu", "gpu2" and so on.
TRACY_API void tacho_tracy_name_queue(tacho_queue* queue);
// The calling thread's tacho::OpenGlQueue.
TRACY_API void** tacho_tracy_opengl_queue(void);
TRACY_API uint32_t tacho_tracy_queue_begin(tacho_queue* queue, tacho_text name, tacho_text function, tacho_text file,
                                           uint32_t line);
}

namespace tracy {

// A zone on a tacho::OpenGlQueue or a tacho::VulkanQueue, which may be null.
template <class Timer>
class GpuZone {
 public:
  GpuZone(const GpuZone&) = delete;
  GpuZone& operator=(const GpuZone&) = delete;
  ~GpuZone() {
    if (is_active_) scope_.~Scope();
  }

 protected:
  TACHO_INLINE GpuZone(Timer* timer, int32_t depth, bool active)
      : is_active_(active && timer != nullptr && tacho_detail_on()) {
    if (is_active_) new (&scope_) Scope(*timer);
    if (is_active_ && depth > 0) tacho_detail_stack(TACHO_CAST(uint32_t, depth), TACHO_NULL);
  }

  template <class... Commands>
  void begin(tacho_detail_site& site, const char* name, uint32_t dynamic, Commands... commands) {
    if (!is_active_ || !scope_.ticket.admit(&site)) return;
    scope_.ticket.begin({tacho_dynamic(name), nullptr, nullptr, 0, dynamic});
    scope_.start(commands...);
  }

  template <class... Commands>
  void begin(tacho_text name, tacho_text function, tacho_text file, uint32_t line, Commands... commands) {
    if (!is_active_) return;
    scope_.ticket.slot = tacho_tracy_queue_begin(scope_.ticket.queue, name, function, file, line);
    scope_.start(commands...);
  }

  template <class... Commands>
  void begin(const SourceLocationData* at, Commands... commands) {
    begin(tacho_dynamic(at->name), tacho_dynamic(at->function), tacho_dynamic(at->file), at->line, commands...);
  }

 private:
  typedef tacho::detail::QueueScope<Timer> Scope;

  bool is_active_;
  union {
    Scope scope_;
  };
};

}  // namespace tracy

#define TACHO_TRACY_DECLARE_GPU_SITE(variable)               \
  static tacho_detail_site TACHO_TRACY_SITE_OF(variable) = { \
      0, 0, TACHO_KIND_SPAN, 0, TACHO_CAST(uint32_t, TracyLine), "", TracyFile, TracyFunction}

#endif
