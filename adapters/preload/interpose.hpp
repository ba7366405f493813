// How the preloaded library takes the place of a function, and finds the definition that it has displaced.
//
// Every wrapped function takes at most six integers or pointers and returns at most one. On x86-64 and arm64 those
// travel in the same registers whatever their C types are, so one signature serves all of them, variadic ones included.
//
// A wrapper has no destructor and is not noexcept, so a thread's cancellation or a longjmp() passes straight through.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace tacho::preload {

using Word = std::intptr_t;
using AnyFunction = Word (*)(Word, Word, Word, Word, Word, Word);

// The C library's dlsym(), to which this library's own dlsym() forwards.
using SymbolLookup = void* (*)(void* handle, const char* name);
SymbolLookup real_dlsym();

bool is_own_address(const void* address);

// The definition of a function in the C library, or in a library that is preloaded after this one.
struct alignas(16) NextDefinition {
  AnyFunction get() {
    const AnyFunction known = function.load(std::memory_order_relaxed);
    return known != nullptr ? known : find();
  }
  AnyFunction find();

  const char* name;
  std::atomic<AnyFunction> function = nullptr;  // publishes nothing: it points to code
};

// Looks up every NextDefinition in advance, so that dlsym() is never called in a signal handler or an allocator.
void find_next_definitions();

// One call of a wrapped function.
struct Call {
  [[gnu::always_inline]] Word operator()() const {
    return next.get()(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
  }
  [[nodiscard]] int integer(std::size_t index) const { return static_cast<int>(arguments[index]); }
  [[nodiscard]] Word product(std::size_t first, std::size_t second) const {
    return static_cast<Word>(static_cast<std::uintptr_t>(arguments[first]) * arguments[second]);
  }
  template <class T>
  [[nodiscard]] T* pointer(std::size_t index) const {
    return reinterpret_cast<T*>(arguments[index]);
  }

  NextDefinition& next;
  std::array<Word, 6> arguments;
  const void* caller;  // the wrapper's return address
};

// Reads a field of one of the C library's objects, which another thread may be changing.
template <class T>
T peek(const T& field) {
  return __atomic_load_n(&field, __ATOMIC_RELAXED);
}

// glibc builds the id of a thread's CPU clock from its tid, so this needs no system call. It gives 0 for an ended one.
inline std::uint32_t tid_of(pthread_t thread) {
  clockid_t clock = 0;
  return pthread_getcpuclockid(thread, &clock) == 0 ? static_cast<std::uint32_t>(~(clock >> 3)) : 0;
}

}  // namespace tacho::preload

#define TACHO_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) constinit thread_local

// Exports a function with this symbol. Its body follows, and has the parameters a to f.
#define TACHO_EXPORT(symbol)                                                                                         \
  extern "C" [[gnu::visibility("default")]] Word exported_##symbol(Word, Word, Word, Word, Word, Word) asm(#symbol); \
  extern "C" Word exported_##symbol(Word a, Word b, Word c, Word d, Word e, Word f)

// Wraps a function of the C library in `handler(const Call&)`.
#define TACHO_WRAP(symbol, ...)                                                                     \
  [[gnu::section("tacho_next"), gnu::used]] static constinit NextDefinition next_##symbol{#symbol}; \
  TACHO_EXPORT(symbol) { return __VA_ARGS__(Call{next_##symbol, {a, b, c, d, e, f}, __builtin_return_address(0)}); }
