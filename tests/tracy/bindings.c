/* Calls Tracy's functions as another language's binding does: with declarations of its own, here those of Tracy 0.13.
 */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
  const char *name, *function, *file;
  uint32_t line, color;
} Location;
typedef struct {
  uint32_t id;
  int32_t active;
} Zone;
typedef struct {
  int64_t time;
  float period;
  uint8_t context, flags, type;
} GpuContext;
typedef struct {
  uint8_t context;
  const char* name;
  uint16_t size;
} GpuName;
typedef struct {
  uint64_t location;
  uint16_t query;
  uint8_t context;
} GpuBegin;
typedef struct {
  uint16_t query;
  uint8_t context;
} GpuEnd;
typedef struct {
  int64_t time;
  uint16_t query;
  uint8_t context;
} GpuTime;

void ___tracy_startup_profiler(void);
void ___tracy_shutdown_profiler(void);
uint64_t ___tracy_alloc_srcloc(uint32_t, const char*, size_t, const char*, size_t, uint32_t);
uint64_t ___tracy_alloc_srcloc_name(uint32_t, const char*, size_t, const char*, size_t, const char*, size_t, uint32_t);
Zone ___tracy_emit_zone_begin(const Location*, int32_t);
Zone ___tracy_emit_zone_begin_alloc(uint64_t, int32_t);
void ___tracy_emit_zone_end(Zone);
void ___tracy_emit_message(const char*, size_t, int32_t);
void ___tracy_emit_memory_alloc_named(const void*, size_t, int32_t secure, const char*);
void ___tracy_emit_memory_free_named(const void*, const char*); /* as in Tracy 0.14 */
void ___tracy_emit_gpu_new_context(GpuContext);
void ___tracy_emit_gpu_context_name(GpuName);
void ___tracy_emit_gpu_zone_begin(GpuBegin);
void ___tracy_emit_gpu_zone_begin_alloc_serial(GpuBegin);
void ___tracy_emit_gpu_zone_end(GpuEnd);
void ___tracy_emit_gpu_time(GpuTime);

static void use_gpu(void) {
  static const Location kPass = {"pass", "render", "gpu.rs", 1, 0};
  ___tracy_emit_gpu_new_context((GpuContext){1000, 2.5F, 3, 0, 0});
  ___tracy_emit_gpu_context_name((GpuName){3, "graphics!", 8});
  ___tracy_emit_gpu_zone_begin((GpuBegin){(uintptr_t)&kPass, 0, 3});
  ___tracy_emit_gpu_zone_begin_alloc_serial((GpuBegin){___tracy_alloc_srcloc(2, "gpu.rs", 6, "draw", 4, 0), 1, 3});
  ___tracy_emit_gpu_zone_end((GpuEnd){2, 3});
  ___tracy_emit_gpu_zone_end((GpuEnd){3, 3});
  for (uint16_t query = 4; query-- > 0;) ___tracy_emit_gpu_time((GpuTime){1000 + 100 * query, query, 3});
}

int main(void) {
  ___tracy_startup_profiler();
  /* One structure serves several locations in turn. */
  Location location = {"first", "run", "main.rs", 10, 0};
  ___tracy_emit_zone_end(___tracy_emit_zone_begin(&location, 1));
  location.name = NULL;
  ___tracy_emit_zone_end(___tracy_emit_zone_begin(&location, 1));
  ___tracy_emit_zone_end(___tracy_emit_zone_begin(&location, 0));
  ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(___tracy_alloc_srcloc(20, "a.cs!", 4, "Tick!", 4, 0), 1));
  ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(___tracy_alloc_srcloc(20, "a.cs", 4, "Tick", 4, 0), 0));

  ___tracy_emit_message("hello", 5, 0);
  ___tracy_emit_memory_alloc_named(&location, 8, 0, "pool");
  ___tracy_emit_memory_alloc_named(&location.file, 16, 1, "pool");
  ___tracy_emit_memory_free_named(&location, "pool");
  use_gpu();

  /* These files' names fill the table of locations. */
  static char file[60000];
  for (uint32_t line = 0; line < 80; ++line) {
    const int size = snprintf(file, sizeof file, "%59000u", line);
    ___tracy_emit_zone_end(
        ___tracy_emit_zone_begin_alloc(___tracy_alloc_srcloc_name(line, file, (size_t)size, "f", 1, "many", 4, 0), 1));
  }
  ___tracy_shutdown_profiler();
  return 0;
}
