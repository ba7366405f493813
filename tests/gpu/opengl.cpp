// Times real OpenGL, through a loader that can spoil the driver's answers: opengl SCENE
// It prints how many calls the helper made, and how many of those asked for a result that was not known to be there.
#include <cstdio>
#include <set>
#include <string>
#include <string_view>
#include <tacho/opengl.hpp>
#include <thread>
#include <utility>

#include "tests/gpu/opengl_context.hpp"

namespace {

std::string_view scene;
int frame = 0;
int calls = 0;
int waits = 0;
std::set<GLuint> unfinished;

constexpr int kBadFrame = 5;
constexpr GLenum kGpuDisjoint = 0x8FBB;

bool is_lost() { return scene == "lost" && frame >= kBadFrame; }

// llvmpipe's clock is CLOCK_MONOTONIC.
std::uint64_t spoiled(std::uint64_t tick) {
  return scene == "drift" ? (tick + tick / 10'000 + 12'345'678) & 0xffff'ffff : tick;
}

const GLubyte* get_string(GLenum name) {
  ++calls;
  return glGetString(name);
}

void get_integer(GLenum name, GLint* value) {
  static bool has_told = false;
  glGetIntegerv(name, value);
  if (name == kGpuDisjoint && frame == kBadFrame) *value = std::exchange(has_told, true) ? 0 : 1;
}

void query_counter(GLuint id, GLenum target) {
  ++calls;
  if (!is_lost()) glQueryCounter(id, target);
  if (id % 2 == 0) unfinished.insert(id);  // Mesa counts from 1, so these are the ends
}

void get_query(GLenum target, GLenum name, GLint* value) {
  glGetQueryiv(target, name, value);
  if (scene == "drift") *value = 32;
  if (scene == "no_timer") *value = 0;
}

void get_result32(GLuint id, GLenum name, GLuint* value) {
  is_lost() ? static_cast<void>(*value = GL_TRUE) : glGetQueryObjectuiv(id, name, value);
  if (*value != 0) unfinished.erase(id);
}

void get_result64(GLuint id, GLenum name, GLuint64* value) {
  waits += static_cast<int>(unfinished.erase(id));
  if (is_lost()) return;
  glGetQueryObjectui64v(id, name, value);
  *value = spoiled(*value);
}

void get_integer64(GLenum name, GLint64* value) {
  if (is_lost()) return;
  glGetInteger64v(name, value);
  *value = static_cast<GLint64>(spoiled(static_cast<std::uint64_t>(*value)));
}

void* load(const char* full_name) {
  std::string_view name = full_name;
  if (name.ends_with("EXT")) name.remove_suffix(3);
  if (name == "glGetString") return reinterpret_cast<void*>(get_string);
  if (name == "glGetIntegerv") return reinterpret_cast<void*>(get_integer);
  if (name == "glQueryCounter") return reinterpret_cast<void*>(query_counter);
  if (name == "glGetQueryiv") return reinterpret_cast<void*>(get_query);
  if (name == "glGetQueryObjectuiv") return reinterpret_cast<void*>(get_result32);
  if (name == "glGetQueryObjectui64v") return reinterpret_cast<void*>(get_result64);
  if (name == "glGetInteger64v") return reinterpret_cast<void*>(get_integer64);
  return reinterpret_cast<void*>(eglGetProcAddress(full_name));
}

void draw(tacho::OpenGlQueue& gpu) {
  TRACE_SCOPE("render");
  TRACE_GL_SCOPE(gpu, "scene", "frame", frame);
  {
    TRACE_GL_SCOPE(gpu, "heavy");
    gpu_test::clear_screen(10);
  }
  TRACE_GL_SCOPE(gpu, "light");
}

// The true time of a query on the same clock, for comparison.
void mark_true_time(tacho::OpenGlQueue& gpu) {
  GLuint query = 0;
  glGenQueries(1, &query);
  std::array<GLuint64, 2> times{};
  for (GLuint64& time : times) {
    glQueryCounter(query, GL_TIMESTAMP);
    glGetQueryObjectui64v(query, GL_QUERY_RESULT, &time);
    if (&time != times.data()) break;
    { TRACE_GL_SCOPE(gpu, "probe"); }
    glFinish();
  }
  TRACE_INSTANT("around", "from", times[0], "to", times[1]);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  scene = argv[1];
  EGLDisplay display = gpu_test::open_opengl(scene == "disjoint");
  GLuint query_buffer = 0;
  if (scene == "query_buffer") {
    glGenBuffers(1, &query_buffer);
    glBindBuffer(GL_QUERY_BUFFER, query_buffer);
  }
  {
    tacho::OpenGlQueue gpu{"gpu", load, scene == "full" ? 6U : 0U};
    for (frame = 0; frame < 10; ++frame) {
      if (scene != "full") gpu.collect();
      if (scene == "drift") mark_true_time(gpu);
      draw(gpu);
      if (scene == "drift") std::this_thread::sleep_for(std::chrono::milliseconds(150));
      if (scene == "disjoint" || scene == "lost") glFinish();
    }
    std::printf("%d %d\n", calls, waits);
    if (scene == "no_context") eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  }
  GLint bound = 0;
  if (query_buffer != 0) glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
  const bool is_unchanged = glGetError() == GL_NO_ERROR && static_cast<GLuint>(bound) == query_buffer;
  std::fflush(stdout);
  tacho::stop();
  std::_Exit(is_unchanged ? 0 : 1);  // the driver frees nothing at exit
}
