#include "collectors/stalls/wait_objects.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "collectors/selection/selection.hpp"

namespace tacho {
namespace {

// One blocked call, and where its description goes.
struct BlockedWait {
  const BlockedCall& call;
  std::uint32_t proc_id;
  ResidentMemory& memory;
  WaitObject& object;

  [[nodiscard]] int int_argument(std::size_t index) const { return static_cast<int>(call.arguments[index]); }
};

using NameBuffer = std::array<char, sizeof(WaitObject::Name)>;

// AT_STATX_DONT_SYNC keeps a network file system from asking its server, which may be what hangs.
std::string_view kind_of_file(const char* link) {
  struct statx status {};
  if (syscall(SYS_statx, AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0) return "file";
  if (S_ISFIFO(status.stx_mode)) return "pipe";
  return S_ISCHR(status.stx_mode) || S_ISBLK(status.stx_mode) ? "device" : "file";
}

// The writer has a table of descriptors of its own, so the program's are reached through the blocked thread's folder.
void describe_descriptor_of(const BlockedWait& wait, int descriptor) {
  const auto link = FixedText<64>::of("/proc/self/task/", wait.proc_id, "/fd/", descriptor);
  describe_descriptor(link.c_str(), wait.object);
}

void on_descriptor(const BlockedWait& wait) { describe_descriptor_of(wait, wait.int_argument(0)); }

// The path as the program gave it. Returns false if it is empty or cannot be read.
bool describe_path(const BlockedWait& wait, std::uint64_t address) {
  NameBuffer buffer{};
  std::string_view bytes(buffer.data(),
                         wait.memory.read(address, {reinterpret_cast<std::uint8_t*>(buffer.data()), buffer.size()}));
  const std::string_view path = take_until(bytes, {"\0", 1});
  if (path.empty()) return false;
  wait.object.kind = "file";
  set_name(wait.object, path);
  return true;
}

void on_path(const BlockedWait& wait) { describe_path(wait, wait.call.arguments[0]); }

// If the path is empty, these calls act on the descriptor in their first argument.
void on_path_at(const BlockedWait& wait) {
  if (!describe_path(wait, wait.call.arguments[1])) on_descriptor(wait);
}

void on_poll(const BlockedWait& wait) {
  const int count = wait.int_argument(1);
  wait.object.kind = count == 0 ? "sleep" : "descriptors";
  if (count != 1) return;
  if (const auto only = wait.memory.read<pollfd>(wait.call.arguments[0])) describe_descriptor_of(wait, only->fd);
}

void on_select(const BlockedWait& wait) { wait.object.kind = wait.int_argument(0) == 0 ? "sleep" : "descriptors"; }

void on_sleep(const BlockedWait& wait) { wait.object.kind = "sleep"; }

void on_signal(const BlockedWait& wait) { wait.object.kind = "signal"; }

void on_child(const BlockedWait& wait, int pid) {
  wait.object.kind = "child";
  wait.object.id = static_cast<std::uint64_t>(std::max(pid, 0));
}

struct WaitRule {
  std::string_view calls;  // patterns, with a space between
  void (*describe)(const BlockedWait&);
};

// Calls are matched by name, since their numbers differ between architectures. close() is absent because its descriptor
// may have been reused already, and calls such as splice() because they may wait on either of two descriptors.
constexpr std::array<WaitRule, 10> kRules = {{
    {"read readv pread* write writev pwrite* fsync fdatasync sync_file_range syncfs ftruncate fallocate fadvise64 "
     "readahead lseek flock fcntl ioctl getdents* fstat fstatfs accept* connect recv* sendto sendmsg sendmmsg "
     "epoll_wait epoll_pwait* io_uring_enter mq_timed*",
     on_descriptor},
    {"open creat stat lstat statfs access readlink unlink rename mkdir rmdir truncate chdir", on_path},
    {"openat* newfstatat statx faccessat* readlinkat unlinkat renameat* mkdirat", on_path_at},
    {"poll ppoll", on_poll},
    {"select pselect6", on_select},
    {"nanosleep clock_nanosleep", on_sleep},
    {"pause rt_sigsuspend rt_sigtimedwait", on_signal},
    {"wait4", [](const BlockedWait& wait) { on_child(wait, wait.int_argument(0)); }},
    {"waitid",
     [](const BlockedWait& wait) { on_child(wait, wait.int_argument(0) == P_PID ? wait.int_argument(1) : 0); }},
    {"vfork", [](const BlockedWait& wait) { on_child(wait, 0); }},
}};

}  // namespace

void set_name(WaitObject& object, std::string_view name) {
  if (!object.name.assign(name).overflowed()) return;
  object.name.assign(name.substr(0, object.name.view().size() - 3), "...");
}

void describe_descriptor(const char* link, WaitObject& object) {
  NameBuffer buffer{};
  const auto text = [&](long size) { return std::string_view(buffer.data(), std::max(size, 0L)); };
  std::string_view target = text(syscall(SYS_readlinkat, AT_FDCWD, link, buffer.data(), buffer.size()));
  if (target.starts_with('/')) {
    object.kind = kind_of_file(link);
    set_name(object, target);
  } else if (target.starts_with("pipe:")) {
    object.kind = "pipe";
  } else if (target.starts_with("socket:")) {
    object.kind = "socket";
    std::string_view protocol = text(syscall(SYS_getxattr, link, "system.sockprotoname", buffer.data(), buffer.size()));
    set_name(object, take_until(protocol, {"\0", 1}));
  } else if (take_until(target, ":") == "anon_inode") {
    // Such as "anon_inode:[eventpoll]" or "anon_inode:inotify".
    if (target.starts_with('[')) target.remove_prefix(1);
    object.kind = "descriptor";
    set_name(object, take_until(target, "]"));
  }
}

void describe_wait(std::string_view name, const BlockedCall& call, std::uint32_t proc_id, ResidentMemory& memory,
                   WaitObject& object) {
  const auto* rule = std::ranges::find_if(kRules, [&](const WaitRule& any) { return any_matches(any.calls, name); });
  if (rule != kRules.end()) rule->describe({call, proc_id, memory, object});
}

}  // namespace tacho
