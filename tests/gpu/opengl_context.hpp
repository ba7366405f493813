// A context without a display, and some work for it.
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glext.h>

#include <array>
#include <cstdlib>

namespace gpu_test {

// Exits with 77 if the machine has no such driver.
inline EGLDisplay open_opengl(bool embedded = false) {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr);
  if (eglInitialize(display, nullptr, nullptr) == EGL_FALSE) std::_Exit(77);
  eglBindAPI(embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
  const std::array<EGLint, 5> version = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, embedded ? 0 : 3,
                                         EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version.data());
  if (context == EGL_NO_CONTEXT || eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_FALSE)
    std::_Exit(77);

  GLuint object = 0;
  glGenRenderbuffers(1, &object);
  glBindRenderbuffer(GL_RENDERBUFFER, object);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 1024, 1024);
  GLuint framebuffer = 0;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, object);
  return display;
}

inline void clear_screen(int times) {
  for (int i = 0; i < times; ++i) {
    glClearColor(static_cast<float>(i % 2), 0.5F, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glFlush();
  }
}

}  // namespace gpu_test
