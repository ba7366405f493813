// Tacho for C++17. docs/instrumenting.md is the manual.
//
//   void update() {
//     TRACE_SCOPE();
//     ...
//   }
#ifndef TACHO_TACHO_HPP
#define TACHO_TACHO_HPP

#include <tacho/detail/api.h>

#include <tacho/detail/macros.hpp>

namespace tacho {

using Id128 = tacho_id128;
using Options = tacho_options;
using Error = tacho_error;

// A name that is known only at run time, from a C string, std::string or std::string_view. It is copied.
template <class Text>
TACHO_INLINE tacho_text dynamic(const Text& text) {
  return detail::text_of(text);
}
TACHO_INLINE tacho_text dynamic(const char* data, size_t size) { return {data, size}; }

namespace detail {
TACHO_INLINE const char* c_string(const char* text) { return text; }
template <class Text>
TACHO_INLINE auto c_string(const Text& text) -> decltype(text.c_str()) {
  return text.c_str();
}
}  // namespace detail

// <tacho/detail/api.h> says what each of these does.
TACHO_INLINE bool start(const Options& options, Error* error = nullptr) { return tacho_start_with(&options, error); }
template <class Path, std::enable_if_t<detail::kIsText<Path>, int> = 0>
TACHO_INLINE bool start(const Path& path) {
  return tacho_start(detail::c_string(detail::narrowed(path)));
}
TACHO_INLINE int64_t now() { return tacho_now(); }
TACHO_INLINE void stop() { tacho_stop(); }
TACHO_INLINE bool flush() { return tacho_flush(); }
TACHO_INLINE void pause() { tacho_pause(); }
TACHO_INLINE void resume() { tacho_resume(); }
template <class Path>
TACHO_INLINE bool snapshot(const Path& path) {
  return tacho_snapshot(detail::c_string(detail::narrowed(path)));
}
template <class Text = const char*>
TACHO_INLINE void trigger(const Text& reason = "") {
  tacho_trigger(detail::c_string(reason));
}
template <class Text>
TACHO_INLINE void set_thread_name(const Text& name) {
  tacho_detail_set_thread_name(detail::text_of(name));
}
template <class Key, class Value>
TACHO_INLINE void set_metadata(const Key& key, const Value& value) {
  tacho_detail_set_metadata(detail::text_of(key), detail::text_of(detail::narrowed(value)));
}

}  // namespace tacho

#endif
