// Frames, plots, messages, sections, fibers, and the state of the profiler.
#include "adapters/tracy/events.hpp"
#include "adapters/tracy/locations.hpp"

using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

namespace {

constinit std::atomic<bool> is_shut_down = false;
constinit std::atomic<bool> has_plot_formats = false;
constinit thread_local bool is_in_fiber = false;

// The name of the series that FrameMark marks.
tacho_text frame_name(const char* name) { return tacho_dynamic(name != nullptr ? name : "frame"); }

LocationKey plot_key(const char* name) { return {LocationKey::Use::plot, view_of(tacho_dynamic(name))}; }

// Each type of value has its own instance, and so its own sources.
template <std::uint32_t kType>
void plot(const char* name, tacho_arg value) {
  // Indexed by TracyPlotFormatEnum.
  static constinit std::array<EventSource, 4> sources = {{{TACHO_KIND_COUNTER},
                                                          {TACHO_KIND_COUNTER, "", "B"},
                                                          {TACHO_KIND_COUNTER, "", "%"},
                                                          {TACHO_KIND_COUNTER, "", "W"}}};
  if (!tacho_detail_on()) return;
  const Location* configured = has_plot_formats ? find_location(plot_key(name)) : nullptr;
  const auto format = static_cast<std::size_t>(configured != nullptr ? configured->format.load() : 0);
  sources[format < sources.size() ? format : 0].record_named(tacho_dynamic(name), {value});
}

void message(int severity, tacho_text text, std::int32_t depth, const void* caller) {
  // Indexed by TracyMessageSeverity.
  static constexpr std::array kSeverities = {"trace", "debug", "info", "warning", "error", "fatal"};
  static constinit EventSource source(TACHO_KIND_INSTANT);
  if (!source.is_recorded()) return;
  const bool is_known = severity >= TracyMessageSeverityTrace && severity <= TracyMessageSeverityFatal;
  record_stack(depth, caller);
  source.record("message", {tacho_string("severity", kSeverities[is_known ? severity : TracyMessageSeverityInfo]),
                            tacho_sized_string("text", text)});
}

}  // namespace

void ___tracy_emit_frame_mark(const char* name) {
  static constinit EventSource source(TACHO_KIND_FRAME);
  source.record_named(frame_name(name));
}
void ___tracy_emit_frame_mark_start(const char* name) { ___tracy_emit_frame_mark(name); }
void ___tracy_emit_frame_mark_end(const char* name) {
  static constinit EventSource source(TACHO_KIND_FRAME_END);
  source.record_named(frame_name(name));
}
void ___tracy_emit_frame_image(const void* /*image*/, std::uint16_t /*width*/, std::uint16_t /*height*/,
                               std::uint8_t /*offset*/, std::int32_t /*flip*/) {}

void ___tracy_emit_plot(const char* name, double value) { plot<TACHO_TYPE_DOUBLE>(name, tacho_double("value", value)); }
void ___tracy_emit_plot_float(const char* name, float value) {
  plot<TACHO_TYPE_FLOAT>(name, tacho_float("value", value));
}
void ___tracy_emit_plot_int(const char* name, std::int64_t value) {
  plot<TACHO_TYPE_INT>(name, tacho_int("value", value));
}
// The format is kept while nothing records, for a recording that starts later.
void ___tracy_emit_plot_config(const char* name, std::int32_t format, std::int32_t /*step*/, std::int32_t /*fill*/,
                               std::uint32_t /*color*/) {
  if (Location* configured = find_or_add_location(plot_key(name))) configured->format = format;
  has_plot_formats = true;
}

