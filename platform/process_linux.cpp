#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "platform/file.hpp"
#include "platform/process.hpp"

namespace tacho {

std::uint32_t current_pid() { return static_cast<std::uint32_t>(getpid()); }

std::optional<std::uint64_t> pid_namespace() {
  const std::optional<FileStatus> status = file_status("/proc/self/ns/pid");
  return status ? std::optional(status->inode) : std::nullopt;
}

FixedText<256> program_name() { return FixedText<256>::of(name_in_path(program_invocation_short_name)); }

std::string_view system_name() { return "linux"; }

std::pair<int, int> kernel_version() {
  utsname system{};
  uname(&system);
  std::string_view release = system.release;
  std::pair version = {0, 0};
  parse_number(take_until(release, "."), version.first);
  parse_number(take_until(release, ".-"), version.second);
  return version;
}

FixedText<256> host_name() {
  utsname system{};
  uname(&system);
  return FixedText<256>::of(name_in_path(system.nodename));
}

const char* environment_variable(const char* name) { return secure_getenv(name); }

Path default_buffer_folder() { return Path::of("/dev/shm"); }

}  // namespace tacho
