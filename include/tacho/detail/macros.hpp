// What the macros do in C++.
#ifndef TACHO_DETAIL_MACROS_HPP
#define TACHO_DETAIL_MACROS_HPP

#include <tacho/detail/vocabulary.h>

#include <tacho/detail/spelling.hpp>
#include <tacho/detail/values.hpp>

#ifdef TACHO_DETAIL_NO_EVENTS

namespace tacho::detail {
template <class... T>
#ifdef __CUDACC__
__host__ __device__
#endif
    TACHO_INLINE void
    ignore(const T&... /*unused*/) {
}
}  // namespace tacho::detail

// The arguments still compile, so that variables which only they use do not become unused.
#define TACHO_DETAIL_EVENT(kind, category, ...) \
  (TACHO_DETAIL_MENTION(category), (false) ? ::tacho::detail::ignore(__VA_ARGS__) : void())
#define TACHO_DETAIL_SCOPE(category, ...) TACHO_DETAIL_EVENT(, category, __VA_ARGS__)
#define TACHO_DETAIL_COUNTER(category, ...) TACHO_DETAIL_EVENT(, category, __VA_ARGS__)
#define TACHO_DETAIL_WORK(category, ...) TACHO_DETAIL_EVENT(, category, __VA_ARGS__)

#else

namespace tacho::detail {

// Nothing is recorded while the compiler evaluates a constexpr function.
TACHO_INLINE constexpr bool is_on() { return !__builtin_is_constant_evaluated() && tacho_detail_on(); }

// Hidden, because a visible static in an inline function keeps dlclose() from ever unloading its module.
struct TACHO_DETAIL_HIDDEN MacroSite {
  tacho_detail_site state;
};

// In a generic lambda, GCC refuses to choose between two names of the function by ?: alone.
TACHO_INLINE constexpr const char* pick(bool first, const char* one, const char* other) { return first ? one : other; }

TACHO_INLINE const char* unit_of(const char* unit = "") { return unit; }

template <class Value>
struct Pair {
  const char* key;
  Value value;
};

// Out of line, and shared by all the sites whose arguments have the same types.
template <uint32_t kDynamic, class... Values>
TACHO_DETAIL_OUT_OF_LINE TACHO_DETAIL_HIDDEN void record(tacho_detail_site* site, tacho_detail_scope* scope,
                                                         tacho_text name, const char* unit,
                                                         Pair<Values>... pairs) noexcept {
  static_assert(sizeof...(Values) <= TACHO_MAX_ARGS, "tacho: an event has at most 16 arguments");
  const tacho_arg args[] = {arg_of(pairs.key, pairs.value)..., tacho_arg{}};
  const tacho_detail_event event = {name, unit, args, sizeof...(Values), kDynamic};
  scope != nullptr ? tacho_detail_record_scope(site, &event, scope) : tacho_detail_record(site, &event);
}

// For a span on a queue, `Scope` is the QueueTicket that takes the event.
template <tacho_kind kKind, uint64_t kSpelling, class Scope = tacho_detail_scope>
struct Recorder {
  tacho_detail_site* site;
  Scope* scope;  // null unless the event begins a scope that ends with its block

  // Whether to evaluate the arguments. With only a literal there is nothing to evaluate, so the library decides later.
  // Fibers are tracked even while recording is paused.
  [[nodiscard]] TACHO_INLINE bool admitted() const {
    return (kKind == TACHO_KIND_BEGIN && is_only_a_literal(kSpelling)) || kKind == TACHO_KIND_FIBER_ENTER ||
           tacho_detail_admitted(site, scope);
  }

  // Both return a null pointer, so that a call can be a variable's initialiser.
  TACHO_INLINE decltype(nullptr) operator()() const {
    finish<0>({nullptr, 0}, nullptr);
    return nullptr;
  }

  template <class Name, class... Rest>
  TACHO_INLINE decltype(nullptr) operator()(const Name& name, const Rest&... rest) const {
    static_assert(std::is_array_v<Name> || std::is_same_v<Name, tacho_text>,
                  "tacho: a name is a string literal; wrap any other in tacho::dynamic()");
    if constexpr (std::is_array_v<Name> && is_literal(kSpelling, 0)) {
      take<0>({name, sizeof name - 1}, narrowed(rest)...);
    } else {
      take<TACHO_DETAIL_DYNAMIC_NAME>(text_of(name), narrowed(rest)...);
    }
    return nullptr;
  }

