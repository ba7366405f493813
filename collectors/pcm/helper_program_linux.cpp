#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/pcm/helper_program.hpp"
#include "collectors/pcm/supervisor.hpp"
#include "platform/process.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

std::string_view name_of_variable(std::string_view variable) { return variable.substr(0, variable.find('=')); }

constexpr std::string_view kNul{"\0", 1};

bool sets(std::string_view variables, std::string_view name, std::string_view separator) {
  while (!variables.empty()) {
    if (name_of_variable(take_until(variables, separator)) == name) return true;
  }
  return false;
}

// Fills a list of a plan, and leaves the null at its end.
class StringList {
 public:
  StringList(std::span<const char*> list, std::span<char>& room) : list_(list), room_(room) {}

  void add(const char* text) {
    fits_ &= size_ + 1 < list_.size();
    if (fits_) list_[size_++] = text;
  }
  void add_copy(std::string_view text) {
    fits_ &= text.size() < room_.size();
    if (!fits_) return;
    add(room_.data());
    room_ = room_.subspan(text.copy(room_.data(), text.size()) + 1);
  }
  [[nodiscard]] bool fits() const { return fits_; }

 private:
  std::span<const char*> list_;
  std::span<char>& room_;
  std::size_t size_ = 0;
  bool fits_ = true;
};

bool write_command(const HelperProgram::Command& command, SupervisorPlan& plan) {
  std::span<char> room = plan.strings;
  StringList arguments(plan.arguments, room);
  arguments.add_copy(command.program);
  for (std::string_view rest = command.arguments; !rest.empty();) arguments.add_copy(take_until(rest, " "));

  const std::string_view inherited(reinterpret_cast<const char*>(command.environment.data()),
                                   command.environment.size());
  StringList environment(plan.environment, room);
  for (std::string_view rest = command.forced_variables; !rest.empty();) environment.add_copy(take_until(rest, " "));
  for (std::string_view rest = command.default_variables; !rest.empty();) {
    const std::string_view variable = take_until(rest, " ");
    if (!sets(inherited, name_of_variable(variable), kNul)) environment.add_copy(variable);
  }
  for (std::string_view rest = inherited; !rest.empty() && rest.front() != '\0';) {
    const char* variable = rest.data();
    if (!sets(command.forced_variables, name_of_variable(take_until(rest, kNul)), " ")) environment.add(variable);
  }
  return arguments.fits() && environment.fits();
}

// After unshare(CLONE_NEWPID), the next child becomes pid 1 of the new namespace. That must not be the supervisor.
bool children_get_another_namespace() {
  const std::optional<FileStatus> own = file_status("/proc/thread-self/ns/pid");
  const std::optional<FileStatus> theirs = file_status("/proc/thread-self/ns/pid_for_children");
  return own && !(theirs && theirs->same_file(*own));
}

}  // namespace

Mapping copy_environment() {
  // A set-uid program's environment comes from an untrusted caller, so none of it is passed on.
  char** const variables = getauxval(AT_SECURE) != 0 ? nullptr : environ;
  std::size_t size = 1;
  for (char** each = variables; each != nullptr && *each != nullptr; ++each) size += std::string_view(*each).size() + 1;
  Mapping copy = Mapping::anonymous(size, Mapping::Children::get_copy);
  std::span<char> room(reinterpret_cast<char*>(copy.data()), copy.size());
  for (char** each = variables; each != nullptr && *each != nullptr; ++each) {
    const std::string_view variable = *each;
    const std::string_view name = name_of_variable(variable);
    if (name.empty() || name.starts_with("TACHO_") || name == "LD_PRELOAD" || variable.size() >= room.size()) continue;
    room = room.subspan(variable.copy(room.data(), variable.size()) + 1);
  }
  return copy;
}

Path find_program(std::string_view name) {
  const char* path = environment_variable("PATH");
  for (std::string_view folders :
       {path != nullptr ? path : "/usr/local/bin:/usr/bin", "/usr/local/sbin:/usr/sbin:/sbin"}) {
    while (!folders.empty()) {
      const std::string_view folder = take_until(folders, ":");
      const Path program = Path::of(folder, '/', name);
      const std::optional<FileStatus> status = folder.empty() ? std::nullopt : file_status(program.c_str());
      if (status && status->kind == FileStatus::Kind::regular && (status->mode & 0111) != 0) return program;
    }
  }
  return {};
}

File HelperProgram::Pipe::open() {
  std::array<int, 2> ends{};
  if (syscall(SYS_pipe2, ends.data(), O_CLOEXEC) != 0) return {};
  File reading(ends[0]);
  reading.renumber(first_discreet_descriptor());
  syscall(SYS_fcntl, reading.descriptor(), F_SETFL, O_NONBLOCK);
  identity_ = reading.status().value_or(FileStatus());
  descriptor_ = reading.release();
  return File(ends[1]);
}

bool HelperProgram::Pipe::is_still_ours() const {
  File borrowed(descriptor_);
  const std::optional<FileStatus> status = borrowed ? borrowed.status() : std::nullopt;
  borrowed.release();
  return status && status->same_file(identity_);
}

std::string_view HelperProgram::Pipe::read(std::span<char> buffer) {
  const long size = is_still_ours() ? syscall(SYS_read, descriptor_, buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<std::size_t>(std::max(size, 0L))};
}

void HelperProgram::Pipe::close() {
  if (is_still_ours()) syscall(SYS_close, descriptor_);
  descriptor_ = -1;
}

Message HelperProgram::start(const Command& command) {
  if (children_get_another_namespace()) return Message::of("the program's children go to another pid namespace");
  const Mapping memory = Mapping::anonymous(sizeof(SupervisorPlan), Mapping::Children::get_copy);
  if (!memory) return Message::of(Errno{errno});
  SupervisorPlan& plan = *new (memory.data()) SupervisorPlan;
  if (!write_command(command, plan)) return Message::of(Errno{E2BIG});

  const File output = output_.open();
  const File errors = output ? errors_.open() : File();
  plan.program_pid = static_cast<int>(current_pid());
  plan.output = output.descriptor();
  plan.errors = errors.descriptor();
  plan.kept = command.kept.descriptor();
  ending_ = {};
  supervisor_ = errors ? std::max(start_supervisor(plan), 0) : 0;
  if (supervisor_ != 0) return {};
  const Message reason = Message::of(Errno{errno});
  stop();
  return reason;
}

std::optional<HelperProgram::Ending> HelperProgram::ending() {
  if (supervisor_ == 0) return ending_;
  int status = 0;
  const long waited = syscall(SYS_wait4, supervisor_, &status, WNOHANG | __WCLONE, nullptr);
  if (waited == 0) return std::nullopt;
  supervisor_ = 0;
  if (waited < 0) return ending_;
  const int code = WIFSIGNALED(status) ? SupervisorPlan::kSignalled + WTERMSIG(status) : WEXITSTATUS(status);
  const bool signalled = code > SupervisorPlan::kSignalled && code < SupervisorPlan::kSignalled + NSIG;
  ending_ = {code, signalled ? code - SupervisorPlan::kSignalled : 0};
  return ending_;
}

void HelperProgram::ask_to_end() {
  // A program that has dropped its privileges may not signal the supervisor, which will notice the closed pipe.
  if (!ending() && syscall(SYS_kill, supervisor_, SIGTERM) != 0) output_.close();
}

void HelperProgram::stop() {
  ask_to_end();
  output_.close();
  errors_.close();
  for (Timeout waiting(SupervisorPlan::kGrace + 300 * kMillisecond); !ending() && !waiting.expired();)
    sleep_for(kMillisecond);
}

}  // namespace tacho
