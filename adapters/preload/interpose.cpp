#include "adapters/preload/interpose.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <span>
#include <string_view>

// The linker defines these: the bounds of this library, and of the section that TACHO_WRAP fills.
#pragma GCC visibility push(hidden)
extern "C" const char __ehdr_start[], __etext[];
extern "C" tacho::preload::NextDefinition __start_tacho_next[], __stop_tacho_next[];
#pragma GCC visibility pop

namespace tacho::preload {
namespace {

#if defined(__x86_64__)
constexpr const char* kOldestVersion = "GLIBC_2.2.5";
#else
constexpr const char* kOldestVersion = "GLIBC_2.17";
#endif

// For a function that this C library is too old to have.
Word not_implemented(Word /*a*/, Word /*b*/, Word /*c*/, Word /*d*/, Word /*e*/, Word /*f*/) {
  errno = ENOSYS;
  return -1;
}

}  // namespace

SymbolLookup real_dlsym() {
  static constinit std::atomic<SymbolLookup> found = nullptr;  // publishes nothing: it points to code
  if (found == nullptr) found = reinterpret_cast<SymbolLookup>(dlvsym(RTLD_NEXT, "dlsym", kOldestVersion));
  return found;
}

bool is_own_address(const void* address) {
  const auto begin = reinterpret_cast<std::uintptr_t>(__ehdr_start);
  return reinterpret_cast<std::uintptr_t>(address) - begin < reinterpret_cast<std::uintptr_t>(__etext) - begin;
}

AnyFunction NextDefinition::find() {
  const int saved_errno = errno;
  void* address = real_dlsym()(RTLD_NEXT, name);
#if defined(__x86_64__)
  // Before glibc 2.36, dlsym() gives the oldest version, and the oldest condition variable has another layout.
  if (std::string_view(name).starts_with("pthread_cond_") && address == dlvsym(RTLD_NEXT, name, kOldestVersion))
    address = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
  dlerror();  // NOLINT(concurrency-mt-unsafe): it clears this thread's error, which is not the program's
  errno = saved_errno;
  return function = address != nullptr ? reinterpret_cast<AnyFunction>(address) : not_implemented;
}

void find_next_definitions() {
  for (NextDefinition& next : std::span(+__start_tacho_next, +__stop_tacho_next)) next.get();
}

}  // namespace tacho::preload
