// The tests compile this themselves, with options that the build does not have.
#include <cstdlib>
#include <ctime>
#include <tacho/tacho.hpp>

static inline void poke(volatile int* target) { *target = 1; }
static inline void middle(volatile int* target) { poke(target); }
[[gnu::noinline]] void outer(volatile int* target) { middle(target); }

int* volatile nowhere;

int main() {
  TRACE_SCOPE();
  while (std::clock() < CLOCKS_PER_SEC / 5) {
  }
  tacho::flush();
  outer(nowhere);
  std::abort();
}
