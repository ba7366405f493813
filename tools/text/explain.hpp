// The two forms of `tacho explain`. In all sentences, the program's names are printable already.
#pragma once

#include "analysis/explain/explain.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// What comes before the examples: what triggered a snapshot, how many hitches there were, and their roots.
std::vector<std::string> overview_sentences(const Explanations& all);

std::string headline(const Explanations& all, const Explanation& slow);
std::string headline(const Explanations& all, const ExplainedPhase& phase);
std::string headline(const Explanations& all, const Tail& tail);

// What happened, and then a sentence for each further thing that is known of it.
std::vector<std::string> cause_sentences(const Explanations& all, const Explanation& slow, const Cause& cause);

// What else happened in that time, and how much the causes leave unexplained.
std::vector<std::string> closing_sentences(const Explanations& all, const Explanation& slow);

// Such as `"physics" running` or `"shadows" on the GPU`.
std::string show_root(const Explanations& all, const Explanation& slow, const Cause& cause);

// `summary` is for a trace that has nothing to explain.
void print_explanations(Output& out, const Explanations& all, const Summary& summary);

// As members of the current object.
void write_explanations(JsonWriter& json, const Explanations& all, const Summary& summary);

// For a trace without frames, spans or scopes: its hottest functions and longest waits.
std::vector<std::string> whole_trace_sentences(const Trace& trace, const Summary& summary);

}  // namespace tacho
