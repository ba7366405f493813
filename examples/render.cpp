// Renders 120 frames with OpenGL, without a display, at 30 frames a second and with two frames in flight. One frame is
// slow because of the CPU, and one because of the GPU.
//
//   TACHO_TRACE=render.tacho ./render; tacho report render.tacho; tacho explain render.tacho
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <deque>
#include <tacho/opengl.hpp>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kSide = 256;
constexpr int kFrames = 120;
constexpr int kFrameWithLongPath = 40;
constexpr int kFrameWithManyLights = 80;

constexpr const char* kVertexShader = R"(#version 330 core
out vec2 place;
void main() {
  place = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
  gl_Position = vec4(place, 0, 1);
})";

constexpr const char* kFragmentShader = R"(#version 330 core
in vec2 place;
out vec4 colour;
void main() {
  float glow = 0.0;
  for (int i = 0; i < 8; ++i) glow += 0.01 / distance(place, vec2(sin(float(i)), cos(float(i))));
  colour = vec4(glow, glow * 0.5, 0.1, 1);
})";

bool open_context() {
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, nullptr);
  if (eglInitialize(display, nullptr, nullptr) == EGL_FALSE || eglBindAPI(EGL_OPENGL_API) == EGL_FALSE) return false;
  const std::array<EGLint, 5> version = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
  EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version.data());
  return context != EGL_NO_CONTEXT && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) == EGL_TRUE;
}

void prepare_drawing() {
  GLuint object = 0;
  glGenRenderbuffers(1, &object);
  glBindRenderbuffer(GL_RENDERBUFFER, object);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, kSide, kSide);
  GLuint framebuffer = 0;
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, object);
  glViewport(0, 0, kSide, kSide);
  glGenVertexArrays(1, &object);
  glBindVertexArray(object);

  const GLuint program = glCreateProgram();
  for (const auto& [type, source] :
       {std::pair(GL_VERTEX_SHADER, kVertexShader), std::pair(GL_FRAGMENT_SHADER, kFragmentShader)}) {
    const GLuint shader = glCreateShader(type);
    glShaderSource(shader, 1, &source, nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
  }
  glLinkProgram(program);
  glUseProgram(program);
  glEnable(GL_BLEND);
  glBlendFunc(GL_ONE, GL_ONE);
}

void draw_lights(int count) { glDrawArraysInstanced(GL_TRIANGLES, 0, 3, count); }

// GPUs differ a thousandfold, so the scene is sized for this one.
double lights_in_a_millisecond() {
  draw_lights(1);  // the driver compiles the shaders now
  glFinish();
  for (int lights = 1;; lights *= 2) {
    const Clock::time_point start = Clock::now();
    draw_lights(lights);
    glFinish();
    const std::chrono::duration<double, std::milli> taken = Clock::now() - start;
    if (taken > 20ms) return lights / taken.count();
  }
}

void compute_for(Clock::duration time) {
  for (const Clock::time_point end = Clock::now() + time; Clock::now() < end;) {
  }
}

void update(int frame) {
  TRACE_SCOPE("update");
  compute_for(2ms);
  TRACE_SCOPE("find paths");
  compute_for(frame == kFrameWithLongPath ? 200ms : 1ms);
}

void render(tacho::OpenGlQueue& gpu, int shadow_lights, int lights) {
  TRACE_SCOPE("render");
  TRACE_GL_SCOPE(gpu, "scene");
  glClear(GL_COLOR_BUFFER_BIT);
  {
    TRACE_GL_SCOPE(gpu, "shadows", "lights", shadow_lights);
    draw_lights(shadow_lights);
  }
  TRACE_GL_SCOPE(gpu, "lighting", "lights", lights);
  draw_lights(lights);
}

void wait_for(GLsync frame) {
  TRACE_SCOPE("wait for GPU");
  glClientWaitSync(frame, GL_SYNC_FLUSH_COMMANDS_BIT, GL_TIMEOUT_IGNORED);
  glDeleteSync(frame);
}

// Stands for the wait for the vertical blank.
void present() {
  TRACE_SCOPE_IN("idle", "present");
  constexpr Clock::duration kPeriod = 33'333us;
  std::this_thread::sleep_for(kPeriod - Clock::now().time_since_epoch() % kPeriod);
}

}  // namespace

int main() {
  if (!open_context()) {
    std::fputs("There is no OpenGL 3.3 without a display. On Debian: apt install libegl-mesa0 libgl1-mesa-dri\n",
               stderr);
    return 1;
  }
  prepare_drawing();
  const double speed = lights_in_a_millisecond();
  const auto lights_for = [speed](double milliseconds) { return std::max(static_cast<int>(speed * milliseconds), 1); };

  tacho::OpenGlQueue gpu{"gpu", eglGetProcAddress};
  std::deque<GLsync> in_flight;
  for (int frame = 0; frame < kFrames; ++frame) {
    TRACE_FRAME("main");
    update(frame);
    if (in_flight.size() == 2) {
      wait_for(in_flight.front());
      in_flight.pop_front();
    }
    gpu.collect();
    render(gpu, lights_for(frame == kFrameWithManyLights ? 300 : 2), lights_for(3));
    in_flight.push_back(glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
    glFlush();
    present();
  }
  TRACE_FRAME_END("main");

  std::array<unsigned char, 4> pixel{};
  glReadPixels(kSide / 2, kSide / 2, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel.data());
  std::printf("Rendered %d frames. The middle of the last is #%02x%02x%02x.\n", kFrames, pixel[0], pixel[1], pixel[2]);
}
