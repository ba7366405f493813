// The functions behind Tracy's C++ macros, which engines also call from macros of their own.
#ifndef TACHO_TRACY_PROFILER_HPP
#define TACHO_TRACY_PROFILER_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <client/TachoTracyFunctions.h>

// Programs rely on Tracy's headers to include these.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include <common/TracySystem.hpp>

#ifdef TACHO_TRACY_ENABLED
namespace tracy {

struct SourceLocationData {
  const char* name;
  const char* function;
  const char* file;
  uint32_t line;
  uint32_t color;
};

enum class PlotFormatType : uint8_t { Number, Memory, Percentage, Watt };
enum class MessageSeverity : uint8_t { Trace, Debug, Info, Warning, Error, Fatal, COUNT };
enum class MessageSourceType : uint8_t { User, Tracy, COUNT };

using ParameterCallback = void (*)(void* data, uint32_t index, int32_t value);
using SourceContentsCallback = char* (*)(void* data, const char* file, size_t& size);

class Profiler {
 public:
  static int64_t GetTime() { return ___tracy_get_time(); }
  static bool IsConnected() { return ___tracy_connected() != 0; }
  static void SetProgramName(const char* name) { tacho_tracy_program_name(name); }
  static void RequestShutdown() { ___tracy_shutdown_profiler(); }
  static bool HasShutdownFinished() { return true; }

  static void SendFrameMark(const char* name) { ___tracy_emit_frame_mark(name); }
  static void EnterFiber(const char* fiber, int32_t /*group*/ = 0) { ___tracy_fiber_enter(fiber); }
  static void LeaveFiber() { ___tracy_fiber_leave(); }

  static void PlotData(const char* name, int64_t value) { ___tracy_emit_plot_int(name, value); }
  static void PlotData(const char* name, float value) { ___tracy_emit_plot_float(name, value); }
  static void PlotData(const char* name, double value) { ___tracy_emit_plot(name, value); }
  static void ConfigurePlot(const char* name, PlotFormatType format, bool step, bool fill, uint32_t color) {
    ___tracy_emit_plot_config(name, static_cast<int32_t>(format), step, fill, color);
  }

  // These are inlined, so that a call stack starts in the program's function.
  static TACHO_INLINE void LogString(MessageSourceType /*source*/, MessageSeverity severity, uint32_t /*color*/,
                                     int32_t depth, size_t size, const char* text) {
    ___tracy_emit_logString(static_cast<int8_t>(severity), 0, depth, size, text);
  }
  static TACHO_INLINE void LogString(MessageSourceType source, MessageSeverity severity, uint32_t color, int32_t depth,
                                     const char* text) {
    LogString(source, severity, color, depth, TACHO_UNTIL_NUL, text);
  }
  static TACHO_INLINE void Message(const char* text, size_t size, int32_t depth) {
    ___tracy_emit_message(text, size, depth);
  }
  static TACHO_INLINE void Message(const char* text, int32_t depth) { ___tracy_emit_messageL(text, depth); }
  static TACHO_INLINE void MessageColor(const char* text, size_t size, uint32_t color, int32_t depth) {
    ___tracy_emit_messageC(text, size, color, depth);
  }
  static TACHO_INLINE void MessageColor(const char* text, uint32_t color, int32_t depth) {
    ___tracy_emit_messageLC(text, color, depth);
  }
  static void MessageAppInfo(const char* text, size_t size) { ___tracy_emit_message_appinfo(text, size); }

  static void ParameterRegister(ParameterCallback /*callback*/, void* /*data*/) {}
  static void ParameterSetup(uint32_t /*index*/, const char* /*name*/, uint8_t /*type*/, int32_t /*value*/) {}
  static void SourceCallbackRegister(SourceContentsCallback /*callback*/, void* /*data*/) {}
};

inline Profiler& GetProfiler() {
  static Profiler profiler;
  return profiler;
}
inline void StartupProfiler() { ___tracy_startup_profiler(); }
inline void ShutdownProfiler() { ___tracy_shutdown_profiler(); }
inline bool IsProfilerStarted() { return ___tracy_profiler_started() != 0; }
inline bool ProfilerAvailable() { return true; }
inline bool BeginSamplingProfiling() { return ___tracy_begin_sampling_profiling() != 0; }
inline void EndSamplingProfiling() { ___tracy_end_sampling_profiling(); }

// For a source callback's result.
inline void* tracy_malloc(size_t size) { return malloc(size); }
inline void* tracy_malloc_fast(size_t size) { return malloc(size); }
inline void tracy_free(void* memory) { free(memory); }
inline void tracy_free_fast(void* memory) { free(memory); }

}  // namespace tracy
#endif

#endif
