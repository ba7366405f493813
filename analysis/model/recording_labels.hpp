// A recording's *labels* are its metadata, and its `host`, `program`, `pid`, `file` and `recording`. `--where` and
// `--by` take them for arguments of every frame, span and scope that has none of its own with that key.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/read/argument.hpp"
#include "formats/read/recording.hpp"

namespace tacho {

// 16 hex digits.
std::string id_text(const Recording& recording);

class RecordingLabels {
 public:
  // Only the labels with these keys are added.
  explicit RecordingLabels(std::vector<std::string> keys) : keys_(std::move(keys)) {}

  // The labels, and then the arguments. The result is valid until the next call.
  std::span<const Argument> before(const Recording& recording, std::span<const Argument> arguments) {
    if (&recording != recording_) read(recording);
    if (texts_.empty()) return arguments;
    arguments_.resize(texts_.size());
    arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
    return arguments_;
  }

 private:
  void read(const Recording& recording);

  std::vector<std::string> keys_;
  const Recording* recording_ = nullptr;
  std::vector<std::pair<std::string, std::string>> texts_;
  std::vector<Argument> arguments_;
};

}  // namespace tacho
