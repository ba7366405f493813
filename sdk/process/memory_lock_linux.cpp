#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <span>

#include "platform/mapping.hpp"
#include "platform/text.hpp"
#include "sdk/process/memory_lock.hpp"

namespace tacho {
namespace {

// Calls `visit(address, size, belongs_to_tacho)` for each mapping of the process. Returns false without /proc.
template <class Visit>
bool for_each_mapping(const Visit& visit) {
  std::FILE* const smaps = std::fopen("/proc/self/smaps", "re");
  if (smaps == nullptr) return false;
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  for (std::array<char, 512> buffer{}; std::fgets(buffer.data(), buffer.size(), smaps) != nullptr;) {
    // A mapping's first line starts with its range, and its last has its flags.
    std::string_view line = buffer.data();
    if (line.starts_with("VmFlags:")) {
      visit(begin, end - begin, is_marked_as_ours(line));
    } else if (std::uintptr_t address = 0; parse_number(take_until(line, "-"), address, 16)) {
      begin = address;
      parse_number(take_until(line, " "), end, 16);
    }
  }
  std::fclose(smaps);
  return true;
}

bool fits_lock_limit(std::uint64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && bytes <= limit.rlim_cur;
}

}  // namespace

int lock_program_memory(int flags, int (*lock_all)(int)) {
  std::uint64_t program_bytes = 0;
  const auto add_up = [&](std::uintptr_t /*address*/, std::size_t size, bool belongs_to_tacho) {
    program_bytes += belongs_to_tacho ? 0 : size;
  };
  if ((flags & MCL_CURRENT) == 0 || !for_each_mapping(add_up)) return lock_all(flags);

  // With MCL_ONFAULT, the kernel checks the flags and the privilege but makes nothing resident. It counts Tacho's
  // mappings against the limit too, so ENOMEM is an error only if the program's own mappings exceed the limit.
  if (lock_all(flags | MCL_ONFAULT) != 0 && (errno != ENOMEM || !fits_lock_limit(program_bytes))) return -1;

  const bool on_fault = (flags & MCL_ONFAULT) != 0;
  for_each_mapping([on_fault](std::uintptr_t address, std::size_t size, bool belongs_to_tacho) {
    if (belongs_to_tacho) {
      syscall(SYS_munlock, address, size);
    } else {
      syscall(SYS_mlock2, address, size, on_fault ? MLOCK_ONFAULT : 0);
    }
  });
  return (flags & MCL_FUTURE) != 0 ? lock_all(flags & ~MCL_CURRENT) : 0;
}

}  // namespace tacho
