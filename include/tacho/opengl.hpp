// Puts the work of an OpenGL or OpenGL ES context on a track. docs/gpu.md is the manual.
//
//   tacho::OpenGlQueue gpu{"gpu", eglGetProcAddress};
//   { TRACE_GL_SCOPE(gpu, "shadows"); draw(); }
//   gpu.collect();  // once a frame
#ifndef TACHO_OPENGL_HPP
#define TACHO_OPENGL_HPP

#include <tacho/queue.h>

#include <tacho/detail/opengl_queue.hpp>

#define TACHO_GL_SCOPE(gpu, ...) TACHO_DETAIL_QUEUE_SCOPE(__COUNTER__, gpu, (), "", __VA_ARGS__)
#define TACHO_GL_SCOPE_IN(category, gpu, ...) TACHO_DETAIL_QUEUE_SCOPE(__COUNTER__, gpu, (), category, __VA_ARGS__)

#ifndef TACHO_NO_SHORT_MACROS
#define TRACE_GL_SCOPE TACHO_GL_SCOPE
#define TRACE_GL_SCOPE_IN TACHO_GL_SCOPE_IN
#endif

#endif
