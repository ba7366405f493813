// Records the events that have no place in the program's source, because Tracy's interface gives none.
#pragma once

#include <tacho/tacho.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#include <client/TachoTracyFunctions.h>

#ifdef _MSC_VER
#include <intrin.h>
#define TACHO_TRACY_CALLER() _ReturnAddress()
#else
#define TACHO_TRACY_CALLER() __builtin_return_address(0)
#endif

namespace tacho::tracy_adapter {

// One site for such events. They all have the same keys, types and unit, and either one name or each its own.
class EventSource {
 public:
  constexpr EventSource(tacho_kind kind, const char* category = "", const char* unit = "")
      : site_{0, 0, static_cast<std::uint16_t>(kind), 0, 0, category, "", ""}, unit_(unit) {}

  bool is_recorded() { return tacho_detail_on() && tacho_detail_admitted(&site_, nullptr); }

  void record(const char* name, std::initializer_list<tacho_arg> args, std::uint32_t dynamic = 0) {
    record(tacho_dynamic(name), args, dynamic);
  }
  void record_named(tacho_text name, std::initializer_list<tacho_arg> args = {}) {
    record(name, args, TACHO_DETAIL_DYNAMIC_NAME);
  }

  // A short cut for an event whose one argument is a number. After false, call record().
  bool try_record(std::uint64_t number) { return tacho_detail_on() && tacho_detail_try_words(&site_, &number, 1); }

 private:
  void record(tacho_text name, std::initializer_list<tacho_arg> args, std::uint32_t dynamic) {
    const tacho_detail_event event{name, unit_, args.begin(), static_cast<std::uint32_t>(args.size()), dynamic};
    if (tacho_detail_on()) tacho_detail_record(&site_, &event);
  }

  tacho_detail_site site_;
  const char* unit_;
};

// Records the call stack from the frame that `caller` returns to, if a depth is asked for.
inline void record_stack(std::int32_t depth, const void* caller) {
  if (depth > 0) tacho_detail_stack(static_cast<std::uint32_t>(depth), caller);
}

// Calls `use` with printf's result. Only a long text needs the heap.
template <class Use>
void with_formatted(const char* format, std::va_list arguments, const Use& use) {
  std::array<char, 256> text;
  std::va_list again;
  va_copy(again, arguments);
  const int length = std::vsnprintf(text.data(), text.size(), format, arguments);
  const std::size_t size = length > 0 ? static_cast<std::size_t>(length) : 0;
  if (size < text.size()) {
    use(tacho_text{text.data(), size});
  } else if (auto* long_text = static_cast<char*>(std::malloc(size + 1))) {
    std::vsnprintf(long_text, size + 1, format, again);
    use(tacho_text{long_text, size});
    std::free(long_text);
  } else {
    use(tacho_text{text.data(), text.size() - 1});
  }
  va_end(again);
}

// "text" for the index 0, then "text2", "text3" and so on.
class NumberedKey {
 public:
  NumberedKey(const char* key, unsigned index) {
    std::snprintf(text_.data(), text_.size(), index == 0 ? "%s" : "%s%u", key, index + 1);
  }
  [[nodiscard]] const char* c_str() const { return text_.data(); }

 private:
  std::array<char, 32> text_{};
};

}  // namespace tacho::tracy_adapter
