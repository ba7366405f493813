#include <cmath>

#include "tools/output/values.hpp"
#include "tools/text/explain.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

template <class Enum, std::size_t kCount>
std::string_view name_in(const std::array<std::string_view, kCount>& names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

template <class Items, class Members>
void write_list(JsonWriter& json, std::string_view key, const Items& items, Members members) {
  json.array(key, [&] {
    for (const auto& item : items) json.object([&] { members(item); });
  });
}

void write_figure(JsonWriter& json, std::string_view key, std::optional<double> figure) {
  const bool whole = figure && std::abs(*figure) < 9e18 && *figure == std::floor(*figure);
  whole ? json.member(key, static_cast<std::int64_t>(*figure)) : json.member(key, figure);
}

void write_comparisons(JsonWriter& json, const std::vector<Comparison>& figures) {
  write_list(json, "counters", figures, [&](const Comparison& figure) {
    json.member("name", figure.name);
    write_figure(json, "value", figure.value);
    write_figure(json, "typical", figure.typical);
  });
}

// A name is written as the program wrote it, with its category beside it.
void write_name(JsonWriter& json, const Explanations& all, std::string_view key,
                const std::optional<std::string>& label) {
  const auto found = label ? all.names.find(*label) : all.names.end();
  const bool is_known = found != all.names.end();
  is_known ? json.member(key, found->second.text) : json.member(key, label);
  json.member("category", is_known ? std::optional(found->second.category) : std::nullopt);
}

void write_actor(JsonWriter& json, const std::optional<Actor>& actor) {
  json.member("tid", actor ? std::optional(actor->tid) : std::nullopt);
  json.member("thread_name", actor ? std::optional(actor->thread_name) : std::nullopt);
  if (actor && actor->fiber) json.member("fiber", hex(*actor->fiber));
}

void write_stalls(JsonWriter& json, const Cell& cell) {
  write_list(json, "stalls", cell.stalls, [&](const CellStall& stall) {
    json.member("count", stall.count);
    json.member("time_ns", stall.time);
    write_stall(json, stall.longest);
  });
}

void write_link(JsonWriter& json, const Explanations& all, const Link& link) {
  json.member("relation", name_in(kRelationNames, link.relation));
  json.member("name", link.name.empty() ? std::nullopt : std::optional(link.name));
  write_name(json, all, "scope", link.scope);
  write_actor(json, link.actor);
  json.member("waited_ns", link.waited);
  if (link.cpu) {
    json.member("cpu", link.cpu);
    json.member("in_trace_ns", link.in_trace);
  }
  if (link.relation == Link::Relation::resumer) json.member("queued_before", link.others);
  if (link.job) {
    json.member("id", hex(link.job->id));
    json.member("queued_ns",
                link.job->submitted ? std::optional(link.job->begin - *link.job->submitted) : std::nullopt);
    json.member("duration_ns", link.job->end - link.job->begin);
  }
  write_list(json, "meanwhile", link.meanwhile, [&](const Cell& cell) {
    write_name(json, all, "scope", cell.scope);
    json.member("kind", name_in(kTimeKindNames, cell.kind));
    json.member("time_ns", cell.time);
    write_actor(json, cell.longest.actor);
    json.member("threads", cell.threads);
    write_stalls(json, cell);
  });
}

void write_cause(JsonWriter& json, const Explanations& all, const Explanation& slow, const Cause& cause) {
  write_name(json, all, "scope", cause.cell.scope.value_or(slow.name));
  json.member("kind", name_in(kTimeKindNames, cause.cell.kind));
  json.member("excess_ns", cause.excess);
  json.member("time_ns", cause.cell.time);
  json.member("typical_ns", cause.typical);
  json.member("estimated", cause.cell.estimated);
  write_figure(json, "calls", cause.calls ? std::optional(cause.calls->value) : std::nullopt);
  write_figure(json, "typical_calls", cause.calls ? cause.calls->typical : std::nullopt);
  json.member("more_often", cause.more_often);
  json.member("inner_scopes", cause.inner_scopes);
  json.member("deadlock", cause.deadlock);
  write_stalls(json, cause.cell);
  write_list(json, "waited_for", cause.chain, [&](const Link& link) { write_link(json, all, link); });
  write_comparisons(json, cause.counters);
  json.object("functions", [&] {
    for (const auto& [name, samples] : cause.kernel.functions) {
      if (samples.self > 0) json.key(name).value(samples.self);
    }
  });
  json.values("text", sentences(slow, cause));
}

}  // namespace

void write_explanations(JsonWriter& json, const Explanations& all) {
  write_list(json, "slowest", all.slowest, [&](const Explanation& slow) {
    const Occurrence& subject = slow.subject;
    write_name(json, all, "name", slow.name);
    json.member("type", name_in(kOccurrenceKindNames, subject.kind));
    json.member("ts", subject.probe.from);
    json.member("duration_ns", subject.duration());
    if (slow.ignores_preemption) json.member("ignored_ns", subject.ignored);
    json.member("typical_ns", slow.typical);
    json.member("open", subject.open);
    json.member("pid", subject.pid);
    json.member("tid", subject.probe.actor.tid);
    if (subject.probe.target == Probe::Target::span) json.member("id", hex(subject.probe.id));
    json.object("args", [&] { write_arguments(json, HeldArguments(subject.arguments).view()); });
    json.member("text", headline(slow, all.start));
    write_list(json, "causes", slow.causes, [&](const Cause& cause) { write_cause(json, all, slow, cause); });
    write_comparisons(json, slow.levels);
  });
  json.values("unknowns", all.unknowns);
}

}  // namespace tacho
