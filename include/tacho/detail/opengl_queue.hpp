// Times OpenGL's work with timestamp queries. Programs get it through <tacho/opengl.hpp>. This file is C++11, and needs
// no header of OpenGL.
#ifndef TACHO_DETAIL_OPENGL_QUEUE_HPP
#define TACHO_DETAIL_OPENGL_QUEUE_HPP

#include <stdlib.h>

#include <tacho/detail/queue.hpp>
#include <vector>

#if defined(_WIN32) && !defined(_WIN64)
#define TACHO_DETAIL_GL_CALL __stdcall
#else
#define TACHO_DETAIL_GL_CALL
#endif

namespace tacho {
namespace detail {

struct GlTimerFunctions {
  void(TACHO_DETAIL_GL_CALL* gen_queries)(int count, unsigned* ids);
  void(TACHO_DETAIL_GL_CALL* delete_queries)(int count, const unsigned* ids);
  void(TACHO_DETAIL_GL_CALL* query_counter)(unsigned id, unsigned target);
  void(TACHO_DETAIL_GL_CALL* get_query)(unsigned target, unsigned name, int* value);
  void(TACHO_DETAIL_GL_CALL* get_result32)(unsigned id, unsigned name, unsigned* value);
  void(TACHO_DETAIL_GL_CALL* get_result64)(unsigned id, unsigned name, uint64_t* value);
  void(TACHO_DETAIL_GL_CALL* get_integer64)(unsigned name, int64_t* value);
};

// Any of them may be null.
struct GlFunctions {
  const unsigned char*(TACHO_DETAIL_GL_CALL* get_string)(unsigned name);
  const unsigned char*(TACHO_DETAIL_GL_CALL* get_string_at)(unsigned name, unsigned index);
  void(TACHO_DETAIL_GL_CALL* get_integer)(unsigned name, int* value);
  void(TACHO_DETAIL_GL_CALL* bind_buffer)(unsigned target, unsigned buffer);
  void(TACHO_DETAIL_GL_CALL* flush)();
  GlTimerFunctions desktop;
  GlTimerFunctions embedded;  // of EXT_disjoint_timer_query
};

template <class Loader>
auto gl_address(Loader& load, const char* name) -> decltype(load(name)) {
  return load(name);
}

// GLX's loader takes unsigned characters.
template <class Address>
Address gl_address(Address (*load)(const unsigned char*), const char* name) {
  return load(reinterpret_cast<const unsigned char*>(name));
}

template <class Loader, class Function>
void load_gl(Loader& load, const char* name, Function& function) {
  const auto address = gl_address(load, name);
  static_assert(sizeof address == sizeof function, "tacho: a loader returns the address of a function");
  memcpy(&function, &address, sizeof function);
}

template <class Loader>
GlFunctions load_gl_functions(Loader& load) {
  GlFunctions gl = {};
  load_gl(load, "glGetString", gl.get_string);
  load_gl(load, "glGetStringi", gl.get_string_at);
  load_gl(load, "glGetIntegerv", gl.get_integer);
  load_gl(load, "glBindBuffer", gl.bind_buffer);
  load_gl(load, "glFlush", gl.flush);
  load_gl(load, "glGenQueries", gl.desktop.gen_queries);
  load_gl(load, "glDeleteQueries", gl.desktop.delete_queries);
  load_gl(load, "glQueryCounter", gl.desktop.query_counter);
  load_gl(load, "glGetQueryiv", gl.desktop.get_query);
  load_gl(load, "glGetQueryObjectuiv", gl.desktop.get_result32);
  load_gl(load, "glGetQueryObjectui64v", gl.desktop.get_result64);
  load_gl(load, "glGetInteger64v", gl.desktop.get_integer64);
  load_gl(load, "glGenQueriesEXT", gl.embedded.gen_queries);
  load_gl(load, "glDeleteQueriesEXT", gl.embedded.delete_queries);
  load_gl(load, "glQueryCounterEXT", gl.embedded.query_counter);
  load_gl(load, "glGetQueryivEXT", gl.embedded.get_query);
  load_gl(load, "glGetQueryObjectuivEXT", gl.embedded.get_result32);
  load_gl(load, "glGetQueryObjectui64vEXT", gl.embedded.get_result64);
  load_gl(load, "glGetInteger64vEXT", gl.embedded.get_integer64);
  return gl;
}

}  // namespace detail

// The work of one OpenGL context, which must be current whenever this object is used or destroyed. It calls no function
// of OpenGL until a scope is recorded.
class OpenGlQueue {
 public:
  // `load` is a function such as eglGetProcAddress or SDL_GL_GetProcAddress. `slots` is as in tacho_queue_info.
  template <class Loader>
  OpenGlQueue(const char* name, Loader load, uint32_t slots = 0)
      : OpenGlQueue(name, detail::load_gl_functions(load), slots) {}
  OpenGlQueue(const char* name, const detail::GlFunctions& functions, uint32_t slots = 0)
      : queue_(tacho_queue_info{name, slots, 0, 0, false}), gl_(functions) {}
  OpenGlQueue(const OpenGlQueue&) = delete;
  OpenGlQueue& operator=(const OpenGlQueue&) = delete;

