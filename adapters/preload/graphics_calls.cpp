// Wrappers of the present calls of GLX, EGL and SDL. A program reaches one by linking to it, by dlsym(), or by a
// function such as glXGetProcAddress(). The last two return a thunk that is bound to the very function that was found,
// since a process may hold several of one name: SDL 2 on top of SDL 3, or its own EGL beside the system's.
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <string_view>
#include <utility>

#include "adapters/preload/activation.hpp"
#include "adapters/preload/frames.hpp"
#include "adapters/preload/interpose.hpp"

// Calls `X(name, kind)` for each wrapped function.
#define TACHO_GRAPHICS_FUNCTIONS(X)        \
  X(glXSwapBuffers, present)               \
  X(eglSwapBuffers, present)               \
  X(eglSwapBuffersWithDamageEXT, present)  \
  X(eglSwapBuffersWithDamageKHR, present)  \
  X(SDL_GL_SwapWindow, present)            \
  X(SDL_RenderPresent, present)            \
  X(SDL_UpdateWindowSurface, present)      \
  X(SDL_UpdateWindowSurfaceRects, present) \
  X(glXGetProcAddress, lookup)             \
  X(glXGetProcAddressARB, lookup)          \
  X(eglGetProcAddress, lookup)

namespace tacho::preload {
namespace {

enum class Kind { present, lookup };

struct GraphicsFunction {
  std::string_view name;
  Kind kind;
};
#define TACHO_ROW(name, kind) GraphicsFunction{#name, Kind::kind},
constexpr std::array kFunctions = {TACHO_GRAPHICS_FUNCTIONS(TACHO_ROW)};

const GraphicsFunction* graphics_function(const char* name) {
  if (name == nullptr) return nullptr;
  const auto* found = std::ranges::find(kFunctions, std::string_view(name), &GraphicsFunction::name);
  return found != kFunctions.end() ? found : nullptr;
}

void* wrap(const char* name, void* function);

template <Kind kKind>
Word call_wrapped(AnyFunction function, Word a, Word b, Word c, Word d, Word e, Word f) {
  if (kKind == Kind::present) return present_frame([&] { return function(a, b, c, d, e, f); });
  auto* found = reinterpret_cast<void*>(function(a, b, c, d, e, f));
  return reinterpret_cast<Word>(wrap(reinterpret_cast<const char*>(a), found));
}

template <Kind kKind>
class Thunks {
 public:
  // Returns the function itself if no thunk is left.
  static void* bound_to(void* function) {
    static constexpr auto kThunks = make(std::make_index_sequence<kCount>());
    for (std::size_t index = 0; index < kCount; ++index) {
      void* bound = nullptr;
      if (targets[index].compare_exchange_strong(bound, function) || bound == function)
        return reinterpret_cast<void*>(kThunks[index]);
    }
    return function;
  }

 private:
  static constexpr std::size_t kCount = 64;

  template <std::size_t kIndex>
  static Word thunk(Word a, Word b, Word c, Word d, Word e, Word f) {
    return call_wrapped<kKind>(reinterpret_cast<AnyFunction>(targets[kIndex].load()), a, b, c, d, e, f);
  }
  template <std::size_t... kIndices>
  static constexpr std::array<AnyFunction, kCount> make(std::index_sequence<kIndices...> /*indices*/) {
    return {thunk<kIndices>...};
  }

  static inline constinit std::array<std::atomic<void*>, kCount> targets{};  // publish nothing: they point to code
};

void* wrap(const char* name, void* function) {
  const GraphicsFunction* wanted = graphics_function(name);
  if (wanted == nullptr || function == nullptr || is_own_address(function) || is_off()) return function;
  return wanted->kind == Kind::present ? Thunks<Kind::present>::bound_to(function)
                                       : Thunks<Kind::lookup>::bound_to(function);
}

// Returns a handle of the loaded module with this number, or null. `exists` is false past the last one.
void* open_loaded_module(std::size_t number, bool& exists) {
  struct Search {
    std::size_t to_skip;
    std::array<char, PATH_MAX> path;
  } search{number, {}};
  exists = dl_iterate_phdr(
               [](dl_phdr_info* module, std::size_t /*size*/, void* erased) {
                 auto& wanted = *static_cast<Search*>(erased);
                 if (wanted.to_skip-- != 0) return 0;
                 std::string_view(module->dlpi_name).copy(wanted.path.data(), wanted.path.size() - 1);
                 return 1;
               },
               &search) != 0;
  return search.path[0] != '\0' ? dlopen(search.path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

// A plugin that was opened with RTLD_LOCAL also binds to this library's exports, but RTLD_NEXT does not see the
// libraries that it depends on. The module that has the function is kept open, so that the address stays valid.
void* find_in_any_module(const char* name) {
  void* function = real_dlsym()(RTLD_NEXT, name);
  bool exists = true;
  for (std::size_t number = 0; function == nullptr && exists; ++number) {
    void* module = open_loaded_module(number, exists);
    if (module == nullptr) continue;
    if (void* found = real_dlsym()(module, name); !is_own_address(found)) function = found;
    dlclose(module);
  }
  if (Dl_info module{}; function != nullptr && dladdr(function, &module) != 0)
    dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return function;
}

template <Kind kKind>
Word call_export(NextDefinition& next, Word a, Word b, Word c, Word d, Word e, Word f) {
  if (next.function == nullptr) {
    const int saved_errno = errno;
    next.function = reinterpret_cast<AnyFunction>(find_in_any_module(next.name));
    dlerror();  // NOLINT(concurrency-mt-unsafe): it clears this thread's error, which is not the program's
    errno = saved_errno;
  }
  return next.function != nullptr ? call_wrapped<kKind>(next.function, a, b, c, d, e, f) : 0;
}

// This library's own export must not make a program believe that a graphics library is loaded.
void* look_up_graphics_function(void* handle, const char* name) {
  void* function = real_dlsym()(handle, name);
  if (is_own_address(function)) function = real_dlsym()(RTLD_NEXT, name);
  return wrap(name, function);
}

}  // namespace

#define TACHO_EXPORT_GRAPHICS(name, kind)                   \
  TACHO_EXPORT(name) {                                      \
    static constinit NextDefinition next{#name};            \
    return call_export<Kind::kind>(next, a, b, c, d, e, f); \
  }
TACHO_GRAPHICS_FUNCTIONS(TACHO_EXPORT_GRAPHICS)

// Returns the function that is to answer this call of dlsym().
extern "C" [[gnu::used]] SymbolLookup route_dlsym(void* handle, const char* name) {
  return handle != RTLD_NEXT && graphics_function(name) != nullptr ? look_up_graphics_function : real_dlsym();
}

}  // namespace tacho::preload

// dlsym()'s result depends on its caller, which glibc finds by the return address. So this wrapper must tail-call
// glibc's, and C++ cannot guarantee a tail call.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, %function
  .p2align 4
dlsym:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call route_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
)"
#else
    R"(
  hint 34  // bti c
  stp x29, x30, [sp, -32]!
  .cfi_adjust_cfa_offset 32
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  stp x0, x1, [sp, 16]
  bl route_dlsym
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  .cfi_adjust_cfa_offset -32
  .cfi_restore x29
  .cfi_restore x30
  br x16
)"
#endif
    R"(
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