 private:
  template <uint32_t kDynamic, class... Rest>
  TACHO_INLINE void take(tacho_text name, const Rest&... rest) const {
    if constexpr (kKind == TACHO_KIND_COUNTER) {
      take_counter<kDynamic>(name, rest...);
    } else if constexpr (TACHO_DETAIL_HAS_ID(kKind)) {
      static_assert(sizeof...(Rest) % 2 == 1,
                    "tacho: the name is followed by an id, and then by pairs of a key and a value");
      take_id<kDynamic | kDynamicKeys<2, sizeof...(Rest) / 2> >(name, rest...);
    } else {
      static_assert(sizeof...(Rest) % 2 == 0, "tacho: arguments come as pairs of a key and a value");
      take_pairs<kDynamic | kDynamicKeys<1, sizeof...(Rest) / 2>, sizeof...(Rest) / 2>(name, rest...);
    }
  }

  template <size_t kBefore, size_t kPairs>
  static constexpr uint32_t kDynamicKeys = has_literal_keys(kSpelling, kBefore, kPairs) ? 0 : TACHO_DETAIL_DYNAMIC_KEYS;

  template <uint32_t kDynamic, class Id, class... Rest>
  TACHO_INLINE void take_id(tacho_text name, const Id& id, const Rest&... rest) const {
    take_pairs<kDynamic, 1 + sizeof...(Rest) / 2>(name, "id", id_of(id), rest...);
  }

  template <uint32_t kDynamic, class Value, class... Unit>
  TACHO_INLINE void take_counter(tacho_text name, const Value& value, const Unit&... unit) const {
    using Reduced = decltype(value_of(value));
    static_assert(kIsWord<Reduced> || kIsWide<Reduced>, "tacho: a counter's value is a number");
    static_assert(sizeof...(Unit) == 0 || is_last_literal(kSpelling), "tacho: a unit is a string literal");
    if constexpr (kIsWide<Reduced>) {
      using Counted = Wide<decltype(Reduced::number), true>;
      finish<kDynamic>(name, unit_of(unit...), Pair<Counted>{"value", {value_of(value).number}});
    } else {
      finish<kDynamic>(name, unit_of(unit...), Pair<Reduced>{"value", value_of(value)});
    }
  }

  // Turns the first key and value into a Pair and moves that to the back, until all have been converted.
  template <uint32_t kDynamic, size_t kLeft, class Value, class... Rest, std::enable_if_t<kLeft != 0, int> = 0>
  TACHO_INLINE void take_pairs(tacho_text name, const char* key, const Value& value, const Rest&... rest) const {
    take_pairs<kDynamic, kLeft - 1>(name, rest..., Pair<decltype(value_of(value))>{key, value_of(value)});
  }
  template <uint32_t kDynamic, size_t kLeft, class... Values, std::enable_if_t<kLeft == 0, int> = 0>
  TACHO_INLINE void take_pairs(tacho_text name, Pair<Values>... pairs) const {
    finish<kDynamic>(name, nullptr, pairs...);
  }

  template <uint32_t kDynamic, class... Values>
  TACHO_INLINE void finish(tacho_text name, [[maybe_unused]] const char* unit, Pair<Values>... pairs) const {
    [[maybe_unused]] constexpr uint32_t kVaryingTypes = (kIsWide<Values> || ...) ? TACHO_DETAIL_DYNAMIC_KEYS : 0;
    if constexpr (!std::is_same_v<Scope, tacho_detail_scope>) {
      const tacho_arg args[] = {arg_of(pairs.key, pairs.value)..., tacho_arg{}};
      scope->begin({name, nullptr, args, sizeof...(Values), kDynamic | kVaryingTypes});
    } else if constexpr (kDynamic == 0 && kKind == TACHO_KIND_BEGIN && sizeof...(Values) == 0) {
      scope != nullptr ? tacho_detail_begin_scope(site, name.data, name.size, scope)
                       : tacho_detail_begin(site, name.data, name.size);
    } else if constexpr (kDynamic == 0 && kKind == TACHO_KIND_FIBER_ENTER && (kIsWord<Values> && ...)) {
      tacho_detail_enter_fiber(site, name.data, name.size, pairs.value.bits...);
    } else {
      if constexpr (kDynamic == 0 && (kIsWord<Values> && ...)) {
        const uint64_t words[sizeof...(Values) + (sizeof...(Values) == 0)] = {pairs.value.bits...};
        const bool recorded = scope != nullptr ? tacho_detail_try_scope_words(site, words, sizeof...(Values), scope)
                                               : tacho_detail_try_words(site, words, sizeof...(Values));
        if (TACHO_DETAIL_LIKELY(recorded)) return;
      } else if constexpr ((kDynamic & TACHO_DETAIL_DYNAMIC_KEYS) == 0 && kKind != TACHO_KIND_FIBER_ENTER &&
                           ((kIsWord<Values> || std::is_same_v<Values, tacho_text>)&&...)) {
        const bool recorded = kDynamic != 0 ? try_fields(name, pairs.value...) : try_fields(pairs.value...);
        if (TACHO_DETAIL_LIKELY(recorded)) return;
      }
      record<kDynamic | kVaryingTypes>(site, scope, name, unit, pairs...);
    }
  }

