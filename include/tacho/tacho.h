/* Tacho for C11. docs/instrumenting.md is the manual, and <tacho/detail/api.h> declares and describes each function. */
#ifndef TACHO_TACHO_H
#define TACHO_TACHO_H

#include <tacho/detail/api.h>

#ifdef __cplusplus
/* A file that is compiled as both C and C++ gets the macros either way. */
#if __cplusplus >= 201703L || (defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
extern "C++" {
#include <tacho/tacho.hpp>
}
#endif
#else
#include <tacho/detail/macros.h>
#endif

#endif
