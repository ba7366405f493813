#include "platform/futex.hpp"
#include "platform/sync.hpp"
#include "platform/windows.hpp"

namespace tacho {
namespace {

constexpr const wchar_t* kSynchronisation = L"api-ms-win-core-synch-l1-2-0.dll";
constinit SystemFunction<BOOL WINAPI(volatile void*, void*, SIZE_T, DWORD)> wait_on{kSynchronisation, "WaitOnAddress"};
constinit SystemFunction<void WINAPI(void*)> wake_one{kSynchronisation, "WakeByAddressSingle"};
constinit SystemFunction<void WINAPI(void*)> wake_all{kSynchronisation, "WakeByAddressAll"};
constinit SystemFunction<BOOLEAN NTAPI()> shutting_down{L"ntdll.dll", "RtlDllShutdownInProgress"};

// The stack address of the handler that a thread is running. A handler that is left by a jump does not clear it.
constinit std::atomic<std::uint32_t> handling_thread = 0;
constinit std::atomic<std::uintptr_t> handling_frame = 0;

}  // namespace

void prepare_waiting() {
  wait_on.get();
  wake_one.get();
  wake_all.get();
  shutting_down.get();
}

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::int64_t timeout) {
  if (other_threads_are_gone()) return;
  if (wait_on.get() == nullptr) return Sleep(1);
  wait_on.get()(&word, &expected, sizeof expected, as_milliseconds(timeout));
}

void futex_wake(std::atomic<std::uint32_t>& word, bool all) {
  // A waiter that was killed at exit may have left the system's list of waiters locked.
  auto* const wake = (all ? wake_all : wake_one).get();
  if (wake != nullptr && !other_threads_are_gone()) wake(&word);
}

void sleep_for(std::int64_t nanos) { Sleep(as_milliseconds(nanos)); }

std::uint32_t current_tid() { return GetCurrentThreadId(); }

bool other_threads_are_gone() { return shutting_down.get() != nullptr && shutting_down.get()() != 0; }

SignalsBlocked::SignalsBlocked() : last_error_(GetLastError()) {}
SignalsBlocked::~SignalsBlocked() { SetLastError(last_error_); }

bool SignalsBlocked::was_blocked(int /*signal*/) const {
  return handling_thread == current_tid() && reinterpret_cast<std::uintptr_t>(this) < handling_frame;
}

InHandler::InHandler() {
  handling_frame = reinterpret_cast<std::uintptr_t>(this);
  handling_thread = current_tid();
}

InHandler::~InHandler() {
  std::uint32_t own = current_tid();
  handling_thread.compare_exchange_strong(own, 0);
}

}  // namespace tacho