  template <class... Values>
  [[nodiscard]] TACHO_INLINE bool try_fields(Values... values) const {
    const tacho_detail_field fields[sizeof...(Values) + (sizeof...(Values) == 0)] = {field_of(values)...};
    uint32_t texts = 0;
    uint32_t bit = 1;
    ((texts |= kIsWord<Values> ? 0 : bit, bit <<= 1), ...);
    return tacho_detail_try_fields(site, fields, texts | bit, scope);
  }
};

// Before C++20 a constexpr function cannot have a variable with a destructor, but it may have one with a cleanup.
#if defined(TACHO_DETAIL_GNU) && !defined(__cpp_constexpr_dynamic_alloc) && !defined(__cpp_impl_coroutine) && \
    !defined(__cpp_coroutines)
#define TACHO_DETAIL_CLEANUP __attribute__((cleanup(tacho_detail_leave)))
#endif

struct ScopeGuard {
  TACHO_INLINE constexpr ScopeGuard() : state{0} {}
  ScopeGuard(const ScopeGuard&) = delete;
  ScopeGuard& operator=(const ScopeGuard&) = delete;
#if defined(__cpp_constexpr_dynamic_alloc)
  TACHO_INLINE constexpr ~ScopeGuard() { end(); }
#elif !defined(TACHO_DETAIL_CLEANUP)
  TACHO_INLINE ~ScopeGuard() { end(); }
#endif

  TACHO_INLINE constexpr void end() {
    if (state.mark != 0) tacho_detail_end_scope(&state);
  }

