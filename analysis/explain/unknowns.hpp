// What an explanation cannot know from its trace, and which setting would tell.
#pragma once

#include "analysis/explain/explanation.hpp"

namespace tacho {

// A sentence for each.
std::vector<std::string> unknowns_of(const Explanations& all);

}  // namespace tacho
