// A zone that ends with its block.
#ifndef TACHO_TRACY_SCOPED_HPP
#define TACHO_TRACY_SCOPED_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <client/TracyProfiler.hpp>

namespace tracy {

class ScopedZone {
 public:
  // The macros bring a site of their own, and so take the same path as TRACE_SCOPE.
  TACHO_INLINE ScopedZone(tacho_detail_site& site, const char* name, int32_t depth, bool active) {
    if (prepare(depth, active)) tacho_detail_begin_scope(&site, name, TACHO_UNTIL_NUL, &scope_);
  }
  TACHO_INLINE ScopedZone(tacho_detail_site& site, tacho_text name, int32_t depth, bool active) {
    const tacho_detail_event event = {name, nullptr, nullptr, 0, TACHO_DETAIL_DYNAMIC_NAME};
    if (prepare(depth, active)) tacho_detail_record_scope(&site, &event, &scope_);
  }

  // Engines' own macros call these, in the forms of Tracy 0.11 and of later releases.
  TACHO_INLINE ScopedZone(const SourceLocationData* location, bool active = true) : ScopedZone(location, 0, active) {}
  TACHO_INLINE ScopedZone(const SourceLocationData* location, int32_t depth, bool active = true) {
    if (prepare(depth, active))
      tacho_tracy_begin_at(location->name, location->function, location->file, location->line, &scope_);
  }
  TACHO_INLINE ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
                          const char* name, size_t name_size, uint32_t /*color*/, int32_t depth, bool active = true) {
    if (prepare(depth, active))
      tacho_tracy_begin_transient({name, name_size}, {function, function_size}, {file, file_size}, line, &scope_);
  }
  TACHO_INLINE ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
                          const char* name, size_t name_size, uint32_t color, bool active = true)
      : ScopedZone(line, file, file_size, function, function_size, name, name_size, color, 0, active) {}
  TACHO_INLINE ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
                          const char* name, size_t name_size, int32_t depth, bool active = true)
      : ScopedZone(line, file, file_size, function, function_size, name, name_size, 0U, depth, active) {}
  TACHO_INLINE ScopedZone(uint32_t line, const char* file, size_t file_size, const char* function, size_t function_size,
                          const char* name, size_t name_size, bool active = true)
      : ScopedZone(line, file, file_size, function, function_size, name, name_size, 0U, 0, active) {}

  ScopedZone(const ScopedZone&) = delete;
  ScopedZone& operator=(const ScopedZone&) = delete;
  TACHO_INLINE ~ScopedZone() {
    if (IsActive()) tacho_detail_end_scope(&scope_);
  }

  TACHO_INLINE bool IsActive() const { return scope_.mark != 0; }
  TACHO_INLINE void Text(const char* text, size_t size) {
    if (IsActive()) tacho_tracy_text(&notes_, text, size);
  }
  TACHO_INLINE void Name(const char* name, size_t size) {
    if (IsActive()) tacho_tracy_rename(name, size);
  }
  TACHO_INLINE void Value(uint64_t value) {
    if (IsActive()) tacho_tracy_value(&notes_, value);
  }
  void Color(uint32_t /*color*/) {}

  void TextFmt(const char* format, ...) TACHO_TRACY_PRINTF(2, 3) {
    va_list arguments;
    va_start(arguments, format);
    if (IsActive()) tacho_tracy_format_text(&notes_, format, arguments);
    va_end(arguments);
  }
  void NameFmt(const char* format, ...) TACHO_TRACY_PRINTF(2, 3) {
    va_list arguments;
    va_start(arguments, format);
    if (IsActive()) tacho_tracy_format_name(format, arguments);
    va_end(arguments);
  }

 private:
  // Returns whether to begin the zone. Its call stack comes first, so that the zone's time does not include the walk.
  static TACHO_INLINE bool prepare(int32_t depth, bool active) {
    if (!active || !tacho_detail_on()) return false;
    if (depth > 0) tacho_detail_stack(TACHO_CAST(uint32_t, depth), TACHO_NULL);
    return true;
  }

  tacho_detail_scope scope_ = {0};
  tacho_tracy_notes notes_ = {0, 0};
};

}  // namespace tracy

#endif
