// Finds the trace files that were written for a value of TACHO_TRACE.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tacho {

struct TraceFile {
  // The file's inode and the time of its last change, neither of which a rename changes.
  using Version = std::pair<std::uint64_t, std::int64_t>;

  std::string path;
  Version version;
};

// The files that match the pattern itself come first, then those of other processes, rotations and snapshots.
std::vector<TraceFile> trace_files(const std::string& pattern);

}  // namespace tacho