  // Waits for the spans that are left. Without a current context, they are dropped.
  ~OpenGlQueue() {
    if (queries_.empty() || gl_.get_string(kGlVersion) == nullptr) return;
    collect(true);
    timer_.delete_queries(static_cast<int>(queries_.size()), queries_.data());
  }

  // Records the spans that the GPU has finished. Call it once a frame. It never waits.
  void collect() { collect(false); }

  Queue& queue() { return queue_; }

 private:
  friend class detail::QueueScope<OpenGlQueue>;

  enum : unsigned {
    kGlRenderer = 0x1F01,
    kGlVersion = 0x1F02,
    kGlExtensions = 0x1F03,
    kGlNumExtensions = 0x821D,
    kGlCounterBits = 0x8864,
    kGlResult = 0x8866,
    kGlResultAvailable = 0x8867,
    kGlTimestamp = 0x8E28,
    kGlGpuDisjoint = 0x8FBB,
    kGlQueryBuffer = 0x9192,
    kGlQueryBufferBinding = 0x9193
  };

  static const char* text_of(const unsigned char* text) {
    return text != nullptr ? reinterpret_cast<const char*>(text) : "";
  }
  int integer(unsigned name) const {
    int value = 0;
    gl_.get_integer(name, &value);
    return value;
  }

  // A core profile lists its extensions only one by one.
  bool has_extension(const char* name, bool one_by_one) const {
    if (!one_by_one) return strstr(text_of(gl_.get_string(kGlExtensions)), name) != nullptr;
    for (int index = gl_.get_string_at != nullptr ? integer(kGlNumExtensions) : 0; index-- > 0;) {
      if (strcmp(text_of(gl_.get_string_at(kGlExtensions, static_cast<unsigned>(index))), name) == 0) return true;
    }
    return false;
  }

  // Asks only what the context's version allows, so that the program never finds an error of ours.
  void prepare() {
    if (gl_.get_string == nullptr || gl_.get_integer == nullptr) return;
    const char* text = text_of(gl_.get_string(kGlVersion));
    if (*text == '\0') return;  // no context is current
    is_prepared_ = true;
    is_embedded_ = strncmp(text, "OpenGL ES", 9) == 0;
    char* minor = nullptr;
    const long major = strtol(text + strcspn(text, "0123456789"), &minor, 10);
    const long version = 10 * major + (*minor == '.' ? strtol(minor + 1, nullptr, 10) : 0);
    const bool has_timer = is_embedded_ ? has_extension("GL_EXT_disjoint_timer_query", false)
                                        : version >= 33 || has_extension("GL_ARB_timer_query", major >= 3);
    timer_ = is_embedded_ ? gl_.embedded : gl_.desktop;
    if (is_embedded_ && major >= 3) timer_.get_integer64 = gl_.desktop.get_integer64;
    if (!has_timer || timer_.gen_queries == nullptr || timer_.query_counter == nullptr) return;
    int bits = 0;
    timer_.get_query(kGlTimestamp, kGlCounterBits, &bits);
    if (bits <= 0) return;

    has_query_buffers_ = !is_embedded_ && gl_.bind_buffer != nullptr &&
                         (version >= 44 || has_extension("GL_ARB_query_buffer_object", major >= 3));
    // llvmpipe stamps a query tile by tile, unless the commands around it are flushed apart.
    flushes_ = gl_.flush != nullptr && strstr(text_of(gl_.get_string(kGlRenderer)), "llvmpipe") != nullptr;
    bits_ = static_cast<uint32_t>(bits);
    queries_.resize(2 * size_t{queue_.slots()});
    timer_.gen_queries(static_cast<int>(queries_.size()), queries_.data());
    was_disjoint();
    queue_.reset_clock(1, bits_);
    calibrate();
  }

