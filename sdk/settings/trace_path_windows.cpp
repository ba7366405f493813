#include "platform/windows.hpp"
#include "sdk/settings/trace_path.hpp"

namespace tacho {

// A path without a drive, or with a drive and no root, depends on the working directory.
void resolve(Path& path) {
  if (const Path full = WidePath(path.c_str()).shown(); !full.empty() && !path.overflowed()) path = full;
}

bool is_stream(const Path& path) { return WidePath(path.c_str()).is_device(); }

}  // namespace tacho
