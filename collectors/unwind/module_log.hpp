// Writes the trace's `module` records, by which the command names addresses. It must live in a Mapped.
#pragma once

#include <array>

#include "collectors/common/findings.hpp"
#include "collectors/unwind/modules.hpp"

namespace tacho {

class ModuleLog {
 public:
  explicit ModuleLog(Findings& findings) : findings_(findings) {}

  // Records that the module is at its address from `time` on, unless an earlier record already covers that.
  void add(const Module& module, Nanos time);
  [[nodiscard]] bool empty() const { return count_ == 0; }

 private:
  struct Entry {
    std::uint64_t begin, end;
    std::uint32_t checksum;  // of the path and the build id
  };

  Findings& findings_;
  std::size_t count_ = 0;
  std::array<Entry, 4096> entries_;
};

}  // namespace tacho
