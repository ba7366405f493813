// Tells the programs that the user wants recorded from the tools that a launch script runs on the way.
#pragma once

#include <cstdint>

namespace tacho::preload {

// True for a shell, and under a sanitizer that would report errors in the threads of a library that it cannot see into.
bool is_never_recorded();

class ProcessRole {
 public:
  // Call it while the process has one thread.
  static ProcessRole of_this_process();
  void become_forked_child();

  // True for an executable outside the system's folders. The command that `tacho record` was given counts too, unless
  // it runs other programs, as `timeout` and `make` do.
  [[nodiscard]] bool is_program() const;

  // A program has done enough once it has slept or computed briefly, which a launcher does not do before its exec().
  // A tool has to compute for much longer. Only the starter thread calls this, and its own use does not count.
  [[nodiscard]] bool has_done_enough() const;

 private:
  bool is_system_tool_ = false;
  bool is_command_ = false;
  // The process's totals include what it did before its last exec().
  std::int64_t cpu_time_before_ = 0;
  long sleeps_before_ = 0;
  long child_faults_before_ = 0;  // each child that has been reaped adds some
};

}  // namespace tacho::preload
