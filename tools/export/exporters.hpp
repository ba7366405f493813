// Each reads the whole trace and writes it for another tool, in memory that does not grow with its length.
#pragma once

#include "formats/read/trace_reader.hpp"
#include "tools/output/output.hpp"

namespace tacho {

// Writes every event as a line of JSON. Returns a sentence for each thing that could not be decoded or named.
std::vector<std::string> write_dump(Trace& trace, Output& out);

void export_perfetto(Trace& trace, Output& out);
void export_chrome(Trace& trace, Output& out);
void export_csv(Trace& trace, Output& out);
void export_folded(Trace& trace, Output& out);
void export_folded_scopes(Trace& trace, Output& out);
void export_pprof(Trace& trace, Output& out);

// Only the requests that took longer than `least`; all if that is negative.
void export_otlp(Trace& trace, Output& out, Nanos least);

}  // namespace tacho
