// The part of a trace that --from and --to choose, as a trace that any command can read.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/input.hpp"
#include "tools/range_options.hpp"

namespace tacho {

class Excerpt {
 public:
  // If the options give a range, cuts that range into a temporary file.
  Excerpt(const std::string& path, const RangeOptions& options);
  Excerpt(const Excerpt&) = delete;
  Excerpt& operator=(const Excerpt&) = delete;
  ~Excerpt() { release(); }

  [[nodiscard]] std::string path() const { return cut_.empty() ? source_ : cut_.string(); }

  // Call once path() has been opened for the last time, so that an interrupt leaves no file behind.
  void release();

  // The start of the whole trace, from which the user's times count. Valid only with a range.
  [[nodiscard]] Nanos source_start() const { return source_start_; }

  // Input::finish(), with the damage that the cut met.
  int finish(Input& input) const;

 private:
  std::string source_;
  std::filesystem::path cut_;
  Nanos source_start_ = 0;
  std::vector<std::string> damage_;
};

}  // namespace tacho
