// Lists the modules of a Windows process, including those that it loads later, each with the identity of its PDB.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/file.hpp"

namespace tacho {

// What a module's CodeView record says. It is all empty if there is none.
struct PdbIdentity {
  std::string_view name;
  FixedText<40> guid;  // as in "3F2504E0-4F89-11D3-9A0C-0305E82C3301"
  std::uint32_t age = 0;
  FixedText<48> build_id;  // the GUID's digits and then the age in hex, by which a symbol server files the PDB
};

// `image` is a module as the loader has laid it out. Nothing outside it is read.
PdbIdentity pdb_of_image(Bytes image);
std::size_t size_of_image(const void* base);

// Lists the modules, and from then on each that is loaded. Call it once, with no lock held, since it takes the
// loader's; and only in a module that is never unloaded.
void watch_modules();

// These two take no lock.
Bytes watched_module_records();

struct ModuleAt {
  std::string_view path;
  std::string_view build_id;
  std::uint64_t base = 0;
};
std::optional<ModuleAt> module_at(std::uint64_t address);

}  // namespace tacho
