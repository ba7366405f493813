// What GCC, Clang and MSVC each spell in their own way.
#pragma once

#if defined(__GNUC__) || defined(__clang__)
#define TACHO_ALWAYS_INLINE __attribute__((always_inline)) inline
#define TACHO_NEVER_INLINE __attribute__((noinline))
#define TACHO_COLD __attribute__((noinline, cold))
#define TACHO_KEPT __attribute__((used))
#define TACHO_RACES_ON_PURPOSE __attribute__((no_sanitize("thread")))
#define TACHO_PREFETCH(address) __builtin_prefetch(address)
#ifdef __x86_64__  // where the builtin would only prefetch for reading, unless the build names a CPU
#define TACHO_PREFETCH_TO_WRITE(address) __asm__ __volatile__("prefetchw {(%0)|[%0]}" : : "r"(address))
#else
#define TACHO_PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1)
#endif
#define TACHO_ASSUME(condition) ((condition) ? void() : __builtin_unreachable())
#define TACHO_CALLERS_STACK() reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa())
#define TACHO_RETURN_ADDRESS() __builtin_return_address(0)
#else
#include <intrin.h>
#include <xmmintrin.h>
#define TACHO_ALWAYS_INLINE __forceinline
#define TACHO_NEVER_INLINE __declspec(noinline)
#define TACHO_COLD __declspec(noinline)
#define TACHO_KEPT [[maybe_unused]]
#define TACHO_RACES_ON_PURPOSE
#define TACHO_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#define TACHO_PREFETCH_TO_WRITE(address) _m_prefetchw(address)
#define TACHO_ASSUME(condition) __assume(condition)
#define TACHO_CALLERS_STACK() reinterpret_cast<std::uintptr_t>(_AddressOfReturnAddress())
#define TACHO_RETURN_ADDRESS() _ReturnAddress()
#endif
