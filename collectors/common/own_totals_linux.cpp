#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <span>

#include "collectors/common/own_totals.hpp"
#include "collectors/common/tasks.hpp"
#include "platform/file.hpp"

namespace tacho {
namespace {

constexpr const char* kSchedstat = "/proc/thread-self/schedstat";
constexpr std::uint32_t kOpensBeforeKeeping = 8;

// A slot holds a descriptor in its low half, and the low half of its file's inode number above that. It is 0 if free.
constinit std::array<std::atomic<std::uint64_t>, 1024> kept{};

int descriptor_in(std::uint64_t ticket) { return static_cast<int>(static_cast<std::uint32_t>(ticket)); }

std::uint64_t ticket_for(int descriptor) {
  struct stat status {};
  const bool in_proc = syscall(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0;
  return in_proc ? std::uint64_t{status.st_ino} << 32 | static_cast<std::uint32_t>(descriptor) : 0;
}

void close_if_still_ours(std::uint64_t ticket) {
  if (ticket != 0 && ticket_for(descriptor_in(ticket)) == ticket) syscall(SYS_close, descriptor_in(ticket));
}

// The kernel has reused this number, so the program must have closed whatever another thread kept under it.
void forget_descriptor(int descriptor) {
  for (std::atomic<std::uint64_t>& slot : kept) {
    if (std::uint64_t ticket = slot; ticket != 0 && descriptor_in(ticket) == descriptor)
      slot.compare_exchange_strong(ticket, 0);
  }
}

// The file has the thread's running time, its waiting time and its number of time slices. The running time shows that
// it is the right file. A kernel that does not keep the figures gives zeroes.
std::optional<Nanos> waiting_time_from(int descriptor, const ThreadUsage& usage) {
  std::array<char, 80> buffer{};
  const long size = syscall(SYS_pread64, descriptor, buffer.data(), buffer.size(), 0L);
  std::string_view text(buffer.data(), static_cast<std::size_t>(std::max(size, 0L)));
  Nanos running = 0;
  Nanos waiting = 0;
  const bool parsed = parse_number(take_until(text, " "), running) && parse_number(take_until(text, " "), waiting);
  return parsed && !text.starts_with('0') && std::abs(running - usage.cpu_time) < kSecond ? std::optional(waiting)
                                                                                          : std::nullopt;
}

// A number past the end of the table would make the kernel grow it.
int lowest_number_to_keep() {
  constexpr std::string_view kKey = "FDSize:";
  std::array<char, 512> buffer{};
  std::string_view status = read_small_file("/proc/thread-self/status", buffer);
  status.remove_prefix(std::min(status.size(), std::min(status.find(kKey), status.size()) + kKey.size()));
  int table_size = 64;
  parse_number(trim(take_until(status, "\n")), table_size);
  return std::min(first_discreet_descriptor(), table_size * 3 / 4);
}

}  // namespace

bool read_thread_usage(ThreadUsage& into) {
  rusage usage{};
  if (syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return false;
  const auto nanos = [](const timeval& time) { return time.tv_sec * kSecond + time.tv_usec * kMicrosecond; };
  into = {static_cast<std::uint64_t>(usage.ru_minflt), static_cast<std::uint64_t>(usage.ru_majflt),
          static_cast<std::uint64_t>(usage.ru_nvcsw), static_cast<std::uint64_t>(usage.ru_nivcsw),
          nanos(usage.ru_utime) + nanos(usage.ru_stime)};
  return true;
}

Nanos scheduler_tick() {
  timespec tick{0, 10 * kMillisecond};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return tick.tv_nsec;
}

std::optional<Nanos> WaitingTimeReader::read(const ThreadUsage& usage) {
  if (ticket_ != 0 && kept[slot_] == ticket_) {
    if (const std::optional<Nanos> waiting = waiting_time_from(descriptor_in(ticket_), usage)) return waiting;
  }
  close();

  File file = File::open(kSchedstat, File::Access::read);
  const bool keeps = file && ++opens_ % kOpensBeforeKeeping == 0;
  const std::span slots = std::span(kept).first(keeps ? std::min(kept.size(), descriptor_limit() / 8) : 0);
  const auto free = std::ranges::find(slots, 0U, [](const auto& slot) { return slot.load(); });
  if (free != slots.end()) file.renumber(lowest_number_to_keep());

  // From here on, another thread of the program may have closed the descriptor.
  const std::uint64_t ticket = ticket_for(file.release());
  const std::optional<Nanos> waiting = ticket != 0 ? waiting_time_from(descriptor_in(ticket), usage) : std::nullopt;
  if (free != slots.end()) forget_descriptor(descriptor_in(ticket));
  if (std::uint64_t none = 0; waiting && free != slots.end() && free->compare_exchange_strong(none, ticket)) {
    slot_ = static_cast<std::uint32_t>(free - slots.begin());
    ticket_ = ticket;
  } else {
    close_if_still_ours(ticket);
  }
  return waiting;
}

void WaitingTimeReader::close() {
  std::uint64_t ticket = std::exchange(ticket_, 0);
  if (ticket != 0 && kept[slot_].compare_exchange_strong(ticket, 0)) close_if_still_ours(ticket);
}

void WaitingTimeReader::close_all() {
  for (std::atomic<std::uint64_t>& slot : kept) {
    if (slot != 0) close_if_still_ours(slot.exchange(0));
  }
}

void WaitingTimeReader::prepare_descriptor_table() {
  if (thread_count() != 1) return;
  File::open(kSchedstat, File::Access::read).renumber(first_discreet_descriptor());
}

}  // namespace tacho
