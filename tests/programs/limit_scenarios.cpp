// Programs that run under limits of the OS, or under a scheduling policy that must not wait.
#include <tacho/tacho.hpp>

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <fstream>

#include "tests/programs/scenario.hpp"

namespace {

long kib_in_status(const std::string& key) {
  std::ifstream status("/proc/self/status");
  long kib = -1;
  for (std::string word; status >> word && word != key;) {
  }
  status >> kib;
  return kib;
}

bool set_limit(int resource, rlim_t bytes) {
  const rlimit limit{bytes, bytes};
  return setrlimit(resource, &limit) == 0;
}

void record_scopes(int count) {
  for (int i = 0; i < count; ++i) {
    TRACE_SCOPE("work");
  }
}

long sleeps_of_this_thread() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

// before|after [limited]: locks its memory before or after its first event, and prints the result, the KiB that are
// resident and those that are locked. A limited one has no privilege.
SCENARIO(locks_its_memory) {
  if (arguments.size() > 1 && geteuid() == 0 && (setgid(65534) != 0 || setuid(65534) != 0)) return 1;
  if (arguments.at(0) == "after") TRACE_INSTANT("first");
  const int result = mlockall(MCL_CURRENT | MCL_FUTURE);
  record_scopes(1000);
  tacho::flush();
  scenario::say(std::to_string(result) + " " + std::to_string(kib_in_status("VmRSS:")) + " " +
                std::to_string(kib_in_status("VmLck:")));
  return 0;
}

// MIB [full]: prints the KiB of address space in use. A full one takes all that is left before it exits.
SCENARIO(limits_address_space) {
  if (!set_limit(RLIMIT_AS, std::stoul(arguments.at(0)) << 20)) return 1;
  record_scopes(1000);
  scenario::say(std::to_string(kib_in_status("VmSize:")));
  for (std::size_t size = 1 << 20; arguments.size() > 1 && size >= (64 << 10); size /= 2) {
    while (mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    }
  }
  return 0;
}

// SCOPES: records faster than the writer, which it keeps from their one CPU. Prints how often it slept.
SCENARIO(real_time_flood) {
  scenario::share_one_cpu();
  record_scopes(1);
  tacho::flush();
  const sched_param priority{.sched_priority = 1};
  if (sched_setscheduler(0, SCHED_FIFO, &priority) != 0) return 77;
  const long before = sleeps_of_this_thread();
  record_scopes(std::stoi(arguments.at(0)) - 1);
  scenario::say(std::to_string(sleeps_of_this_thread() - before));
  return 0;
}
