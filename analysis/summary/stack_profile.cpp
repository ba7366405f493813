#include "analysis/summary/stack_profile.hpp"

#include <map>

#include "analysis/model/scope_walker.hpp"
#include "analysis/symbols/call_stacks.hpp"

namespace tacho {
namespace {

// Outputs repeat each stack, so a runaway recursion would take space by the square of its depth.
constexpr std::size_t kDeepestStack = 2048;

class ProfileBuilder : public ScopeVisitor {
 public:
  ProfileBuilder(const Trace& trace, const ProfileChoice& choice) : choice_(choice) {
    std::map<std::string_view, std::uint32_t> by_program;
    for (const Recording& each : trace.recordings())
      roots_.push_back(trace.has_several_files() ? by_program.try_emplace(each.program, each.number).first->second
                                                 : each.number);
  }

  std::uint32_t begin(const Event& event, std::uint32_t parent) override {
    return enter(or_root(parent, *event.recording), event.name, event.site, event.time);
  }
  void finished(const Thread& thread, const Scope& scope) override {
    if (range_of(*thread.recording, &thread).holds(scope.begin)) add(scope.tag, scope.self);
  }

  Nanos takes_runs_until(Nanos /*now*/) override { return kNever; }
  void run(const Thread& thread, const PlainRun& run) override {
    const TimeRange range = range_of(*thread.recording, &thread);
    if (run.scopes.end < range.from || run.scopes.first->time >= range.to) return;
    open_.assign(1, {run.scopes.after, or_root(run.parent, *thread.recording)});
    for (const Node& node : run.nodes()) {
      while (open_.back().first <= &node) open_.pop_back();
      const DecodedChunk::Meaning& meaning = run.meaning_of(node);
      const std::uint32_t stack = enter(open_.back().second, meaning.name, meaning.site, node.time);
      if (range.holds(node.time)) add(stack, node.self);
      if (node.size > 1) open_.emplace_back(&node + node.size, stack);
    }
  }

  // It is empty for a thread that was not chosen.
  [[nodiscard]] TimeRange range_of(const Recording& recording, const Thread* thread) const {
    const bool is_chosen = !choice_.threads || (thread != nullptr && choice_.threads->contains(thread->serial));
    return is_chosen ? choice_.range[recording.group] : TimeRange{0, 0};
  }

  std::uint32_t or_root(std::uint32_t parent, const Recording& recording) {
    return parent != kNoParent ? parent : profile.tree.child(kNoParent, roots_[recording.number]);
  }
  std::uint32_t enter(std::uint32_t parent, NameId name, const Site* site, Nanos time) {
    const std::size_t depth = profile.tree[parent].depth + 1;
    if (depth > kDeepestStack) return parent;
    const std::uint32_t number = profile.tree.child(parent, name);
    StackProfile::Stack& stack = profile.tree[number];
    if (time < stack.first_seen) stack = {stack.weight, stack.count, time, depth, site};
    return number;
  }
  void add(std::uint32_t stack, std::int64_t weight) {
    profile.tree[stack].weight = OffCpu::add_capped(profile.tree[stack].weight, weight);
    ++profile.tree[stack].count;
  }

  StackProfile profile;

 private:
  const ProfileChoice& choice_;
  std::vector<std::uint32_t> roots_;  // by recording
  std::vector<std::pair<const Node*, std::uint32_t>>
      open_;  // for each open scope of a run, the next node and its stack
};

}  // namespace

StackProfile profile_of_scopes(Trace& trace, const ProfileChoice& choice) {
  ProfileBuilder builder(trace, choice);
  ScopeWalker(trace, {{.scope_arguments = false}}).walk(builder);
  return std::move(builder.profile);
}

StackProfile best_profile_of(Trace& trace, const ProfileChoice& choice) {
  const std::string_view counter = profiled_counter(trace);
  if (counter.empty()) return profile_of_scopes(trace, choice);
  ProfileBuilder builder(trace, choice);
  builder.profile.sampled = counter;
  TraceReader reader(trace, {.scope_arguments = false});
  CallStacks stacks;
  while (const Event* event = reader.next_of_any_group()) {
    if (event->thread != nullptr && is_program_event(event->type)) reader.next_run();
    if (event->type != EventType::sample || trace.name(event->name) != counter) continue;
    builder.profile.is_time = event->site->unit == "ns";
    std::uint32_t stack = builder.or_root(ScopeVisitor::kNoParent, *event->recording);
    const Thread* thread = reader.thread_of(*event);
    if (!builder.range_of(*event->recording, thread).holds(event->time)) continue;
    for (const OpenScope& scope : thread != nullptr ? thread->open : std::span<const OpenScope>())
      stack = builder.enter(stack, scope.name, scope.site, event->time);
    const std::vector<std::string_view>& functions = stacks.of(*event).functions;
    for (auto function = functions.rbegin(); function != functions.rend(); ++function)
      stack = builder.enter(stack, trace.vocabulary().names().id_of({*function}, false), nullptr, event->time);
    builder.add(stack, event->amount(Field::period));
  }
  builder.profile.problems = stacks.problems();
  return std::move(builder.profile);
}

}  // namespace tacho
