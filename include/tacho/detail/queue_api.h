/* The functions of a queue. Programs get them through <tacho/queue.h>. This file is C99 and C++11.

   A queue has a fixed number of slots. A span takes one when the CPU submits it, and keeps it until its times have come
   back from the device:

     TRACE_QUEUE_BEGIN -> tacho_queue_end -> tacho_queue_resolve -> tacho_queue_release
                                          \-> tacho_queue_discard, if it never runs

   Any thread may call these functions, but not a signal handler. One slot is for one thread at a time. They all accept
   a null queue and TACHO_NO_SLOT, and then do nothing. */
#ifndef TACHO_DETAIL_QUEUE_API_H
#define TACHO_DETAIL_QUEUE_API_H

#include <tacho/detail/api.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TACHO_NO_SLOT UINT32_MAX
#define TACHO_DEFAULT_SLOTS 4096
#define TACHO_MAX_SLOTS 1048576

typedef struct tacho_queue tacho_queue;

typedef struct tacho_queue_info {
  const char* name;    /* of the track; it is copied */
  uint32_t slots;      /* how many spans may wait for their times; 0 means TACHO_DEFAULT_SLOTS */
  double ns_per_tick;  /* of the device's clock; 0 means 1 */
  uint32_t valid_bits; /* after which that clock wraps around; 0 means 64 */
  bool command_lists;  /* a span cannot start before its tacho_queue_end(), as in a command buffer */
} tacho_queue_info;

/* NULL means no memory, more than TACHO_MAX_SLOTS, or a tick that is no positive number. It starts no recording. */
TACHO_FUNCTION(tacho_queue*, tacho_queue_create, (const tacho_queue_info* info), TACHO_NULL)
/* Spans that have not been resolved count as dropped. */
TACHO_FUNCTION(void, tacho_queue_destroy, (tacho_queue * queue), )
TACHO_FUNCTION(void, tacho_queue_rename, (tacho_queue * queue, tacho_text name), )

/* The device's clock showed `tick` at some moment from `before` to `after`, which come from tacho_now(). */
TACHO_FUNCTION(void, tacho_queue_calibrate, (tacho_queue * queue, uint64_t tick, int64_t before, int64_t after), )
/* Whether the last calibration is 100 ms old, or there has been none. */
TACHO_FUNCTION(bool, tacho_queue_wants_calibration, (tacho_queue * queue), false)
/* Forgets the calibrations, because the clock has changed or is only now known. The numbers are as in the info. */
TACHO_FUNCTION(void, tacho_queue_reset_clock, (tacho_queue * queue, double ns_per_tick, uint32_t valid_bits), )

/* TRACE_QUEUE_BEGIN for a site of TACHO_KIND_SPAN that was made at run time. It returns the slot, or TACHO_NO_SLOT. */
TACHO_FUNCTION(uint32_t, tacho_queue_begin,
               (tacho_queue * queue, tacho_site* site, const tacho_arg* args, size_t count), TACHO_NO_SLOT)
TACHO_FUNCTION(uint32_t, tacho_detail_queue_begin,
               (tacho_queue * queue, tacho_detail_site* site, const tacho_detail_event* event), TACHO_NO_SLOT)
/* Both of the span's timestamps have been asked for. */
TACHO_FUNCTION(void, tacho_queue_end, (tacho_queue * queue, uint32_t slot), )
/* Lists up to `most` slots that have been ended and not freed, in the order of their begins, and returns how many. */
TACHO_FUNCTION(size_t, tacho_queue_pending, (tacho_queue * queue, uint32_t* slots, size_t most), 0)
/* Records the span. Call it again for each further time that its commands run. */
TACHO_FUNCTION(void, tacho_queue_resolve, (tacho_queue * queue, uint32_t slot, uint64_t begin, uint64_t end), )
/* Frees the slot. If it has not been resolved, its span counts as dropped. */
TACHO_FUNCTION(void, tacho_queue_release, (tacho_queue * queue, uint32_t slot), )
/* Frees the slot of a span that never ran, and so is not missed. */
TACHO_FUNCTION(void, tacho_queue_discard, (tacho_queue * queue, uint32_t slot), )

#ifdef __cplusplus
}
#endif

#endif
