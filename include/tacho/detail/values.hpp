// Turns C++ values into the library's arguments. Strings are recognised by their members, so <string> is not included.
#ifndef TACHO_DETAIL_VALUES_HPP
#define TACHO_DETAIL_VALUES_HPP

#include <tacho/detail/api.h>

#include <type_traits>

namespace tacho::detail {

template <class T>
constexpr bool kNever = false;

template <class T>
const T& instance();

template <class T, class = void>
constexpr bool kIsString = false;
template <class T>
constexpr bool kIsString<T, std::enable_if_t<std::is_convertible_v<decltype(instance<T>().data()), const char*>,
                                             decltype(void(instance<T>().size()))>> = true;

template <class T, class = void>
constexpr bool kIsPath = false;
template <class T>
constexpr bool kIsPath<T, decltype(void(instance<T>().native()))> = true;

template <class T>
constexpr bool kIsChars = std::is_same_v<std::decay_t<T>, char*> || std::is_same_v<std::decay_t<T>, const char*>;

template <class T>
constexpr bool kIsText = kIsChars<T> || kIsString<T> || kIsPath<T> || std::is_same_v<T, tacho_text>;

template <class T, class = void>
constexpr bool kIsWidePath = false;
template <class T>
constexpr bool kIsWidePath<T, std::enable_if_t<kIsPath<T>>> = sizeof(*instance<T>().native().data()) == 2;

// A path on Windows is UTF-16. Its own conversions use the code page, or throw at an unpaired surrogate.
template <class Path>
auto utf8_of(const Path& path) {
  decltype(path.string()) text;
  for (const auto* at = path.c_str(); *at != 0; ++at) {
    uint32_t code = static_cast<uint16_t>(*at);
    if (code >> 10 == 0x36 && at[1] >> 10 == 0x37) code = 0x10000 + ((code & 0x3ff) << 10) + (*++at & 0x3ffU);
    const int more = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    text += static_cast<char>(more == 0 ? code : 0xff80U >> more | code >> 6 * more);
    for (int left = more - 1; left >= 0; --left) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
  }
  return text;
}

// Returns the value itself, or for a Windows path a UTF-8 string that lasts as long as the expression.
template <class T>
TACHO_INLINE decltype(auto) narrowed(const T& value) {
  if constexpr (kIsWidePath<T>) {
    return utf8_of(value);
  } else {
    return value;
  }
}

template <class T>
TACHO_INLINE tacho_text text_of(const T& text) {
  static_assert(kIsText<T>, "tacho: this is not a string");
  if constexpr (std::is_same_v<T, tacho_text>) {
    return text;
  } else if constexpr (std::extent_v<T> != 0) {
    // An array that is full has no NUL.
    const void* end = memchr(text, 0, sizeof text);
    return {text, end == nullptr ? sizeof text : static_cast<size_t>(static_cast<const char*>(end) - text)};
  } else if constexpr (kIsChars<T>) {
    return {text, TACHO_UNTIL_NUL};
  } else if constexpr (kIsString<T>) {
    return {text.size() == 0 ? "" : text.data(), static_cast<size_t>(text.size())};
  } else {
    return text_of(text.native());
  }
}

// A number that fits one word.
template <uint32_t kType>
struct WordValue {
  uint64_t bits;
};

#ifdef __SIZEOF_INT128__
template <class T>
constexpr bool kIsInt128 = std::is_same_v<T, tacho_detail_int128> || std::is_same_v<T, tacho_detail_uint128>;

// A 128-bit number, whose type in the trace depends on its value.
template <class T, bool kIsCounter = false>
struct Wide {
  T number;
};
template <class T, bool kIsCounter>
TACHO_INLINE tacho_arg arg_of(const char* key, Wide<T, kIsCounter> value) {
  return tacho_detail_wide(key, static_cast<tacho_detail_uint128>(value.number), std::is_same_v<T, tacho_detail_int128>,
                           kIsCounter);
}
#else
template <class T>
constexpr bool kIsInt128 = false;
template <class T, bool kIsCounter = false>
struct Wide;
#endif

template <class T, class = void>
constexpr bool kIsAtomic = false;
template <class T>
constexpr bool kIsAtomic<T, std::void_t<decltype(instance<T>().is_lock_free()), decltype(instance<T>().load())>> = true;

// Reduces any value to a WordValue, a Wide, a tacho_text or a tacho_id128, so that the templates which take the result
// have few instantiations.
template <class Given>
TACHO_INLINE auto value_of(const Given& value) {
  using T = std::remove_cv_t<Given>;
  if constexpr (kIsText<Given>) {
    return text_of(value);
  } else if constexpr (std::is_same_v<T, tacho_id128>) {
    return value;
  } else if constexpr (kIsInt128<T>) {
    return Wide<T>{value};
  } else if constexpr (std::is_same_v<T, bool>) {
    return WordValue<TACHO_TYPE_BOOL>{value};
  } else if constexpr (std::is_enum_v<T>) {
    return value_of(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_integral_v<T>) {
    return WordValue < std::is_signed_v<T> ? TACHO_TYPE_INT : TACHO_TYPE_UINT > {static_cast<uint64_t>(value)};
  } else if constexpr (std::is_floating_point_v<T>) {
    constexpr uint32_t kType = sizeof(T) == sizeof(float) ? TACHO_TYPE_FLOAT : TACHO_TYPE_DOUBLE;
    return WordValue<kType>{tacho_detail_bits(static_cast<double>(value))};
  } else if constexpr (std::is_null_pointer_v<T>) {
    return WordValue<TACHO_TYPE_POINTER>{0};
  } else if constexpr (std::is_pointer_v<std::decay_t<T>>) {
    return WordValue<TACHO_TYPE_POINTER>{reinterpret_cast<uintptr_t>(+value)};
  } else if constexpr (kIsAtomic<T>) {
    return value_of(value.load());
  } else if constexpr (std::is_convertible_v<const T&, double>) {
    return value_of(+value);  // a class that converts to a number
  } else {
    static_assert(kNever<T>, "tacho: an argument is a number, bool, enum, pointer, tacho::Id128 or string");
  }
}

// A char* is an address here, and is never read.
template <class Given>
TACHO_INLINE auto id_of(const Given& id) {
  if constexpr (kIsChars<Given>) {
    return static_cast<const void*>(id);
  } else if constexpr (kIsAtomic<std::remove_cv_t<Given>>) {
    return id_of(id.load());
  } else if constexpr (std::is_enum_v<Given>) {
    return id_of(static_cast<std::underlying_type_t<Given>>(id));
  } else if constexpr (kIsInt128<std::remove_cv_t<Given>>) {
    const auto number = id;
    return tacho_id128{static_cast<uint64_t>(number >> 64), static_cast<uint64_t>(number)};
  } else {
    static_assert(
        !kIsText<Given> && !std::is_floating_point_v<Given>,
        "tacho: an id is an integer, enum, pointer or tacho::Id128; a string can go beside it as an argument");
    if constexpr (std::is_array_v<Given>) {
      return static_cast<const void*>(id);
    } else if constexpr (std::is_class_v<Given> && !std::is_same_v<Given, tacho_id128>) {
      return id_of(+id);  // a class that converts to a number
    } else {
      return id;
    }
  }
}

template <uint32_t kType>
TACHO_INLINE tacho_arg arg_of(const char* key, WordValue<kType> value) {
  return tacho_detail_word(key, kType, value.bits);
}
TACHO_INLINE tacho_arg arg_of(const char* key, tacho_text value) { return tacho_sized_string(key, value); }
TACHO_INLINE tacho_arg arg_of(const char* key, tacho_id128 value) { return tacho_id(key, value); }

template <uint32_t kType>
TACHO_INLINE tacho_detail_field field_of(WordValue<kType> value) {
  return {nullptr, value.bits};
}
TACHO_INLINE tacho_detail_field field_of(tacho_text value) { return {value.data, value.size}; }

template <class T>
constexpr bool kIsWord = false;
template <uint32_t kType>
constexpr bool kIsWord<WordValue<kType>> = true;

template <class T>
constexpr bool kIsWide = false;
template <class T, bool kIsCounter>
constexpr bool kIsWide<Wide<T, kIsCounter>> = true;

}  // namespace tacho::detail

#endif
