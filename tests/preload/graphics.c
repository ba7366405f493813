/* Stands in for the graphics libraries. Each present call takes 2 ms, and returns the sum of its arguments. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

static int present(long frame, long window) {
  usleep(2000);
  return (int)(frame + window);
}

/* NOLINTBEGIN(readability-identifier-naming): these are other libraries' names */
int glXSwapBuffers(long frame, long window) { return present(frame, window); }
int eglSwapBuffers(long frame, long window) { return present(frame, window); }

/* As SDL does, it ends in another present call. That one goes through the dynamic linker. */
int SDL_GL_SwapWindow(long frame, long window) { return glXSwapBuffers(frame, window); }

typedef int (*Present)(long, long);
Present eglGetProcAddress(const char* name) {
  return strcmp(name, "eglSwapBuffersWithDamageKHR") == 0 ? present : NULL;
}
/* NOLINTEND(readability-identifier-naming) */

/* A plugin's own code, which is linked with its graphics library. */
int draw_linked(long frame, long window) { return eglSwapBuffers(frame, window); }

/* With RTLD_LOCAL, only a dlsym() that is called from this library finds this function. */
int finds_own_symbol(void) { return dlsym(RTLD_DEFAULT, "finds_own_symbol") != NULL; }