  tacho_detail_scope state;
};

// TRACE_SCOPE is a single declaration, whose variables all have one type. So it keeps its site as a ScopeGuard*.
TACHO_INLINE constexpr ScopeGuard* as_scope(tacho_detail_site* site) {
  return site == nullptr ? nullptr : static_cast<ScopeGuard*>(static_cast<void*>(site));
}
TACHO_INLINE tacho_detail_site* as_site(ScopeGuard* site) {
  return static_cast<tacho_detail_site*>(static_cast<void*>(site));
}

// Inside a lambda, __func__ does not name the enclosing function, so the name is stored in the site at its first use.
// Threads that race here store the same value.
#if defined(__GNUC__) || defined(__clang__)
TACHO_INLINE tacho_detail_site* in_function(tacho_detail_site& site, const char* function) {
  const char* stored = __atomic_load_n(&site.function, __ATOMIC_ACQUIRE);
  if (!TACHO_DETAIL_LIKELY(stored != nullptr))
    __atomic_compare_exchange_n(&site.function, &stored, function, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return &site;
}
#else
TACHO_INLINE tacho_detail_site* in_function(tacho_detail_site& site, const char* function) {
  const char* volatile& stored = site.function;
  if (stored == nullptr) stored = function;
  return &site;
}
#endif

}  // namespace tacho::detail

#ifdef TACHO_DETAIL_CLEANUP
TACHO_INLINE constexpr void tacho_detail_leave(tacho::detail::ScopeGuard* scope) { scope->end(); }
#else
#define TACHO_DETAIL_CLEANUP
#endif

#define TACHO_DETAIL_IS_ON() ::tacho::detail::is_on()

// Only an event without arguments is named after its function, and needs the long form of its name.
#if defined(_MSC_VER) && !defined(__clang__)
#define TACHO_DETAIL_FUNCTION(arguments) ::tacho::detail::pick(sizeof(arguments) == 1, __FUNCSIG__, __func__)
#else
// NOLINTNEXTLINE(bugprone-lambda-function-name): a lambda is named from the long form
#define TACHO_DETAIL_FUNCTION(arguments) ::tacho::detail::pick(sizeof(arguments) == 1, __PRETTY_FUNCTION__, __func__)
#endif

// Where there are no arguments, MSVC's traditional preprocessor makes no string of them.
#define TACHO_DETAIL_RECORDER(site, scope, kind, arguments) \
  (::tacho::detail::Recorder<kind, ::tacho::detail::spelling_of(arguments)>{site, scope})
#define TACHO_DETAIL_RECORD_AT(site, scope, kind, ...)                          \
  (TACHO_DETAIL_RECORDER(site, scope, kind, "" #__VA_ARGS__).admitted()         \
       ? TACHO_DETAIL_RECORDER(site, scope, kind, "" #__VA_ARGS__)(__VA_ARGS__) \
       : nullptr)

// The site, or null while nothing records. It is a static variable of a lambda, since a constexpr function may not have
// one itself.
// clang-format off
#define TACHO_DETAIL_FIND_SITE(kind, category, arguments)                                                             \
  (!::tacho::detail::is_on() ? nullptr : ::tacho::detail::in_function([]() noexcept -> tacho_detail_site& {           \
    static_assert((category)[0] != '\1', "tacho: a category is a constant string");                                   \
    static ::tacho::detail::MacroSite tacho_static_ = {                                                               \
        TACHO_DETAIL_SITE(kind, TACHO_DETAIL_SIGNATURE, category, nullptr)};                                          \
    return tacho_static_.state;                                                                                       \
  }(), TACHO_DETAIL_FUNCTION(arguments)))

#ifdef TACHO_DETAIL_GNU
#define TACHO_DETAIL_STATEMENT(...) __extension__({ __VA_ARGS__; void(); })
#else
#define TACHO_DETAIL_STATEMENT(...) do { __VA_ARGS__; } while (false)
#endif

#define TACHO_DETAIL_EVENT(kind, category, ...)                                                                       \
  TACHO_DETAIL_STATEMENT(                                                                                             \
      if (tacho_detail_site* const tacho_site_ = TACHO_DETAIL_FIND_SITE(kind, category, "" #__VA_ARGS__))             \
        static_cast<void>(TACHO_DETAIL_RECORD_AT(tacho_site_, nullptr, kind, __VA_ARGS__)))

// The scope begins in the initialiser of a third variable, which has no other use.
#define TACHO_DETAIL_SCOPE_AS(number, kind, category, ...)                                                            \
  [[maybe_unused]] ::tacho::detail::ScopeGuard                                                                             \
      TACHO_JOIN(tacho_scope_, number) TACHO_DETAIL_CLEANUP,                                                          \
      *TACHO_JOIN(tacho_site_, number) =                                                                              \
          ::tacho::detail::as_scope(TACHO_DETAIL_FIND_SITE(kind, category, "" #__VA_ARGS__)),                         \
      *TACHO_JOIN(tacho_begun_, number) = TACHO_JOIN(tacho_site_, number) == nullptr ? nullptr :                      \
          TACHO_DETAIL_RECORD_AT(::tacho::detail::as_site(TACHO_JOIN(tacho_site_, number)),                           \
                                 &TACHO_JOIN(tacho_scope_, number).state, kind, __VA_ARGS__)
// clang-format on

#define TACHO_DETAIL_SCOPE_OF(kind, category, ...) TACHO_DETAIL_SCOPE_AS(__COUNTER__, kind, category, __VA_ARGS__)
#define TACHO_DETAIL_COUNTER(category, ...) TACHO_DETAIL_EVENT(TACHO_KIND_COUNTER, category, __VA_ARGS__)
#define TACHO_DETAIL_SCOPE(category, ...) TACHO_DETAIL_SCOPE_OF(TACHO_KIND_BEGIN, category, __VA_ARGS__)
#define TACHO_DETAIL_WORK(category, ...) TACHO_DETAIL_SCOPE_OF(TACHO_KIND_ASYNC_SCOPE, category, __VA_ARGS__)

#endif

#define TACHO_DETAIL_WITH_ID(kind, category, ...) TACHO_DETAIL_EVENT(kind, category, __VA_ARGS__)

#endif
