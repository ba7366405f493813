// The part of `tacho report` about tracks: their busy time, their passes, and which side frames were bound by.
#pragma once

#include "tools/output/json_writer.hpp"
#include "tools/text/report.hpp"

namespace tacho {

void print_tracks(Output& out, const ReportView& view);
std::vector<std::string> notes_on_tracks(const ReportView& view);

void write_tracks(JsonWriter& json, const ReportView& view);
// The member `bound_by` of a row of frames.
void write_frame_bounds(JsonWriter& json, const ReportView& view, NameId row);

}  // namespace tacho
