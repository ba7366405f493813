#include "collectors/unwind/module_log.hpp"
#include "formats/crc32.hpp"

namespace tacho {

void ModuleLog::add(const Module& module, Nanos time) {
  // A plugin that comes back to its old address needs no new record, unless another has been there since.
  const Entry entry{module.begin, module.end, crc32(as_bytes(module.path)) ^ crc32(module.build_id)};
  bool replaces_another = false;
  for (std::size_t index = count_; index-- > 0 && !replaces_another;) {
    const Entry& old = entries_[index];
    if (old.begin == entry.begin && old.end == entry.end && old.checksum == entry.checksum) return;
    replaces_another = old.begin < entry.end && entry.begin < old.end;
  }
  if (count_ < entries_.size()) entries_[count_++] = entry;

  FixedText<2 * 64 + 1> build_id;
  for (const std::uint8_t byte : module.build_id) build_id.append(byte < 16 ? "0" : "", Hex{byte});
  findings_.add("module", module.path, build_id, module.begin, module.end, module.bias, time);
}

}  // namespace tacho
