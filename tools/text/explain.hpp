// The two forms of `tacho explain`.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// In these, the program's names are printable already.
std::string headline(const Explanation& slow, Nanos start);
// What happened, and then a sentence for each further thing that is known of it.
std::vector<std::string> sentences(const Explanation& slow, const Cause& cause);
std::vector<std::string> level_sentences(const Explanation& slow);

void print_explanations(TextBuffer& out, const Explanations& all);

// The members `slowest` and `unknowns`.
void write_explanations(JsonWriter& json, const Explanations& all);

}  // namespace tacho
