// Suggests the names in a trace that a user may have meant by the one that they typed.
#pragma once

#include <string>
#include <string_view>

#include "analysis/gates/run.hpp"

namespace tacho {

// Each returns a sentence or two, or nothing.

// For "update", names such as Physics::update; for "load", load<Audio>; and for "operator()", lambdas.
std::string hint_of_qualified_names(const Run& run, std::string_view typed);

// Like hint_of_qualified_names(), but falls back on the names that contain what was typed.
std::string hint_for(const Run& run, std::string_view typed);

}  // namespace tacho
