// Several traces as one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "formats/read/trace.hpp"

namespace tacho {

// Opens the trace at a path, or throws.
using TraceOpener = std::function<std::unique_ptr<Trace>(const std::string&)>;

struct Merged {
  std::vector<std::string> remarks;
  std::vector<std::string> damage;  // a sentence each, which names its file
};

// Writes a new file. Throws if an input cannot be read, the file cannot be written or, unless `any_clocks`, the inputs
// are not of one boot of one machine.
Merged merge_traces(const std::vector<std::string>& paths, const TraceOpener& open, const std::string& path,
                    bool any_clocks, const Progress& progress);

}  // namespace tacho
