// Folded stacks: "outer;inner NANOSECONDS" for each path of scopes, with its self time.

#include "tools/analysis/call_tree.hpp"
#include "tools/exporters/exporters.hpp"
#include "tools/output/text.hpp"

namespace tacho {
namespace {

// Lines repeat their stack, so a runaway recursion would take space by the square of its depth.
constexpr std::size_t kDeepest = 2048;

struct Stacks : ScopeVisitor {
  std::uint32_t begin(const Event& event, std::uint32_t parent) {
    return event.thread->open.size() > kDeepest ? parent : self_times.child(parent, event.name);
  }
  void finished(const Thread& /*thread*/, const Scope& scope) {
    self_times[scope.tag] = OffCpu::add_capped(self_times[scope.tag], scope.self);
  }

  CallTree<Nanos> self_times;
};

void write_frame(Output& out, std::string_view name) {
  for (const char byte : name.empty() ? label(name) : printable(name)) {
    byte == ';' ? out.write("\\x3b") : out.write(byte);
  }
}

}  // namespace

void export_folded(TraceReader& reader, Output& out) {
  Stacks stacks;
  ScopeWalker().walk(reader, stacks);
  const auto& nodes = stacks.self_times.nodes();
  std::vector<NameId> path;
  for (std::uint32_t leaf = 0; leaf < nodes.size(); ++leaf) {
    if (nodes[leaf].value == 0) continue;
    for (std::uint32_t at = leaf; at != Stacks::kNoParent; at = nodes[at].parent) path.push_back(nodes[at].name);
    for (; !path.empty(); path.pop_back()) {
      write_frame(out, reader.name(path.back()));
      out.write(path.size() > 1 ? ';' : ' ');
    }
    out.print("{}\n", nodes[leaf].value);
    out.drain();
  }
}

}  // namespace tacho
