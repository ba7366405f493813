#include "platform/sync.hpp"
#include "platform/windows.hpp"
#include "sdk/session/doorbell.hpp"

namespace tacho {

void Doorbell::install(bool /*own_descriptors*/) {
  file_ = own_handle(CreateEventW(nullptr, FALSE, FALSE, nullptr));
  if (file_) tid_ = current_tid();
}

// The event stays, since a thread may be about to set it.
void Doorbell::uninstall() { rung_ = true; }

void Doorbell::wait(Nanos timeout, std::span<const int> /*descriptors*/) {
  // A process ends with its last thread, and Tacho's must not keep it alive.
  if (const std::optional<DWORD> status = status_of_finished_program(watched_); status && !rung_) ExitProcess(*status);
  if (!rung_) renew_console_handler();
  if (!file_) {
    sleep_for(rung_ ? 0 : std::min(timeout, 10 * kMillisecond));
  } else if (!rung_) {
    WaitForSingleObject(handle_of(file_), as_milliseconds(timeout));
  }
  rung_ = false;
}

void Doorbell::ring() {
  if (!rung_ && !rung_.exchange(true) && tid_ != 0) SetEvent(handle_of(file_));
}

}  // namespace tacho
