/* The queue's macros in C. */
#include <tacho/queue.h>

void submit_from_c(void);

void submit_from_c(void) {
  const tacho_queue_info info = {.name = "dma", .ns_per_tick = 10};
  tacho_queue* queue = tacho_queue_create(&info);
  const int64_t now = tacho_now();
  tacho_queue_calibrate(queue, 1000, now, now);
  uint32_t slot = TACHO_NO_SLOT;
  TRACE_QUEUE_BEGIN(slot, queue, "upload", "bytes", 4096, "what", "texture");
  tacho_queue_end(queue, slot);
  tacho_queue_resolve(queue, slot, 1100, 1150);
  TRACE_QUEUE_BEGIN_IN("io", slot, queue, "bare");
  tacho_queue_resolve(queue, slot, 1200, 1201);
  tacho_queue_destroy(queue);
}
