// A crash, with its stack symbolised.
#pragma once

#include <string>

#include "formats/read/recording.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// "SIGSEGV (address not mapped) at 0x0"
std::string show_fault(const Crash& crash);

void print_stack(TextBuffer& out, const Crash& crash);

// Writes the crash as members of the current object.
void write_crash(JsonWriter& json, const Crash& crash);

}  // namespace tacho
