// Works out what a WPR profile means to Tacho on this machine.
#pragma once

#include "tools/config/machine.hpp"
#include "tools/config/profile.hpp"
#include "tools/config/wpr_file.hpp"

namespace tacho {

Profile translate_profile(const WprPart& profile, Machine& machine);

}  // namespace tacho
