// Each reads the whole trace and writes it for another tool, in memory that does not follow its length.
#pragma once

#include "formats/read/trace_reader.hpp"
#include "tools/output/output.hpp"

namespace tacho {

void export_perfetto(TraceReader& reader, Output& out);
void export_chrome(TraceReader& reader, Output& out);
void export_csv(TraceReader& reader, Output& out);
void export_folded(TraceReader& reader, Output& out);
void export_folded_scopes(TraceReader& reader, Output& out);

}  // namespace tacho
