// confined [--kill] COMMAND...: runs a command under a seccomp filter that refuses what containers refuse. With --kill,
// such a call ends the process, as it does under systemd's SystemCallFilter.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

int main(int argc, char** argv) {
  const bool kills = argc > 1 && std::string_view(argv[1]) == "--kill";
  char** command = argv + (kills ? 2 : 1);
  if (*command == nullptr) {
    std::fputs("usage: confined [--kill] COMMAND...\n", stderr);
    return 2;
  }
  setenv("LSAN_OPTIONS", "detect_leaks=0", 1);  // LeakSanitizer needs ptrace
  const rlimit no_core_files{};
  if (kills) setrlimit(RLIMIT_CORE, &no_core_files);
  std::vector<sock_filter> rules = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call : {SYS_perf_event_open, SYS_bpf, SYS_ptrace, SYS_process_vm_readv}) {
    rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM));
  }
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter = {static_cast<unsigned short>(rules.size()), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
    execvp(*command, command);
  }
  std::perror(*command);
  return 127;
}
