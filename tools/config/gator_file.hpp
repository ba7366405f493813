// The files in which Arm's gator lists its counters.
#pragma once

#include <string>
#include <vector>

#include "formats/read/recording.hpp"
#include "tools/config/xml.hpp"

namespace tacho {

struct GatorCounter : DerivedCounter {
  bool from_stats = false;  // it is one of those that `stats` gives
  std::string reason;       // why no machine can give it; empty if one may
};

struct GatorFile {
  std::vector<GatorCounter> counters;

  [[nodiscard]] bool needs_stats() const;
  // The value of kDerivedVariable.
  [[nodiscard]] std::string derived_setting() const;
};

// Throws, with the cause, if it is no such file.
GatorFile read_gator_file(const std::string& path, const XmlElement& root);

}  // namespace tacho