void ___tracy_emit_logString(std::int8_t severity, std::int32_t /*color*/, std::int32_t depth, std::size_t size,
                             const char* text) {
  message(severity, {text, size}, depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_logStringL(std::int8_t severity, std::int32_t /*color*/, std::int32_t depth, const char* text) {
  message(severity, tacho_dynamic(text), depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_message(const char* text, std::size_t size, std::int32_t depth) {
  message(TracyMessageSeverityInfo, {text, size}, depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_messageL(const char* text, std::int32_t depth) {
  message(TracyMessageSeverityInfo, tacho_dynamic(text), depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_messageC(const char* text, std::size_t size, std::uint32_t /*color*/, std::int32_t depth) {
  message(TracyMessageSeverityInfo, {text, size}, depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_messageLC(const char* text, std::uint32_t /*color*/, std::int32_t depth) {
  message(TracyMessageSeverityInfo, tacho_dynamic(text), depth, TACHO_TRACY_CALLER());
}

void ___tracy_emit_message_appinfo(const char* text, std::size_t size) {
  static constinit std::atomic<unsigned> count = 0;
  tacho_detail_set_metadata(tacho_dynamic(NumberedKey("app_info", count++).c_str()), {text, size});
}
void tacho_tracy_program_name(const char* name) { tacho_set_metadata("program_name", name); }

// An async span's end must repeat its name, and a section's end has only its id. So all sections have one name.
std::uint32_t tacho_tracy_section_enter(std::uint16_t category, const char* format, ...) {
  static constinit EventSource source(TACHO_KIND_ASYNC_BEGIN);
  static constinit std::atomic<std::uint32_t> last_id = 0;
  if (!source.is_recorded()) return 0;
  const std::uint32_t id = ++last_id;
  std::va_list arguments;
  va_start(arguments, format);
  with_formatted(format, arguments, [&](tacho_text text) {
    source.record("section",
                  {tacho_uint("id", id), tacho_sized_string("text", text), tacho_uint("category", category)});
  });
  va_end(arguments);
  return id;
}
void tacho_tracy_section_leave(std::uint32_t id) {
  static constinit EventSource source(TACHO_KIND_ASYNC_END);
  if (id != 0) source.record("section", {tacho_uint("id", id)});
}
void tacho_tracy_section_setup(std::uint16_t category, const char* format, ...) {
  std::array<char, 32> key{};
  std::snprintf(key.data(), key.size(), "section_category_%u", unsigned{category});
  std::va_list arguments;
  va_start(arguments, format);
  with_formatted(format, arguments,
                 [&](tacho_text name) { tacho_detail_set_metadata(tacho_dynamic(key.data()), name); });
  va_end(arguments);
}

// Tracy's fibers do not nest: entering one leaves the last.
TACHO_DETAIL_OUT_OF_LINE void ___tracy_fiber_enter(const char* fiber) {
  static constinit EventSource source(TACHO_KIND_FIBER_ENTER);
  ___tracy_fiber_leave();
  is_in_fiber = true;
  source.record_named(tacho_dynamic(fiber), {tacho_pointer("id", fiber)});
}
TACHO_DETAIL_OUT_OF_LINE void ___tracy_fiber_leave() {
  if (is_in_fiber) tacho_fiber_leave();
  is_in_fiber = false;
}

void ___tracy_set_thread_name(const char* name) { tacho_set_thread_name(name); }
std::int64_t ___tracy_get_time() { return tacho_now(); }
std::int32_t ___tracy_connected() {
  // TACHO_KIND_ARGS events are recorded whatever categories are selected, so this tests only whether anything records.
  static constinit EventSource source(TACHO_KIND_ARGS);
  return source.is_recorded() ? 1 : 0;
}

// The recording follows TACHO_TRACE and the life of the process, not these calls.
void ___tracy_startup_profiler() { is_shut_down = false; }
void ___tracy_shutdown_profiler() {
  is_shut_down = true;
  tacho_flush();
}
std::int32_t ___tracy_profiler_started() { return is_shut_down ? 0 : 1; }

// TACHO_COLLECT decides whether there are samples.
int ___tracy_begin_sampling_profiling() { return 0; }
void ___tracy_end_sampling_profiling() {}
int ___tracy_begin_sampling_profiler() { return 0; }
void ___tracy_end_sampling_profiler() {}
