#include "tools/system/buffers.hpp"

#include "platform/process.hpp"
#include "tools/system/host.hpp"

namespace tacho {

std::string buffer_folder() {
  const std::string_view folder = variable("TACHO_BUFFER_DIR");
  return std::string(folder.empty() ? default_buffer_folder().view() : folder);
}

Recovered recover_trace(const std::string& path) {
  const Path buffer = buffer_of_trace(File::open(path.c_str(), File::Access::read));
  Recovered result =
      buffer.empty() ? Recovered() : recover_buffer(buffer, salvage_kernel_events, path.c_str(), kRecoveryTimeout);
  if (result.trace.empty()) result.trace.assign(path);
  return result;
}

}  // namespace tacho
