// Another program, run beside the traced one without its noticing.
//
//   traced program --- minder --- helper
//
// exec() makes any child raise SIGCHLD and answer to wait(), and an orphan goes back to a program that is pid 1. So the
// helper's parent is a minder: a copy of the program that never executes anything, raises no signal when it ends, and
// gives up the program's descriptors and memory. It ends the helper once the program is gone or has stopped reading.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "formats/time.hpp"
#include "platform/file.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// On PATH, or else in an sbin folder, which ordinary users' PATH lacks. Empty if it is in neither.
Path find_program(std::string_view name);

// The program's environment without TACHO_ variables and LD_PRELOAD, each followed by a NUL. A helper may start late,
// while the program changes the original.
Mapping copy_environment();

class HelperProgram {
 public:
  // A helper gets SIGTERM, so that it can put the hardware back, and SIGKILL after this long.
  static constexpr Nanos kGrace = 600 * kMillisecond;

  // Each list's items are followed by a space.
  struct Command {
    const Path& program;
    std::string_view arguments;
    const Mapping& environment;          // from copy_environment()
    std::string_view forced_variables;   // these replace the program's
    std::string_view default_variables;  // the program's replace these
    const File& kept;                    // the minder keeps it open
  };

  struct Ending {
    std::optional<int> status;  // unknown if the program has waited for the minder, which takes __WALL
    int signal = 0;
  };

  // Returns why not, or nothing. All calls must come from threads that have the same descriptors.
  Message start(const Command& command);

  // These never wait, and are empty if there is nothing new.
  std::string_view read_output(std::span<char> buffer) { return output_.read(buffer); }
  std::string_view read_errors(std::span<char> buffer) { return errors_.read(buffer); }
  std::optional<Ending> ending();

  // Its output can still be read.
  void ask_to_end();
  // Waits a little longer than kGrace at most.
  void stop();

 private:
  // Where it is in the program's table, the program may close the descriptor and reuse its number.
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
  int minder_ = 0;  // 0 once it has been waited for
  Ending ending_;
};

}  // namespace tacho
