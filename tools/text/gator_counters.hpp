// A file of gator's counters, as `tacho config` shows it.
#pragma once

#include "tools/config/gator_file.hpp"
#include "tools/config/machine.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

void print_gator_file(Output& out, const GatorFile& file, Machine& machine);
// Writes the members `collect` and `counters`.
void write_gator_file(JsonWriter& json, const GatorFile& file, Machine& machine);

}  // namespace tacho
