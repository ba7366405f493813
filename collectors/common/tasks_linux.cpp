#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include <cerrno>
#include "collectors/common/tasks.hpp"

namespace tacho {
namespace {

// A kernel that does not keep the figures gives "0 0 0".
std::optional<Nanos> waiting_time_in(std::string_view schedstat) {
  if (schedstat.starts_with("0 0 0")) return std::nullopt;
  take_until(schedstat, " ");
  Nanos waiting = 0;
  return parse_number(take_until(schedstat, " "), waiting) ? std::optional(waiting) : std::nullopt;
}

// The last number of the NSpid line is the innermost.
std::uint32_t inner_tid(std::uint32_t proc_id) {
  std::array<char, 2048> buffer{};
  std::string_view status = read_task_file(proc_id, "status", buffer);
  status.remove_prefix(std::min(status.find("\nNSpid:"), status.size()));
  status = status.substr(0, status.find('\n', 1));
  std::uint32_t tid = 0;
  parse_number(status.substr(status.rfind('\t') + 1), tid);
  return tid;
}

}  // namespace

std::string_view read_task_file(std::uint32_t proc_id, std::string_view name, std::span<char> buffer) {
  return read_small_file(FixedText<64>::of("/proc/self/task/", proc_id, '/', name).c_str(), buffer);
}

bool proc_is_ours() {
  std::array<char, 16> link{};
  return readlink("/proc/self", link.data(), link.size() - 1) > 0 && FixedText<16>::of(getpid()).view() == link.data();
}

TaskList::TaskList() : folder_("/proc/self/task") {}

std::optional<Task> TaskList::next() {
  while (const char* name = folder_.next()) {
    Task task{};
    if (!parse_number(name, task.proc_id)) continue;
    task.tid = ours_ ? task.proc_id : inner_tid(task.proc_id);
    if (task.tid != 0) return task;
  }
  return std::nullopt;
}

std::optional<Nanos> running_time_of(std::uint32_t tid) {
  timespec time{};
  if (clock_gettime(cpu_clock_of(tid), &time) != 0) return std::nullopt;
  return time.tv_sec * kSecond + time.tv_nsec;
}

Nanos process_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// The link count of /proc/self/task is the number of threads plus two.
std::size_t thread_count() {
  struct stat status {};
  return syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0) == 0 ? status.st_nlink - 2 : 0;
}

bool has_ended(std::uint32_t tid) { return !running_time_of(tid) && errno == EINVAL; }

std::optional<Nanos> waiting_time_of(std::uint32_t proc_id) {
  std::array<char, 80> buffer{};
  return waiting_time_in(read_task_file(proc_id, "schedstat", buffer));
}

ThreadName name_of(std::uint32_t proc_id) {
  std::array<char, 32> buffer{};
  const std::string_view line = read_task_file(proc_id, "comm", buffer);
  return ThreadName::of(line.substr(0, line.size() - 1));
}

char state_of(std::uint32_t proc_id) {
  std::array<char, 80> buffer{};
  const std::string_view stat = read_task_file(proc_id, "stat", buffer);
  const std::size_t at = stat.rfind(')') + 2;
  return at < stat.size() ? stat[at] : '\0';
}

std::optional<Nanos> own_waiting_time() {
  std::array<char, 80> buffer{};
  return waiting_time_in(read_small_file("/proc/thread-self/schedstat", buffer));
}

ThreadName NameLookup::find(std::uint32_t tid) {
  if (ours_) return name_of(tid);
  // The search continues where the last one ended, and wraps around once.
  for (int pass = tasks_ ? 0 : 1; pass < 2; ++pass) {
    if (pass == 1) tasks_.emplace();
    while (const std::optional<Task> task = tasks_->next()) {
      if (task->tid == tid) return name_of(task->proc_id);
    }
  }
  return {};
}

ThreadName own_name() {
  std::array<char, 17> name{};
  prctl(PR_GET_NAME, name.data());
  return ThreadName::of(name.data());
}

Nanos time_namespace_offset() {
  std::array<char, 128> buffer{};
  std::string_view text = read_small_file("/proc/self/timens_offsets", buffer);
  std::array<Nanos, 3> fields{};
  for (Nanos& field : fields) {
    text = trim(text);
    parse_number(take_until(text, " \n"), field);
  }
  return fields[1] * kSecond + fields[2];
}

}  // namespace tacho
