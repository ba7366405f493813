#include "tools/system/child.hpp"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace tacho {
namespace {

pid_t spawn(const std::vector<std::string>& command, const sigset_t& mask, bool output_to_stderr) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output_to_stderr) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command.front());
  return child;
}

// A terminal signals the whole foreground group, the child included. Only its hang-up goes to the session's leader
// alone.
bool child_also_received(const siginfo_t& signal, pid_t child) {
  if (signal.si_code != SI_KERNEL) return signal.si_pid == child;
  return getpgid(child) == getpgrp() && (signal.si_signo != SIGHUP || getsid(0) != getpid());
}

}  // namespace

EndedChild run_child(const std::vector<std::string>& command, bool output_to_stderr) {
  sigset_t awaited;
  sigset_t original;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &original);
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the child's status would be thrown away

  const pid_t child = spawn(command, original, output_to_stderr);
  int status = 0;
  // As a container's first process, this one inherits orphans, and must reap them too.
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) != child;) {
    siginfo_t signal{};
    if (ended <= 0 && sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD &&
        !child_also_received(signal, child)) {
      kill(child, signal.si_signo);
    }
  }
  return {static_cast<std::uint32_t>(child), status};
}

int exit_like_child(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int number = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // a second core would replace the child's
  std::signal(number, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  return 128 + number;  // pid 1 survives the signal, and exits as a shell would
}

}  // namespace tacho
