#include "sdk/write/buffer_recovery.hpp"

namespace tacho {

void limit_dead_buffers(const Path& folder) {
  constexpr int kTolerated = 4;
  constexpr int kMaxTries = 3;
  int dead = 0;
  Directory entries(folder.c_str());
  for (const char* name = nullptr; dead < kTolerated + kMaxTries && (name = entries.next()) != nullptr;) {
    const Path path = Path::of(folder, '/', name);
    if (!BufferFile::is_name(name, effective_user()) || BufferFile::is_in_use(path.c_str())) continue;
    if (++dead > kTolerated) recover_buffer(path, salvage_kernel_events);
  }
}

}  // namespace tacho
