// Folded stacks: "outer;inner NANOSECONDS" for each path of scopes, with its self time. Where the trace has
// samples, they give the weights instead, and their functions go on from the scopes.

#include <algorithm>
#include <numeric>

#include "analysis/summary/stack_profile.hpp"
#include "analysis/wording/text.hpp"
#include "tools/export/exporters.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

constexpr std::uint32_t kNoStack = CallTree<StackProfile::Stack>::kRoot;

void write_frame(TextBuffer& out, std::string_view name) {
  static constexpr PrintableAscii kUnchanged(";");
  if (!name.empty() && kUnchanged.has_all(name)) return out.write(name, ';');
  for (const char byte : name.empty() ? label(name) : printable(name))
    byte == ';' ? out.write("\\x3b") : out.write(byte);
  out.write(';');
}

// Where there are several, each process or program has a root of its own.
void write_process(TextBuffer& out, const Trace& trace, const Recording& recording) {
  if (trace.recordings().size() > 1)
    write_frame(out, trace.has_several_files() ? recording.program : process_label(recording));
}

void write_folded(const Trace& trace, const StackProfile& profile, Output& out) {
  const auto& nodes = profile.tree.nodes();
  std::vector<std::uint32_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t stack) { return nodes[stack].value.first_seen; });

  // A line mostly begins as the last one did, so only the frames that differ are formatted.
  TextBuffer line;
  std::vector<std::pair<std::uint32_t, std::size_t>> in_line;  // each frame's stack, and where it ends in `line`
  std::vector<std::uint32_t> missing;
  for (const std::uint32_t leaf : order) {
    if (nodes[leaf].value.weight == 0) continue;
    std::uint32_t shared = leaf;
    for (; shared != kNoStack; shared = nodes[shared].parent) {
      const std::size_t depth = nodes[shared].value.depth;
      if (depth < in_line.size() && in_line[depth].first == shared) break;
      missing.push_back(shared);
    }
    in_line.resize(shared == kNoStack ? 0 : nodes[shared].value.depth + 1);
    line.truncate(in_line.empty() ? 0 : in_line.back().second);
    for (; !missing.empty(); missing.pop_back()) {
      const NameId name = nodes[missing.back()].name;
      in_line.empty() ? write_process(line, trace, trace.recordings()[name]) : write_frame(line, trace.label(name));
      in_line.emplace_back(missing.back(), line.size());
    }
    out.write(line.text().substr(0, line.size() - 1), ' ', nodes[leaf].value.weight, '\n');
    out.drain();
  }
  for (const std::string& problem : profile.problems) tell(problem);
}

}  // namespace

void export_folded(Trace& trace, Output& out) { write_folded(trace, best_profile_of(trace), out); }
void export_folded_scopes(Trace& trace, Output& out) { write_folded(trace, profile_of_scopes(trace), out); }

}  // namespace tacho
