// Each reads the whole trace and writes it for another tool, in memory that does not follow its length.
#pragma once

#include "formats/read/trace_reader.hpp"
#include "tools/output/output.hpp"

namespace tacho {

void export_perfetto(Trace& trace, Output& out);
void export_chrome(Trace& trace, Output& out);
void export_csv(Trace& trace, Output& out);
void export_folded(Trace& trace, Output& out);
void export_folded_scopes(Trace& trace, Output& out);

}  // namespace tacho
