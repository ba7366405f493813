/* Reads traces as tables, in Apache Arrow's C stream interface. docs/tables.md lists the tables and their columns.
 *
 * Link with tacho::analysis, or with `pkg-config --libs tacho-analysis`. A program that only records needs neither.
 * Any thread may call any function, but one stream must not be used by two threads at once. */
#ifndef TACHO_ANALYSIS_H
#define TACHO_ANALYSIS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's specification fixes these three structures and the guards, so that any library may declare them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};
#endif

#define TACHO_ANALYSIS_API __attribute__((visibility("default")))

typedef struct tacho_traces tacho_traces;

/* Opens trace files, and the traces in and below folders. Rotated files and snapshots of one recording are joined.
 * `threads` is how many decode each stream; 0 is one for each CPU. Returns null if a path does not exist or no trace
 * can be read. A file that is damaged, or no trace, is otherwise no error: see tacho_traces_damage(). */
TACHO_ANALYSIS_API tacho_traces* tacho_traces_open(const char* const* paths, size_t count, size_t threads);

/* Streams and their batches stay valid. */
TACHO_ANALYSIS_API void tacho_traces_close(tacho_traces* traces);

/* The sentence with this number, from 0, about something that is gone; null after the last. Each names its file.
 * Reading may add sentences. The text is valid until the calling thread's next call of this function. */
TACHO_ANALYSIS_API const char* tacho_traces_damage(const tacho_traces* traces, size_t number);

enum tacho_range_clock {
  TACHO_RANGE_NONE,
  TACHO_RANGE_WALL_TIME, /* nanoseconds since 1970 */
  TACHO_RANGE_TS         /* as in the column `ts` */
};

/* All zeroes asks for the whole table. */
typedef struct tacho_table_options {
  const char* const* columns; /* null is all of them */
  size_t column_count;
  int32_t clock; /* a tacho_range_clock: only the rows that begin at or after `from`, and before `to` */
  int64_t from;
  int64_t to;
  int32_t dictionaries; /* unless it is 0, names and other repeated texts are dictionary-encoded */
} tacho_table_options;

/* Makes a stream of a table such as "scopes", which the caller must release. Nothing is decoded until its first batch
 * is asked for, and its memory does not follow the length of the traces. `options` may be null. Returns 0, or else an
 * errno value. */
TACHO_ANALYSIS_API int tacho_traces_read(const tacho_traces* traces, const char* table,
                                         const tacho_table_options* options, struct ArrowArrayStream* stream);

/* Why the calling thread's last tacho_traces_open() or tacho_traces_read() failed. */
TACHO_ANALYSIS_API const char* tacho_traces_error(void);

#ifdef __cplusplus
}
#endif

#endif
