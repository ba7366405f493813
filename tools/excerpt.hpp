// The part of some traces that --from and --to choose, as a trace that any command can read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tools/input.hpp"
#include "tools/range_options.hpp"

namespace tacho {

class Excerpt {
 public:
  // If the options give a range, cuts that range into a temporary file. Traces of different machines are refused
  // if they are to be one group.
  Excerpt(const std::vector<std::string>& paths, const RangeOptions& range, const OpenOptions& options = {});
  Excerpt(const Excerpt&) = delete;
  Excerpt& operator=(const Excerpt&) = delete;
  ~Excerpt();

  Input& input() { return cut_ ? *cut_ : source_; }

  // All of the traces, from whose start the user's times count.
  Trace& source() { return source_.trace(); }

  // Input::finish(), with the damage that the cut met.
  int finish();

 private:
  void remove_file();

  Input source_;
  std::filesystem::path cut_path_;
  std::optional<Input> cut_;
};

}  // namespace tacho
