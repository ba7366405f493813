// Locks, and the contexts through which C programs and bindings describe their own.
#include <atomic>

#include "adapters/tracy/events.hpp"
#include "adapters/tracy/locations.hpp"

using namespace tacho::tracy_adapter;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

struct __tracy_lockable_context_data : tacho_tracy_lock {};  // NOLINT(readability-identifier-naming): Tracy's name
struct __tracy_shared_lockable_context_data : tacho_tracy_lock {
};  // NOLINT(readability-identifier-naming): Tracy's name

namespace {

constexpr const char* kCategory = "lock";

template <tacho_kind kKind, class... Args>
void record(const tacho_tracy_lock* lock, Args... args) {
  static constinit EventSource source(kKind, kCategory);
  if (lock == nullptr || !source.is_recorded()) return;
  const char* name = std::atomic_ref(const_cast<const char*&>(lock->name)).load(std::memory_order_acquire);
  source.record_named(tacho_dynamic(name != nullptr ? name : "lock"), {tacho_pointer("id", lock), args...});
}

// Returns null if there is no memory, which the other functions accept.
template <class Context>
Context* announce(const ___tracy_source_location_data* location) {
  auto* lock = static_cast<Context*>(std::calloc(1, sizeof(Context)));
  if (lock != nullptr) lock->name = location->name != nullptr ? location->name : location->function;
  return lock;
}

std::int32_t before_lock(const tacho_tracy_lock* lock, bool shared) {
  tacho_tracy_lock_wait(lock, shared);
  return 1;  // tells the caller to report the acquisition too
}

}  // namespace

void tacho_tracy_lock_wait(const tacho_tracy_lock* lock, bool shared) {
  record<TACHO_KIND_LOCK_WAIT>(lock, tacho_bool("shared", shared));
}

void tacho_tracy_lock_tried(const tacho_tracy_lock* lock, bool shared, bool acquired) {
  acquired ? record<TACHO_KIND_LOCK_ACQUIRED>(lock, tacho_bool("shared", shared))
           : record<TACHO_KIND_LOCK_GAVE_UP>(lock);
}

void tacho_tracy_lock_released(const tacho_tracy_lock* lock) { record<TACHO_KIND_LOCK_RELEASED>(lock); }

// The last byte of the copy is always a NUL, so a thread that reads it meanwhile stays inside it.
void tacho_tracy_lock_rename(tacho_tracy_lock* lock, const char* name, std::size_t size) {
  if (lock == nullptr) return;
  lock->custom_name[view_of({name, size}).copy(lock->custom_name, sizeof lock->custom_name - 1)] = '\0';
  std::atomic_ref(lock->name).store(lock->custom_name, std::memory_order_release);
}

TracyCLockCtx ___tracy_announce_lockable_ctx(const ___tracy_source_location_data* location) {
  return announce<__tracy_lockable_context_data>(location);
}
void ___tracy_terminate_lockable_ctx(TracyCLockCtx lock) { std::free(lock); }
void ___tracy_mark_lockable_ctx(TracyCLockCtx /*lock*/, const ___tracy_source_location_data* /*location*/) {}
void ___tracy_custom_name_lockable_ctx(TracyCLockCtx lock, const char* name, std::size_t size) {
  tacho_tracy_lock_rename(lock, name, size);
}
std::int32_t ___tracy_before_lock_lockable_ctx(TracyCLockCtx lock) { return before_lock(lock, false); }
void ___tracy_after_lock_lockable_ctx(TracyCLockCtx lock) { tacho_tracy_lock_tried(lock, false, true); }
void ___tracy_after_try_lock_lockable_ctx(TracyCLockCtx lock, std::int32_t acquired) {
  tacho_tracy_lock_tried(lock, false, acquired != 0);
}
void ___tracy_after_unlock_lockable_ctx(TracyCLockCtx lock) { tacho_tracy_lock_released(lock); }

TracyCSharedLockCtx ___tracy_announce_shared_lockable_ctx(const ___tracy_source_location_data* location) {
  return announce<__tracy_shared_lockable_context_data>(location);
}
void ___tracy_terminate_shared_lockable_ctx(TracyCSharedLockCtx lock) { std::free(lock); }
void ___tracy_mark_shared_lockable_ctx(TracyCSharedLockCtx /*lock*/,
                                       const ___tracy_source_location_data* /*location*/) {}
void ___tracy_custom_name_shared_lockable_ctx(TracyCSharedLockCtx lock, const char* name, std::size_t size) {
  tacho_tracy_lock_rename(lock, name, size);
}
std::int32_t ___tracy_before_lock_shared_lockable_ctx(TracyCSharedLockCtx lock) { return before_lock(lock, false); }
void ___tracy_after_lock_shared_lockable_ctx(TracyCSharedLockCtx lock) { tacho_tracy_lock_tried(lock, false, true); }
void ___tracy_after_try_lock_shared_lockable_ctx(TracyCSharedLockCtx lock, std::int32_t acquired) {
  tacho_tracy_lock_tried(lock, false, acquired != 0);
}
void ___tracy_after_unlock_shared_lockable_ctx(TracyCSharedLockCtx lock) { tacho_tracy_lock_released(lock); }
std::int32_t ___tracy_before_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock) {
  return before_lock(lock, true);
}
void ___tracy_after_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock) {
  tacho_tracy_lock_tried(lock, true, true);
}
void ___tracy_after_try_lock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock, std::int32_t acquired) {
  tacho_tracy_lock_tried(lock, true, acquired != 0);
}
void ___tracy_after_unlock_shared_shared_lockable_ctx(TracyCSharedLockCtx lock) { tacho_tracy_lock_released(lock); }
