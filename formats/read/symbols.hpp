// The names that a trace carries for its addresses, in `symbols` records.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace tacho {

struct Symbol {
  std::string function;  // each is empty or 0 where it is not known
  std::string file;
  int line = 0;
  bool inlined = false;  // into the next one
};

using ModuleKey = std::pair<std::string, std::string>;  // the path, and the build id in hex

// By the address in a module's file. Each has at least one symbol, and the innermost comes first.
using ModuleSymbols = std::map<std::uint64_t, std::vector<Symbol>>;

}  // namespace tacho
