// Folded stacks: "outer;inner NANOSECONDS" for each path of scopes, with its self time. Where the trace has
// samples, they give the weights instead, and their functions go on from the scopes.

#include <algorithm>
#include <map>
#include <numeric>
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

// Adds up self time by stack of scopes.
struct StackTimes : ScopeVisitor {
  struct Stack {
    Nanos self = 0;
    Nanos first_begin = kNever;
    std::size_t depth = 0;
  };

  std::uint32_t begin(const Event& event, std::uint32_t parent) override {
    return enter(or_root(parent, *event.thread), event.name, event.thread->open.size(), event.time);
  }
  void finished(const Thread& /*thread*/, const Scope& scope) override { add(scope.tag, scope.self); }

  Nanos takes_runs_until(Nanos /*now*/) override { return kNever; }
  void run(const Thread& thread, const PlainRun& run) override {
    open.assign(1, {run.scopes.after, or_root(run.parent, thread)});
    for (const Node& node : run.nodes()) {
      while (open.back().first <= &node) open.pop_back();
      const std::uint32_t stack =
          enter(open.back().second, run.meaning_of(node).name, run.depth + open.size(), node.time);
      add(stack, node.self);
      if (node.size > 1) open.emplace_back(&node + node.size, stack);
    }
  }

  std::uint32_t or_root(std::uint32_t parent, const Thread& thread) {
    return parent != kNoParent ? parent : tree.child(kNoParent, thread.recording->number);
  }
  std::uint32_t enter(std::uint32_t parent, NameId name, std::size_t depth, Nanos time) {
    if (depth > kDeepest) return parent;
    const std::uint32_t stack = tree.child(parent, name);
    if (time < tree[stack].first_begin) tree[stack] = {tree[stack].self, time, tree[parent].depth + 1};
    return stack;
  }
  void add(std::uint32_t stack, Nanos self) { tree[stack].self = OffCpu::add_capped(tree[stack].self, self); }

  CallTree<Stack> tree;                                     // its outermost nodes are the recordings, by number
  std::vector<std::pair<const Node*, std::uint32_t>> open;  // for each open scope of a run, the next node and its stack
};

void write_frame(TextBuffer& out, std::string_view name) {
  static constexpr PrintableAscii kUnchanged(";");
  if (!name.empty() && kUnchanged.has_all(name)) return out.write(name, ';');
  for (const char byte : name.empty() ? label(name) : printable(name))
    byte == ';' ? out.write("\\x3b") : out.write(byte);
  out.write(';');
}

// Where there are several, each process has a root of its own.
void write_process(TextBuffer& out, const Trace& trace, const Recording& recording) {
  if (trace.recordings().size() > 1) write_frame(out, process_label(recording));
}

void export_samples(Trace& trace, Output& out) {
  const std::string_view counter = profiled_counter(trace);
  TraceReader reader(trace, {.scope_arguments = false});
  CallStacks stacks;
  // Labels are final only after the pass, so until then a stack's scopes are kept by their ids.
  std::map<std::tuple<const Recording*, std::vector<NameId>, std::string>, std::uint64_t> samples;
  TextBuffer line;
  while (const Event* event = reader.next()) {
    if (event->type != EventType::sample || trace.name(event->name) != counter) continue;
    std::vector<NameId> scopes;
    if (const Thread* thread = reader.thread_of(*event)) {
      for (const OpenScope& scope : std::span(thread->open).first(std::min(thread->open.size(), kDeepest)))
        scopes.push_back(scope.name);
    }
    line.clear();
    const std::vector<std::string_view>& functions = stacks.of(*event).functions;
    std::for_each(functions.rbegin(), functions.rend(), [&](std::string_view name) { write_frame(line, name); });
    samples[{event->recording, std::move(scopes), std::string(line.text())}] +=
        static_cast<std::uint64_t>(event->amount(Field::period));
  }
  std::map<std::string, std::uint64_t> weights;
  for (const auto& [stack, weight] : samples) {
    const auto& [recording, scopes, functions] = stack;
    line.clear();
    write_process(line, trace, *recording);
    for (const NameId scope : scopes) write_frame(line, trace.label(scope));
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
  StackTimes times;
  ScopeWalker(trace, {{.scope_arguments = false}}).walk(times);
  const auto& nodes = times.tree.nodes();
  std::vector<std::uint32_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t stack) { return nodes[stack].value.first_begin; });

  // A line mostly begins as the last one did, so only the frames that differ are formatted.
  TextBuffer line;
  std::vector<std::pair<std::uint32_t, std::size_t>> in_line;  // each frame's stack, and where it ends in `line`
  std::vector<std::uint32_t> missing;
  for (const std::uint32_t leaf : order) {
    if (nodes[leaf].value.self == 0) continue;
    std::uint32_t shared = leaf;
    for (; shared != StackTimes::kNoParent; shared = nodes[shared].parent) {
      const std::size_t depth = nodes[shared].value.depth;
      if (depth < in_line.size() && in_line[depth].first == shared) break;
      missing.push_back(shared);
    }
    in_line.resize(shared == StackTimes::kNoParent ? 0 : nodes[shared].value.depth + 1);
    line.truncate(in_line.empty() ? 0 : in_line.back().second);
    for (; !missing.empty(); missing.pop_back()) {
      const NameId name = nodes[missing.back()].name;
      in_line.empty() ? write_process(line, trace, trace.recordings()[name]) : write_frame(line, trace.label(name));
      in_line.emplace_back(missing.back(), line.size());
    }
    out.write(line.text().substr(0, line.size() - 1), ' ', nodes[leaf].value.self, '\n');
    out.drain();
  }
}

}  // namespace tacho
