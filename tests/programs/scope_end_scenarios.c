/* Scopes whose end or begin a jump passes over, from C. */
#include <setjmp.h>
#include <tacho/tacho.h>

void jump_in_c(int which, int rounds);

static jmp_buf on_error;

__attribute__((noinline)) static void fail_inside(void) {
  TRACE_SCOPE_IN("script", "inner", "line", 7);
  longjmp(on_error, 1);
}

__attribute__((noinline)) static void run_script(void) {
  TRACE_SCOPE("script");
  fail_inside();
}

static void catch_in_scope(void) {
  TRACE_SCOPE("request");
  if (!setjmp(on_error)) run_script();
  TRACE_INSTANT("caught");
}

static void catch_between_begin_and_end(void) {
  TRACE_BEGIN("request");
  if (!setjmp(on_error)) run_script();
  TRACE_END();
  TRACE_INSTANT("after");
}

static void catch_outside_all_scopes(void) {
  if (!setjmp(on_error)) run_script();
}

void jump_in_c(int which, int rounds) {
  void (*const ways[])(void) = {catch_in_scope, catch_between_begin_and_end, catch_outside_all_scopes};
  for (int round = 0; round < rounds; ++round) ways[which]();
}
