// Where a command puts a new trace. A trace is made in a file, so one for "-" waits in a temporary folder.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace tacho {

class TraceOutput {
 public:
  explicit TraceOutput(const std::string& path);
  TraceOutput(const TraceOutput&) = delete;
  TraceOutput& operator=(const TraceOutput&) = delete;
  ~TraceOutput();

  [[nodiscard]] bool is_standard_output() const { return !folder_.empty(); }

  // A process with several copies of the library has a trace for each. All but the first are "<stem>.copy-<n>.tacho".
  [[nodiscard]] std::string path(std::size_t copy = 0) const;

  // Tells the user of a finished trace, or sends it to standard output. `program` tells it from other traces.
  void deliver(const std::string& trace, std::string_view program = {});

 private:
  std::string path_;
  std::filesystem::path folder_;
  bool sent_ = false;
};

}  // namespace tacho
