#include <atomic>

#include "collectors/common/tasks.hpp"
#include "formats/time.hpp"
#include "platform/sync.hpp"
#include "platform/windows.hpp"
#include "sdk/write/own_threads.hpp"

namespace tacho {

std::optional<ThreadHandle> start_writer_thread(void (*run)(void*), void* argument) {
  static constinit std::atomic<std::uint32_t> started = 0;
  static constinit std::atomic<void (*)(void*)> stored_run = nullptr;
  stored_run = run;
  const std::uint32_t before = started;
  const auto enter = [](void* erased) -> DWORD {
    ++started;
    stored_run.load()(erased);
    return 0;
  };
  HANDLE thread = start_own_thread(enter, argument);
  // Wine may hang or fail a process that exits while a thread is starting. Inside DllMain, this wait runs out.
  for (Timeout waiting(50 * kMillisecond); thread != nullptr && is_under_wine() && started == before;) {
    if (waiting.expired()) break;
    sleep_for(kMillisecond);
  }
  return thread != nullptr ? std::optional(reinterpret_cast<ThreadHandle>(thread)) : std::nullopt;
}

// A new thread has an ordinary priority already.
void become_writer_thread() { become(OwnThread::writer); }

bool leave_descriptor_table() { return false; }
void join_thread(ThreadHandle thread) { CloseHandle(reinterpret_cast<HANDLE>(thread)); }
bool in_signal_handler() { return false; }
bool holds_allocator_lock() { return false; }
bool has_real_time_priority() { return GetThreadPriority(GetCurrentThread()) >= THREAD_PRIORITY_TIME_CRITICAL; }
bool is_single_threaded() { return false; }

}  // namespace tacho
