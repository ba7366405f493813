// Child processes for tests.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/temp_dir.hpp"

namespace tacho::test {

using Strings = std::vector<std::string>;

struct Result {
  int status = -1;  // the exit status; -1 after a signal
  int signal = 0;
  pid_t pid = 0;
  long peak_kib = 0;
  std::string out;
  std::string err;
};

// A running child. It gets this process's environment without the TACHO_ variables, and then `environment`'s
// NAME=VALUE items. It is killed if it outlives the object.
class Child {
 public:
  explicit Child(const Strings& command, const Strings& environment = {}, const std::string& directory = "");
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string out() const;
  void signal(int number) const;
  void tell(std::string_view text) const;  // writes to its standard input

  // Both throw after a time that only a hang reaches.
  void await_output(std::string_view text) const;
  Result wait();

 private:
  TempDir files_;
  pid_t pid_ = 0;
  int input_ = -1;
};

Result run(const Strings& command, const Strings& environment = {}, const std::string& directory = "");

// Runs the tacho command.
Result tacho(Strings arguments, const Strings& environment = {});

// Polls until `condition` holds, and returns whether it did in time.
bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit = std::chrono::seconds(60));

}  // namespace tacho::test
