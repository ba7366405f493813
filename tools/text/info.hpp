// The two forms of `tacho info`.
#pragma once

#include "analysis/summary/inventory.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"

namespace tacho {

void print_info(Output& out, Input& input, Inventory& inventory);
void write_info_json(Output& out, Input& input, Inventory& inventory);

}  // namespace tacho
