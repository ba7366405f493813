// Allocations and their pools.
#include "adapters/tracy/events.hpp"

using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

namespace {

constexpr const char* kCategory = "memory";

tacho_text pool_name(const char* pool) { return tacho_dynamic(pool != nullptr ? pool : "heap"); }

void record_alloc(const void* address, std::size_t size, const char* pool, std::int32_t depth, const void* caller) {
  static constinit EventSource source(TACHO_KIND_ALLOC, kCategory);
  if (!source.is_recorded()) return;
  record_stack(depth, caller);
  source.record_named(pool_name(pool), {tacho_pointer("id", address), tacho_uint("size", size)});
}

void record_free(const void* address, const char* pool, std::int32_t depth, const void* caller) {
  static constinit EventSource source(TACHO_KIND_FREE, kCategory);
  if (!source.is_recorded()) return;
  record_stack(depth, caller);
  source.record_named(pool_name(pool), {tacho_pointer("id", address)});
}

void record_free_all(const char* pool, std::int32_t depth, const void* caller) {
  static constinit EventSource source(TACHO_KIND_FREE_ALL, kCategory);
  if (!source.is_recorded()) return;
  record_stack(depth, caller);
  source.record_named(pool_name(pool));
}

// Up to Tracy 0.13, the flag `secure` comes before a pool's name. It is 0 or 1 in the low half of its register, and the
// high half is undefined. A name's address looks the same only if it is within a byte of a multiple of 4 GiB.
const char* take_pool(std::va_list arguments) {
  const char* first = va_arg(arguments, const char*);
  const bool is_flag = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(first)) <= 1;
  return is_flag ? va_arg(arguments, const char*) : first;
}

}  // namespace

void tacho_tracy_alloc(const void* address, std::size_t size, std::int32_t depth, const char* pool) {
  record_alloc(address, size, pool, depth, TACHO_TRACY_CALLER());
}
void tacho_tracy_free(const void* address, std::int32_t depth, const char* pool) {
  record_free(address, pool, depth, TACHO_TRACY_CALLER());
}
void tacho_tracy_free_all(const char* pool, std::int32_t depth) { record_free_all(pool, depth, TACHO_TRACY_CALLER()); }

void ___tracy_emit_memory_alloc(const void* address, std::size_t size, ...) {
  record_alloc(address, size, nullptr, 0, nullptr);
}
void ___tracy_emit_memory_alloc_callstack(const void* address, std::size_t size, std::int32_t depth, ...) {
  record_alloc(address, size, nullptr, depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_memory_alloc_named(const void* address, std::size_t size, ...) {
  std::va_list arguments;
  va_start(arguments, size);
  record_alloc(address, size, take_pool(arguments), 0, nullptr);
  va_end(arguments);
}
void ___tracy_emit_memory_alloc_callstack_named(const void* address, std::size_t size, std::int32_t depth, ...) {
  std::va_list arguments;
  va_start(arguments, depth);
  record_alloc(address, size, take_pool(arguments), depth, TACHO_TRACY_CALLER());
  va_end(arguments);
}

void ___tracy_emit_memory_free(const void* address, ...) { record_free(address, nullptr, 0, nullptr); }
void ___tracy_emit_memory_free_callstack(const void* address, std::int32_t depth, ...) {
  record_free(address, nullptr, depth, TACHO_TRACY_CALLER());
}
void ___tracy_emit_memory_free_named(const void* address, ...) {
  std::va_list arguments;
  va_start(arguments, address);
  record_free(address, take_pool(arguments), 0, nullptr);
  va_end(arguments);
}
void ___tracy_emit_memory_free_callstack_named(const void* address, std::int32_t depth, ...) {
  std::va_list arguments;
  va_start(arguments, depth);
  record_free(address, take_pool(arguments), depth, TACHO_TRACY_CALLER());
  va_end(arguments);
}

void ___tracy_emit_memory_discard(const char* pool, ...) { record_free_all(pool, 0, nullptr); }
// Up to Tracy 0.13, `secure` stands where the depth does, and so at most one frame is recorded.
void ___tracy_emit_memory_discard_callstack(const char* pool, std::int32_t depth, ...) {
  record_free_all(pool, depth, TACHO_TRACY_CALLER());
}
