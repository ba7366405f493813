// The part of `tacho report` that is about locks, pools and flows.
#pragma once

#include "tools/text/report.hpp"

namespace tacho {

void print_resources(Output& out, const ReportView& view);

// The members `locks`, `pools` and `flows`.
void write_resources(JsonWriter& json, const ReportView& view);

}  // namespace tacho
