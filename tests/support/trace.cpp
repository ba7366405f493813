#include "tests/support/trace.hpp"

#include <algorithm>
#include <stdexcept>

#include "formats/read/trace_reader.hpp"
#include "formats/site.hpp"

namespace tacho::test {
namespace {

Seen copy_of(const Event& event, const TraceReader& reader) {
  Seen seen;
  seen.type = event.type;
  seen.time = event.time;
  seen.begin = event.begin;
  if (event.thread != nullptr) {
    seen.tid = event.thread->tid;
    seen.thread = event.thread->serial;
  }
  seen.name = reader.trace().name(event.name);
  seen.category = event.site->category;
  seen.restored = event.restored;
  for (const Argument& argument : event.args) {
    seen.args.push_back({std::string(argument.key), argument.type, argument.bits, std::string(argument.bytes)});
  }
  return seen;
}

}  // namespace

const Value& Seen::arg(const std::string& key) const {
  const auto found = std::ranges::find(args, key, &Value::key);
  if (found == args.end()) throw std::runtime_error(name + " has no argument " + key);
  return *found;
}

LoadedTrace::LoadedTrace(const std::string& path, bool keep_events) {
  Trace trace(path);
  TraceReader reader(trace);
  recording = trace.recordings().front();
  ending = name_of(recording.ending);
  std::vector<std::vector<NameId>> stacks;
  std::map<std::pair<EventType, NameId>, std::uint64_t> tally;
  Nanos now = 0;
  while (const Event* event = reader.next()) {
    if (event->time < std::exchange(now, event->time)) throw std::runtime_error("time falls");
    ++tally[{event->type, event->name}];
    if ((event->site->flags & kOwnSite) == 0 && !event->restored && event->type != EventType::end_lost)
      ++program_events;
    if (event->type == EventType::lost) lost += event->args.front().bits;
    if (keep_events) events.push_back(copy_of(*event, reader));
    if (event->thread == nullptr) continue;

    stacks.resize(std::max<std::size_t>(stacks.size(), event->thread->slot + 1));
    std::vector<NameId>& stack = stacks[event->thread->slot];
    if (event->type == EventType::thread_name) thread_names[event->thread->serial] = event->thread->name;
    if (event->type == EventType::thread_exit) stack.clear();
    if (event->type == EventType::fiber_enter || event->type == EventType::fiber_leave) {
      stack.clear();
      for (const OpenScope& scope : event->thread->open) stack.push_back(scope.name);
    }
    if (event->type == EventType::begin) stack.push_back(event->name);
    if (event->type == EventType::end || event->type == EventType::end_lost) {
      if (stack.empty() || stack.back() != event->name) throw std::runtime_error("scopes do not nest");
      stack.pop_back();
    }
  }
  for (const auto& [key, number] : tally) counts[{key.first, std::string(trace.name(key.second))}] = number;
  damage = trace.damage();
}

std::vector<Seen> LoadedTrace::all(EventType type) const {
  std::vector<Seen> found;
  std::ranges::copy_if(events, std::back_inserter(found), [&](const Seen& seen) { return seen.type == type; });
  return found;
}

std::vector<Seen> LoadedTrace::all(EventType type, const std::string& name) const {
  std::vector<Seen> found = all(type);
  std::erase_if(found, [&](const Seen& seen) { return seen.name != name; });
  return found;
}

std::uint64_t LoadedTrace::count(EventType type, const std::string& name) const {
  const auto found = counts.find({type, name});
  return found == counts.end() ? 0 : found->second;
}

const Source& LoadedTrace::source(const std::string& name) const {
  const auto found = std::ranges::find(recording.sources, name, &Source::name);
  if (found == recording.sources.end()) throw std::runtime_error("the trace has no source " + name);
  return *found;
}

std::string LoadedTrace::outline() const {
  static const std::map<EventType, char> marks = {
      {EventType::begin, '+'}, {EventType::end, '-'},     {EventType::end_lost, '?'}, {EventType::instant, '!'},
      {EventType::args, '@'},  {EventType::counter, '#'}, {EventType::frame, '|'}};
  std::string line;
  for (const Seen& seen : events) {
    if (!marks.contains(seen.type) || seen.name.starts_with("tacho:")) continue;
    line.append(line.empty() ? "" : " ").append(1, marks.at(seen.type)).append(seen.name);
  }
  return line;
}

}  // namespace tacho::test
