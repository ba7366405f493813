/* For code that times blocking calls itself, such as an engine's own locks. docs/stalls.md describes it. */
#ifndef TACHO_WAIT_H
#define TACHO_WAIT_H

#include <tacho/tacho.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call that the calling thread has just returned from. Leave what is not known as 0 or NULL. */
typedef struct tacho_wait {
  int64_t begin; /* from tacho_now() */
  int64_t end;
  const char* call;        /* the function's name */
  const char* object;      /* what it waited on, such as "mutex", "condition", "file" or "sleep" */
  const char* object_name; /* such as a path */
  uint64_t object_id;      /* a lock's address, a child's pid, or the tid of a joined thread */
  const int* descriptor;   /* if this is given, Tacho works out `object` and `object_name` from it */
  uint32_t holder;         /* the tid of the thread that held the lock */
  uint32_t waker;          /* the tid of the thread that ended any other wait */
  const void* caller;      /* a return address on the stack: the stack starts at the function that returns to it */
} tacho_wait;

/* Records the call as a stall, with the thread's stack. It takes several microseconds, so call it only after a long
   wait. It starts no recording, and does nothing without the source STALLS. A signal handler may call it. */
TACHO_FUNCTION(void, tacho_record_wait, (const tacho_wait* wait), )

#ifdef __cplusplus
}
#endif

#endif
