/* Three zones, as C or as C++. */
#include <tracy/TracyC.h>

#if defined(__cplusplus) && __cplusplus != 201103L
#error "linking Tracy must not change the project's standard"
#endif

int main(void) {
  for (int i = 0; i < 3; ++i) {
    TracyCZoneN(zone, "step", 1);
    TracyCZoneEnd(zone);
  }
  return 0;
}
