// Finds the module or other code at an address of this process. It asks the kernel and never the dynamic loader, whose
// lock a stalled thread may hold. It must live in a Mapped.
#pragma once

#include <array>

#include "collectors/unwind/module_log.hpp"
#include "collectors/unwind/modules.hpp"
#include "collectors/unwind/own_memory.hpp"

namespace tacho {

class CodeMap {
 public:
  // An executable mapping.
  struct Region {
    Module module;  // without its build id
    // A hash of the module's headers and load address. It is 0 for code outside any ELF file, such as a JIT's.
    std::uint64_t identity = 0;
    Nanos checked = 0;         // when it was last seen to be there
    bool has_headers = false;  // `module` has what its program headers say
    bool logged = false;
  };

  CodeMap(OwnMemory& memory, ModuleLog& log) : memory_(memory), log_(log) {}

  // Returns null if there is no code. The result is valid until the next call. `now` decides whether what is known must
  // be checked again.
  const Region* find(std::uint64_t address, Nanos now);
  // Whether the mappings had code there when they were last read.
  bool is_known(std::uint64_t address) { return search(address) != nullptr; }
  // For a caller that is told of every new mapping. Once it is used, a module is checked again only after a new one.
  void notice_new_mapping(Nanos now) {
    last_new_mapping_ = now;
    next_search_ = 0;
  }
  // Makes sure that the module at this address, if there is one, has a `module` record that is valid at `time`.
  void log(std::uint64_t address, Nanos time);

 private:
  Region* search(std::uint64_t address);
  bool is_current(Region& region, Nanos now);
  std::uint64_t identity_of(const Module& module);
  void read_mappings(Nanos now);

  OwnMemory& memory_;
  ModuleLog& log_;
  Nanos next_search_ = 0;  // for an address that is in no region
  std::optional<Nanos> last_new_mapping_;
  std::size_t count_ = 0;
  std::size_t last_ = 0;  // where the last search ended
  union {                 // so that the pages of unused regions stay untouched
    // NOLINTNEXTLINE(readability-identifier-naming): it is private
    std::array<Region, 4096> regions_;  // by address
  };
  std::array<std::uint8_t, 256 << 10> paths_;
  std::array<std::uint8_t, 1024> scratch_;
  ModuleList mappings_;
};

}  // namespace tacho
