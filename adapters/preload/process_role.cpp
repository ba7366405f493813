#include "adapters/preload/process_role.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "adapters/preload/settings.hpp"

// Defined only under ThreadSanitizer and MemorySanitizer.
extern "C" [[gnu::weak]] void __tsan_init();
extern "C" [[gnu::weak]] void __msan_init();

namespace tacho::preload {
namespace {

// The CPU time after which a process is recorded.
constexpr std::int64_t kProgramCpuTime = 5'000'000;
constexpr std::int64_t kToolCpuTime = 50'000'000;

constexpr std::array<std::string_view, 11> kShells = {"sh",  "ash",   "bash", "busybox", "dash", "fish",
                                                      "ksh", "ksh93", "mksh", "tcsh",    "zsh"};
constexpr std::array<std::string_view, 5> kSystemFolders = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib"};

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

rusage usage_of(int who) {
  rusage usage{};
  syscall(SYS_getrusage, who, &usage);
  return usage;
}

// This reaps no child.
bool has_children() {
  siginfo_t child{};
  return syscall(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT, nullptr) == 0;
}

}  // namespace

bool is_never_recorded() {
  if (__tsan_init != nullptr || __msan_init != nullptr) return true;
  std::array<char, PATH_MAX> buffer;  // NOLINT(*-member-init): only what readlink() writes is read
  const ssize_t size = readlink("/proc/self/exe", buffer.data(), buffer.size());
  std::string_view name = size > 0 ? std::string_view(buffer.data(), size) : program_invocation_name;
  name.remove_prefix(name.rfind('/') + 1);
  return std::ranges::find(kShells, name) != kShells.end();
}

ProcessRole ProcessRole::of_this_process() {
  // For a script, AT_EXECFN is the script's path and not its interpreter's.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const char* recorder = saved_setting("TACHO_RECORD_PID");
  ProcessRole role;
  role.is_system_tool_ = path != nullptr && std::ranges::any_of(kSystemFolders, [path](std::string_view folder) {
                           return std::string_view(path).starts_with(folder);
                         });
  role.is_command_ = recorder != nullptr && std::strtol(recorder, nullptr, 10) == getppid();
  role.cpu_time_before_ = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  role.sleeps_before_ = usage_of(RUSAGE_SELF).ru_nvcsw;
  role.child_faults_before_ = usage_of(RUSAGE_CHILDREN).ru_minflt;
  return role;
}

void ProcessRole::become_forked_child() {
  is_command_ = false;
  cpu_time_before_ = sleeps_before_ = 0;
}

bool ProcessRole::is_program() const {
  return !is_system_tool_ ||
         (is_command_ && !has_children() && usage_of(RUSAGE_CHILDREN).ru_minflt == child_faults_before_);
}

bool ProcessRole::has_done_enough() const {
  // This thread's totals are read last, so that they cover all of its share.
  const std::int64_t all_cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  const long all_sleeps = usage_of(RUSAGE_SELF).ru_nvcsw;
  const std::int64_t cpu_time = all_cpu_time - read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_time_before_;
  const long sleeps = all_sleeps - usage_of(RUSAGE_THREAD).ru_nvcsw - sleeps_before_;
  return cpu_time >= kToolCpuTime || ((cpu_time >= kProgramCpuTime || sleeps > 0) && is_program());
}

}  // namespace tacho::preload
