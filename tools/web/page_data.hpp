// The parts of the HTML report's data that `tacho report --json` lacks. All their text is short and printable.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "analysis/explain/explanation.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

using Json = nlohmann::json;

constexpr std::size_t kInnerRows = 8;  // of a list within a row, such as a scope's hot functions
constexpr std::size_t kMaxLines = 50;  // of notes, processes and metadata

std::vector<std::string> shortened(const std::vector<std::string>& all);

// Adds `overview`, `roots`, `phases`, `slowest` and `unknowns`. `path` is that of the trace.
void add_hitches(Json& data, const Explanations& all, const std::string& path);

// What the threads and queues that took part were doing, in the subject and in a typical occurrence.
Json picture_of(const Explanations& all, const Explanation& slow);

// That of the scopes, and that of the samples if there are any. Each takes a pass over the trace.
Json flame_graphs(Trace& trace, const SummaryOptions& chosen);

}  // namespace tacho
