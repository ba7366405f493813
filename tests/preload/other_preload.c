/* A user's own preloaded library, which wraps a function that Tacho's does too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int usleep(useconds_t useconds) {
  int (*next)(useconds_t) = (int (*)(useconds_t))dlsym(RTLD_NEXT, "usleep");
  printf("usleep(%u)\n", useconds);
  return next(useconds);
}