  // A lost context leaves every result as it was, which is 0 here.
  void calibrate() {
    if (timer_.get_integer64 == nullptr) return;
    queue_.keep_calibrated([this](uint64_t& tick) {
      int64_t value = 0;
      timer_.get_integer64(kGlTimestamp, &value);
      tick = static_cast<uint64_t>(value);
      return value != 0;
    });
  }

  // Whether the timer has been disturbed since the last call, as by a change of the GPU's power state.
  bool was_disjoint() const { return is_embedded_ && integer(kGlGpuDisjoint) != 0; }

  void stamp(size_t query) const {
    if (flushes_) gl_.flush();
    timer_.query_counter(queries_[query], kGlTimestamp);
    if (flushes_) gl_.flush();
  }

  bool start(uint32_t slot) {
    if (!is_prepared_) prepare();
    queries_.empty() ? queue_.release(slot) : stamp(2 * size_t{slot});
    return !queries_.empty();
  }
  void stop(uint32_t slot) {
    stamp(2 * size_t{slot} + 1);
    queue_.end(slot);
  }

  // Queries finish in order, so the begin is available if the end is.
  bool is_finished(uint32_t slot) const {
    unsigned available = 0;
    timer_.get_result32(queries_[2 * size_t{slot} + 1], kGlResultAvailable, &available);
    return available != 0;
  }
  uint64_t result_of(size_t query) const {
    uint64_t tick = 0;
    timer_.get_result64(queries_[query], kGlResult, &tick);
    return tick;
  }

  void collect(bool waits) {
    Queue::Slots pending = queue_.pending();
    if (pending.empty()) return;
    // While a query buffer is bound, results would go into that instead.
    const auto query_buffer = static_cast<unsigned>(has_query_buffers_ ? integer(kGlQueryBufferBinding) : 0);
    if (query_buffer != 0) gl_.bind_buffer(kGlQueryBuffer, 0);

    const uint32_t* unfinished = pending.begin();
    for (; unfinished != pending.end() && (waits || is_finished(*unfinished)); ++unfinished) {
      if (waits) result_of(2 * size_t{*unfinished} + 1);
    }
    const bool is_disjoint = was_disjoint();
    if (is_disjoint) queue_.reset_clock(1, bits_);
    if (!is_disjoint) pending.after = unfinished;
    calibrate();
    for (const uint32_t slot : pending) {
      const uint64_t begin = is_disjoint ? 0 : result_of(2 * size_t{slot});
      const uint64_t end = is_disjoint ? 0 : result_of(2 * size_t{slot} + 1);
      if (begin != 0 && end != 0) queue_.resolve(slot, begin, end);
      queue_.release(slot);
    }
    if (query_buffer != 0) gl_.bind_buffer(kGlQueryBuffer, query_buffer);
  }

  Queue queue_;
  detail::GlFunctions gl_;
  detail::GlTimerFunctions timer_ = {};
  std::vector<unsigned> queries_ = {};  // two for each slot; none if the context has no timer
  uint32_t bits_ = 0;
  bool is_prepared_ = false;
  bool is_embedded_ = false;
  bool has_query_buffers_ = false;
  bool flushes_ = false;
};

}  // namespace tacho

#endif
