/* The macros in an inline function that is not static, and before a declaration. */
#include <tacho/tacho.h>

#include "tests/project/cases/macros.h"

inline int twice(int n) {
  EVERY_MACRO("net", n);
  return 2 * n;
}

inline int never_defined_elsewhere(int n) {
  EVERY_MACRO("net", n);
  return n;
}

extern int twice(int n);

int main(void) {
  TRACE_SCOPE();
  const int four = twice(2);
  void (*const stop)(void) = tacho_stop;
  (void)stop;
  return four - 4;
}
