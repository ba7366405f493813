#include "collectors/stalls/futexes.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <optional>

#include "collectors/common/tasks.hpp"
#include "collectors/unwind/modules.hpp"
#include "platform/mapping.hpp"

namespace tacho {

#ifdef __GLIBC__
namespace {

// glibc's lock word of an ordinary mutex is 1 while it is held, and 2 once a thread waits.
constexpr std::uint32_t kContended = 2;

// The parts of a mutex's `__kind`, which glibc's headers do not name.
constexpr int kMutexTypeBits = 3;
constexpr int kRobust = 16;
constexpr int kInheritsPriority = 32;
constexpr int kShared = 128;
constexpr int kElisionBits = 256 | 512;

constexpr std::uint32_t kHighestTid = 1U << 22;
constexpr std::uint32_t kMaxUsers = 1U << 14;  // the holder, and the threads that wait on conditions with the mutex
constexpr int kLockPi2 = 13;                   // FUTEX_LOCK_PI2, which older headers lack

// Upper bounds on the code sizes of syscall() and pthread_mutex_lock().
constexpr std::uint64_t kSyscallWrapperBytes = 64;
constexpr std::uint64_t kMutexLockBytes = 768;

template <class Function>
bool is_within(std::uint64_t address, Function* function, std::uint64_t size) {
  return address - reinterpret_cast<std::uint64_t>(function) < size;
}

bool is_live_thread(std::uint32_t tid) { return tid != 0 && tid < kHighestTid && running_time_of(tid).has_value(); }

// Whether `address` is where glibc keeps that thread's tid, which is just before the head of its robust list.
bool is_tid_word_of(std::uint32_t tid, std::uint64_t address) {
  constexpr std::uint64_t kFurthest = 64;
  std::uint64_t head = 0;
  std::size_t size = 0;
  return syscall(SYS_get_robust_list, tid, &head, &size) == 0 && head - address <= kFurthest;
}

bool keeps_tid_in_lock_word(const pthread_mutex_t& mutex) {
  return (mutex.__data.__kind & (kRobust | kInheritsPriority)) != 0;
}

// Returns 0 unless every field is that of a locked mutex.
std::uint32_t owner_of(const pthread_mutex_t& mutex) {
  const auto& data = mutex.__data;
  const auto owner = static_cast<std::uint32_t>(data.__owner);
  const auto lock = static_cast<std::uint32_t>(data.__lock);
  if ((data.__kind & ~(kMutexTypeBits | kRobust | kInheritsPriority | kShared | kElisionBits)) != 0) return 0;
  if (owner >= kHighestTid || data.__nusers == 0 || data.__nusers > kMaxUsers) return 0;
  const bool is_listed = data.__list.__prev != nullptr || data.__list.__next != nullptr;
  if (is_listed != ((data.__kind & kRobust) != 0)) return 0;
  if (keeps_tid_in_lock_word(mutex)) return (lock & FUTEX_TID_MASK) == owner ? owner : 0;
  const bool is_recursive = (data.__kind & kMutexTypeBits) == PTHREAD_MUTEX_RECURSIVE;
  return (lock == 1 || lock == kContended) && (data.__count != 0) == is_recursive ? owner : 0;
}

}  // namespace

bool Futexes::is_made_by_c_library(const BlockedCall& call) {
  if (library_end_ == 0) {
    // Sanitizers replace pthread_mutex_lock(), but not this function.
    const auto inside = reinterpret_cast<std::uint64_t>(&pthread_mutexattr_init);
    const auto modules = Mapped<ModuleList>::make();
    if (!modules) return false;
    modules->rewind();
    while (const std::optional<Module> module = modules->next_mapping()) {
      if (inside < module->begin || inside >= module->end) continue;
      library_begin_ = module->begin;
      library_end_ = module->end;
    }
  }
  // Other libraries make their futex calls through syscall().
  return call.instruction >= library_begin_ && call.instruction < library_end_ &&
         !is_within(call.instruction, &syscall, kSyscallWrapperBytes);
}

std::uint32_t Futexes::holder_of(std::uint64_t mutex) {
  const std::optional<pthread_mutex_t> copy = memory_.read<pthread_mutex_t>(mutex);
  return copy ? owner_of(*copy) : 0;
}

void Futexes::describe(const BlockedCall& call, std::uint64_t return_address, WaitObject& object) {
  const std::uint64_t address = call.arguments[0];
  const int operation = static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK;
  const bool is_private = (call.arguments[1] & FUTEX_PRIVATE_FLAG) != 0;
  const auto expected = static_cast<std::uint32_t>(call.arguments[2]);
  const bool has_timeout = call.arguments[3] != 0;
  const bool waits = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
  object.kind = "futex";
  object.id = address;
  if (!is_made_by_c_library(call)) return;

  // The kernel clears a word that holds a thread's tid when the thread ends, and pthread_join() waits for that.
  if (waits && !is_private && is_live_thread(expected) && is_tid_word_of(expected, address)) {
    object.kind = "join";
    object.id = expected;
    return;
  }

  const std::optional<pthread_mutex_t> mutex =
      address % alignof(pthread_mutex_t) == 0 ? memory_.read<pthread_mutex_t>(address) : std::nullopt;
  if (!mutex) return;
  const int kind = mutex->__data.__kind;
  const std::uint32_t owner = owner_of(*mutex);
  // Condition variables, semaphores and rwlocks use FUTEX_WAIT_BITSET. A mutex does so only with a timeout.
  const bool waits_as_mutex = operation == FUTEX_WAIT || (operation == FUTEX_WAIT_BITSET && has_timeout);
  const bool call_fits = (kind & kInheritsPriority) != 0 ? operation == FUTEX_LOCK_PI || operation == kLockPi2
                         : (kind & kRobust) != 0         ? waits_as_mutex && (expected & FUTEX_WAITERS) != 0
                                                         : waits_as_mutex && expected == kContended;
  if (owner == 0 || !call_fits || is_private == ((kind & (kShared | kRobust)) != 0)) return;

  // A holder may have ended, or belong to the parent of a fork or to another process. Then its tid is no evidence, and
  // the caller must be pthread_mutex_lock() itself.
  const bool is_gone = !is_live_thread(owner);
  if (is_gone && !is_within(return_address, &pthread_mutex_lock, kMutexLockBytes)) return;
  object.kind = "mutex";
  object.holder = owner;
  object.holder_is_gone = is_gone;
}
#else
// musl's ordinary mutex does not know its holder.
std::uint32_t Futexes::holder_of(std::uint64_t /*mutex*/) { return 0; }

void Futexes::describe(const BlockedCall& call, std::uint64_t /*return_address*/, WaitObject& object) {
  object.kind = "futex";
  object.id = call.arguments[0];
}
#endif

}  // namespace tacho
