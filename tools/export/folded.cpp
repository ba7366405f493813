// Folded stacks: "outer;inner NANOSECONDS" for each path of scopes, with its self time. Where the trace has
// samples, they give the weights instead, and their functions go on from the scopes.

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/summary/call_tree.hpp"
#include "analysis/symbols/call_stacks.hpp"
#include "analysis/wording/text.hpp"
#include "tools/export/exporters.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"

namespace tacho {
namespace {

// Lines repeat their stack, so a runaway recursion would take space by the square of its depth.
constexpr std::size_t kDeepest = 2048;

struct Stacks : ScopeVisitor {
  std::uint32_t begin(const Event& event, std::uint32_t parent) override {
    if (parent == kNoParent) parent = self_times.child(kNoParent, process_numbers.at(event.recording));
    return event.thread->open.size() > kDeepest ? parent : self_times.child(parent, event.name);
  }
  void finished(const Thread& /*thread*/, const Scope& scope) override {
    self_times[scope.tag] = OffCpu::add_capped(self_times[scope.tag], scope.self);
  }

  std::map<const Recording*, std::uint32_t> process_numbers;
  CallTree<Nanos> self_times;  // its outermost nodes are the processes
};

void write_frame(TextBuffer& out, std::string_view name) {
  for (const char byte : name.empty() ? label(name) : printable(name)) {
    byte == ';' ? out.write("\\x3b") : out.write(byte);
  }
}

// Where there are several, each process has a root of its own.
void write_process(TextBuffer& out, const Trace& trace, const Recording& recording) {
  if (trace.recordings().size() == 1) return;
  write_frame(out, process_label(recording));
  out.write(';');
}

void export_samples(Trace& trace, Output& out) {
  const std::string_view counter = profiled_counter(trace);
  TraceReader reader(trace);
  CallStacks stacks;
  // Labels are final only after the pass, so until then a stack's scopes are kept by their ids.
  std::map<std::tuple<const Recording*, std::vector<NameId>, std::string>, std::uint64_t> samples;
  TextBuffer line;
  const auto add_frame = [&line](std::string_view name) {
    write_frame(line, name);
    line.write(';');
  };
  while (const Event* event = reader.next()) {
    if (event->type != EventType::sample || trace.name(event->name) != counter) continue;
    std::vector<NameId> scopes;
    if (const Thread* thread = reader.thread_of(*event)) {
      for (const OpenScope& scope : std::span(thread->open).first(std::min(thread->open.size(), kDeepest)))
        scopes.push_back(scope.name);
    }
    line.clear();
    const std::vector<std::string_view>& functions = stacks.of(*event).functions;
    std::for_each(functions.rbegin(), functions.rend(), add_frame);
    samples[{event->recording, std::move(scopes), std::string(line.text())}] +=
        static_cast<std::uint64_t>(event->amount(Field::period));
  }
  std::map<std::string, std::uint64_t> weights;
  for (const auto& [stack, weight] : samples) {
    const auto& [recording, scopes, functions] = stack;
    line.clear();
    write_process(line, trace, *recording);
    for (const NameId scope : scopes) add_frame(trace.label(scope));
    line.write(functions);
    weights[std::string(line.text().substr(0, line.text().size() - 1))] += weight;
  }
  for (const auto& [path, weight] : weights) {
    out.print("{} {}\n", path, weight);
    out.drain();
  }
  for (const std::string& problem : stacks.problems()) tell(problem);
}

}  // namespace

void export_folded(Trace& trace, Output& out) {
  (profiled_counter(trace).empty() ? export_folded_scopes : export_samples)(trace, out);
}

void export_folded_scopes(Trace& trace, Output& out) {
  Stacks stacks;
  for (const Recording& each : trace.recordings()) stacks.process_numbers.emplace(&each, stacks.process_numbers.size());
  ScopeWalker(trace, {{.scope_arguments = false}}).walk(stacks);
  const auto& nodes = stacks.self_times.nodes();
  std::vector<NameId> path;
  for (std::uint32_t leaf = 0; leaf < nodes.size(); ++leaf) {
    if (nodes[leaf].value == 0) continue;
    for (std::uint32_t at = leaf; at != Stacks::kNoParent; at = nodes[at].parent) path.push_back(nodes[at].name);
    write_process(out, trace, trace.recordings()[path.back()]);
    for (path.pop_back(); !path.empty(); path.pop_back()) {
      write_frame(out, trace.label(path.back()));
      out.write(path.size() > 1 ? ';' : ' ');
    }
    out.print("{}\n", nodes[leaf].value);
    out.drain();
  }
}

}  // namespace tacho
