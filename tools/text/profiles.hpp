// WPR profiles, as `tacho config` shows them.
#pragma once

#include "tools/config/profile.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

void print_profile(Output& out, const Profile& profile);
// Writes the profile as members of the current object.
void write_profile(JsonWriter& json, const Profile& profile);

}  // namespace tacho
