/* Puts the work of a device with a clock of its own, such as a GPU, on a track. For C11 and C++17.

   docs/gpu.md is the manual, and <tacho/detail/queue_api.h> declares and describes each function. There are helpers for
   OpenGL, Vulkan and CUDA in <tacho/opengl.hpp>, <tacho/vulkan.hpp> and <tacho/cuda.hpp>. */
#ifndef TACHO_QUEUE_H
#define TACHO_QUEUE_H

#include <tacho/detail/queue_api.h>
#include <tacho/tacho.h>

/* Begins a span with a name and any arguments, and sets `slot` to its slot. That is TACHO_NO_SLOT while nothing
   records, and when the queue is full. */
#define TACHO_QUEUE_BEGIN(slot, queue, ...) TACHO_DETAIL_QUEUE_BEGIN(slot, queue, "", __VA_ARGS__)
#define TACHO_QUEUE_BEGIN_IN(category, slot, queue, ...) TACHO_DETAIL_QUEUE_BEGIN(slot, queue, category, __VA_ARGS__)

#ifndef TACHO_NO_SHORT_MACROS
#define TRACE_QUEUE_BEGIN TACHO_QUEUE_BEGIN
#define TRACE_QUEUE_BEGIN_IN TACHO_QUEUE_BEGIN_IN
#endif

/* clang-format off */
#ifdef __cplusplus

extern "C++" {
#include <tacho/detail/queue.hpp>
}

#ifdef TACHO_DETAIL_NO_EVENTS
#define TACHO_DETAIL_TAKE_SLOT(ticket, category, ...) TACHO_DETAIL_EVENT(, category, __VA_ARGS__)
#else
#define TACHO_DETAIL_TAKE_SLOT(ticket, category, ...)                                                              \
  static_cast<void>(!(ticket).admit(TACHO_DETAIL_FIND_SITE(TACHO_KIND_SPAN, category, "" #__VA_ARGS__)) ? nullptr : \
      ::tacho::detail::Recorder<TACHO_KIND_SPAN, ::tacho::detail::spelling_of("" #__VA_ARGS__),                    \
                                ::tacho::detail::QueueTicket>{(ticket).site, &(ticket)}(__VA_ARGS__))
#endif

#define TACHO_DETAIL_QUEUE_BEGIN(result, queue, category, ...)    \
  do {                                                            \
    ::tacho::detail::QueueTicket tacho_ticket_(queue);            \
    TACHO_DETAIL_TAKE_SLOT(tacho_ticket_, category, __VA_ARGS__); \
    (result) = tacho_ticket_.slot;                                \
  } while (false)

/* One declaration, like TRACE_SCOPE. `commands` is the arguments of the timer's start(), in parentheses. */
#define TACHO_DETAIL_QUEUE_SCOPE(number, timer, commands, category, ...)                                       \
  [[maybe_unused]] ::tacho::detail::QueueScope<std::remove_reference_t<decltype(timer)>>                       \
      TACHO_JOIN(tacho_scope_, number){timer},                                                                 \
      *TACHO_JOIN(tacho_begun_, number) =                                                                      \
          (TACHO_DETAIL_TAKE_SLOT(TACHO_JOIN(tacho_scope_, number).ticket, category, __VA_ARGS__),             \
           TACHO_JOIN(tacho_scope_, number).start commands, nullptr)

#elif defined(TACHO_DETAIL_NO_EVENTS)

#define TACHO_DETAIL_QUEUE_BEGIN(result, queue, category, ...)  \
  do {                                                          \
    (void)(queue);                                              \
    (result) = TACHO_NO_SLOT;                                   \
    TACHO_DETAIL_EVENT(TACHO_KIND_SPAN, category, __VA_ARGS__); \
  } while (0)

#else

#define TACHO_DETAIL_QUEUE_BEGIN(result, queue, category, ...) \
  TACHO_DETAIL_TAKE_SLOT(result, queue, category, TACHO_DETAIL_FIRST(__VA_ARGS__, ), TACHO_DETAIL_PAIRS(__VA_ARGS__))
#define TACHO_DETAIL_TAKE_SLOT(result, queue, category, name, ...)             \
  do {                                                                         \
    TACHO_DETAIL_DECLARE_SITE(TACHO_KIND_SPAN, category);                      \
    (result) = TACHO_NO_SLOT;                                                  \
    if (tacho_detail_wanted(TACHO_KIND_SPAN, tacho_site_, NULL)) {             \
      TACHO_DETAIL_DESCRIBE(name, NULL, __VA_ARGS__);                          \
      (result) = tacho_detail_queue_begin(queue, tacho_site_, &tacho_event_);  \
    }                                                                          \
  } while (0)

#endif
/* clang-format on */

#endif
