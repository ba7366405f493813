/* Jumps past a scope's declaration, which GCC allows and Clang refuses. */
#include <tacho/tacho.h>

__attribute__((noinline)) static void with_goto(int skip) {
  if (skip) goto out;
  TRACE_SCOPE("step");
out:
  TRACE_INSTANT("out");
}

__attribute__((noinline)) static void with_switch(int skip) {
  switch (skip) {
    case 0:;
      TRACE_SCOPE("step");
      break;
    default:
      break;
  }
}

int main(void) {
  TRACE_SCOPE("outer");
  for (int round = 0; round < 4; ++round) {
    if (round == 2) TRACE_FIBER_ENTER(1);
    TRACE_SCOPE("round");
    with_goto(round % 2);
    with_switch(round % 2);
    TRACE_INSTANT("last");
  }
  TRACE_FIBER_LEAVE();
  return 0;
}
