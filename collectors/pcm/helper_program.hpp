// Runs another program in such a way that the traced one does not notice.
//
//   traced program --- supervisor --- helper
//
// After exec(), any child raises SIGCHLD and is seen by wait(), and an orphan is reparented to a program that is pid 1.
// So the helper's parent is a supervisor: a clone of the program that never calls exec(), raises no signal when it
// ends, and drops the program's descriptors and memory. It ends the helper once the program is gone or has stopped
// reading.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "platform/file.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// Searches PATH and then the sbin folders, which ordinary users' PATH lacks. Empty if the program is in neither.
Path find_program(std::string_view name);

// The program's environment without TACHO_ variables and LD_PRELOAD, each followed by a NUL. A helper may start late,
// while the program changes the original.
Mapping copy_environment();

class HelperProgram {
 public:
  // Each list's items are followed by a space.
  struct Command {
    const Path& program;
    std::string_view arguments;
    const Mapping& environment;          // from copy_environment()
    std::string_view forced_variables;   // these replace the program's
    std::string_view default_variables;  // the program's replace these
    const File& kept;                    // the supervisor keeps it open
  };

  struct Ending {
    std::optional<int> status;  // unknown if the program has waited for the supervisor, which takes __WALL
    int signal = 0;
  };

  // Returns why it failed, or an empty message. All calls must come from threads that share one descriptor table.
  Message start(const Command& command);

  // These never wait, and are empty if there is nothing new.
  std::string_view read_output(std::span<char> buffer) { return output_.read(buffer); }
  std::string_view read_errors(std::span<char> buffer) { return errors_.read(buffer); }
  std::optional<Ending> ending();

  // Asks the helper to end. Its output can still be read afterwards.
  void ask_to_end();
  // Waits a little longer than SupervisorPlan::kGrace at most.
  void stop();

 private:
  // A pipe from the helper. If it is in the program's descriptor table, the program may close and reuse its number.
  class Pipe {
   public:
    // Returns the end for writing.
    File open();
    std::string_view read(std::span<char> buffer);
    void close();

   private:
    [[nodiscard]] bool is_still_ours() const;

    int descriptor_ = -1;
    FileStatus identity_;
  };

  Pipe output_;
  Pipe errors_;
  int supervisor_ = 0;  // 0 once it has been waited for
  Ending ending_;
};

}  // namespace tacho
