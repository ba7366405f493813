// A command's result, as one JSON object or as text.
#pragma once

#include "tools/output/json_writer.hpp"
#include "tools/output/output.hpp"

namespace tacho {

// Calls `write_members(JsonWriter&)` or `print(Output&)`.
template <class WriteMembers, class Print>
void answer(Output out, bool as_json, const WriteMembers& write_members, const Print& print) {
  if (as_json) {
    JsonWriter json(out);
    json.object([&] { write_members(json); });
    json.end_line();
  } else {
    print(out);
  }
  out.finish();
}

}  // namespace tacho
