#include "collectors/etw/recording/machine_state.hpp"

#include <algorithm>

namespace tacho::etw {

// Evicts the program's live threads last, since they have state. Windows can be asked again about any other.
KnownThread& MachineState::slot_for(std::uint32_t tid) {
  constexpr std::size_t kNeighbours = 16;
  KnownThread* victim = nullptr;
  for (std::size_t step = 0; step < kNeighbours; ++step) {
    KnownThread& slot = threads_[(tid / 4 + step) % threads_.size()];
    if (slot.tid == tid || slot.tid == 0) return slot;
    if (victim == nullptr || slot.ended || (victim->pid == plan_.pid && !victim->ended)) victim = &slot;
  }
  return *victim;
}

KnownThread& MachineState::thread(std::uint32_t tid) {
  KnownThread& slot = slot_for(tid);
  if (slot.tid == tid && slot.losses == losses_) return slot;
  if (slot.tid != tid) slot = {tid, kNoId, 0, 0, false, 0, 0};
  slot.losses = losses_;
  slot.early_waker = 0;
  slot.switched_out = 0;
  if (const std::optional<std::uint32_t> pid = api_.process_of(tid)) {
    slot.pid = *pid;
    slot.ended = false;
  }
  return slot;
}

KnownThread* MachineState::own(std::uint32_t tid) {
  if (tid == 0 || tid == kNoId || is_tacho_thread(tid)) return nullptr;
  KnownThread& known = thread(tid);
  return known.pid == plan_.pid && !known.ended ? &known : nullptr;
}

void MachineState::add_thread(std::uint32_t tid, std::uint32_t pid) {
  if (tid != 0) slot_for(tid) = {tid, pid, 0, losses_, false, 0, 0};
}

// Without the kernel's events, this is the only way to learn about a thread that has ended since.
void MachineState::confirm_thread(std::uint32_t tid, std::uint32_t pid) {
  if (tid == kNoId) return;
  if (const KnownThread& slot = slot_for(tid); slot.tid != tid || slot.pid == kNoId || !plan_.has_kernel)
    add_thread(tid, pid);
}

void MachineState::leave_out(std::uint32_t tid) {
  if (tid != 0 && !is_tacho_thread(tid)) own_threads_[own_threads_[0] == kNoId ? 0 : 1] = tid;
}

void MachineState::note_gap() {
  ++losses_;
  running_.fill(0);
}

std::uint32_t MachineState::context_of(const EtwHeader& header) const {
  return header.tid != kNoId ? header.tid : running_[header.cpu % running_.size()];
}

EventSubject MachineState::about_thread(std::uint32_t tid) {
  if (tid == 0 || tid == kNoId) return {.wanted = plan_.system};
  if (is_tacho_thread(tid)) return {};
  const std::uint32_t pid = thread(tid).pid;
  if (pid == plan_.pid) return {KernelOwner::this_process, tid, "", true};
  return {KernelOwner::other_task, tid, name_of_process(pid), plan_.system};
}

EventSubject MachineState::about_process(std::uint32_t pid, std::uint32_t tid) {
  if (tid != 0 && tid != kNoId && thread(tid).pid == pid) return about_thread(tid);
  if (pid == plan_.pid) return {KernelOwner::this_process, 0, "", true};
  if (pid == 0 || pid == kNoId) return {.wanted = plan_.system};
  return {KernelOwner::other_task, 0, name_of_process(pid), plan_.system};
}

void MachineState::name_process(std::uint32_t pid, std::string_view name) {
  Process& process = processes_[pid / 4 % processes_.size()];
  process.pid = pid;
  process.name.set(name);
}

std::string_view MachineState::name_of_process(std::uint32_t pid) const {
  const Process& process = processes_[pid / 4 % processes_.size()];
  return process.pid == pid ? process.name.text() : "";
}

std::string_view MachineState::name_of_thread(std::uint32_t tid) {
  if (tid == 0) return "idle";
  return is_tacho_thread(tid) ? "tacho" : name_of_process(thread(tid).pid);
}

void MachineState::add_driver(std::uint64_t begin, std::uint64_t size, std::string_view name) {
  const std::uint64_t end = begin + size;
  const auto replaced = [&](const Driver& old) { return old.begin < end && begin < old.end; };
  Driver* const first = drivers_.data();
  driver_count_ = static_cast<std::size_t>(std::remove_if(first, first + driver_count_, replaced) - first);
  if (driver_count_ == drivers_.size()) return;
  std::size_t index = driver_count_++;
  for (; index > 0 && drivers_[index - 1].begin > begin; --index) drivers_[index] = drivers_[index - 1];
  drivers_[index] = {begin, end, {}};
  drivers_[index].name.set(name);
}

std::string_view MachineState::driver_at(std::uint64_t address) const {
  const std::span<const Driver> drivers = std::span(drivers_).first(driver_count_);
  const auto after = std::ranges::upper_bound(drivers, address, {}, &Driver::begin);
  return after != drivers.begin() && address < std::prev(after)->end ? std::prev(after)->name.text() : "";
}

}  // namespace tacho::etw
