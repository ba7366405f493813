// The macros in a template, and in a function that is compiled for the GPU too.
#include <tacho/tacho.hpp>

#include "tests/project/cases/macros.h"

__host__ __device__ int twice(int n) {
  TRACE_SCOPE("twice", "n", n);
  return 2 * n;
}

__global__ void kernel(int* n) { *n = twice(*n); }

template <class T>
void launch(T) {
  EVERY_MACRO("net", 1);
}

int main() { launch(twice(1)); }
