// The files in which Arm's gator lists its counters.
#pragma once

#include <string>
#include <vector>

#include "formats/read/recording.hpp"
#include "tools/config/xml.hpp"

namespace tacho {

struct GatorCounter : DerivedCounter {
  bool from_stats = false;  // the `stats` collector provides this counter
  std::string reason;       // why it can never be recorded; empty if it can
};

struct GatorFile {
  std::vector<GatorCounter> counters;

  [[nodiscard]] bool needs_stats() const;
  // The value of kDerivedVariable.
  [[nodiscard]] std::string derived_setting() const;
};

// Throws, with the cause, if the XML is not a list of gator's counters.
GatorFile read_gator_file(const std::string& path, const XmlElement& root);

}  // namespace tacho
