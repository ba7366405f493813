#include <cmath>

#include "tools/output/values.hpp"
#include "tools/text/explain.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

template <class Enum, std::size_t kCount>
std::string_view name_in(const std::array<std::string_view, kCount>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

class ExplanationWriter {
 public:
  ExplanationWriter(JsonWriter& json, const Explanations& all) : json_(json), all_(all), trace_(*all.trace) {}

  void write(const Summary& summary) {
    json_.object("summary", [&] { write_summary(summary); });
    write_list("phases", all_.phases, [&](const ExplainedPhase& phase) { write_phase(phase); });
    if (all_.options.percentile) {
      all_.tails.empty() ? json_.member("tail", nullptr)
                         : json_.object("tail", [&] { write_tail(all_.tails.front()); });
      write_list("tails", all_.tails, [&](const Tail& tail) { write_tail(tail); });
    }
    json_.array("slowest", [&] {
      for (std::size_t index = 0; index < all_.shown; ++index)
        json_.object([&] { write_occurrence(all_.examined[index]); });
    });
    json_.values("unknowns", all_.unknowns);
  }

 private:
  template <class Items, class Members>
  void write_list(std::string_view key, const Items& items, Members members) {
    json_.array(key, [&] {
      for (const auto& item : items) json_.object([&] { members(item); });
    });
  }

  void write_figure(std::string_view key, std::optional<double> figure) {
    const bool whole = figure && std::abs(*figure) < 9e18 && *figure == std::floor(*figure);
    whole ? json_.member(key, static_cast<std::int64_t>(*figure)) : json_.member(key, figure);
  }

  void write_comparisons(const std::vector<ComparedFigure>& figures) {
    write_list("counters", figures, [&](const ComparedFigure& figure) {
      json_.member("name", figure.name);
      write_figure("value", figure.value);
      write_figure("typical", figure.typical);
    });
  }

  // A name is written as the program wrote it, with its category beside it.
  void write_name(std::string_view key, std::optional<NameId> name) {
    json_.member(key, name ? std::optional(trace_.name(*name)) : std::nullopt);
    json_.member("category", name ? std::optional(trace_.names()[*name].category) : std::nullopt);
  }

  void write_time(const Recording& recording, Nanos time) {
    json_.member("ts", time);
    json_.member("wall_time", show_date(wall_time_of(trace_, recording, time), DatePrecision::nanoseconds));
    json_.member("wall_time_ns", wall_time_of(trace_, recording, time));
  }

  void write_origin(const Occurrence& occurrence) {
    const Recording& recording = *occurrence.thread.recording;
    if (!trace_.has_several_files()) return;
    json_.member("file", file_at(trace_, recording, occurrence.begin));
    json_.member("recording", id_text(recording));
    json_.member("host", recording.host);
  }

  void write_args(std::span<const Argument> arguments) {
    json_.object("args", [&] { write_arguments(json_, arguments); });
  }

  // A track has its name in place of a thread's, and no tid.
  void write_actor(const Actor& actor, std::uint32_t tid = 0) {
    if (actor.lane != nullptr) tid = actor.lane->tid;
    json_.member("pid", actor.lane != nullptr ? std::optional(actor.lane->recording->pid) : std::nullopt);
    json_.member("tid", tid != 0 ? std::optional(tid) : std::nullopt);
    json_.member("thread_name", actor.lane != nullptr ? std::optional(actor.lane->name) : std::nullopt);
    if (actor.fiber) json_.member("fiber", hex(*actor.fiber));
  }

  void write_activity(const Activity& activity, std::optional<NameId> without_scope) {
    write_name("scope", activity.scope ? activity.scope : without_scope);
    json_.member("kind", name_in(kTimeKindNames, activity.kind));
    json_.member("time_ns", activity.time);
    json_.member("estimated", activity.estimated);
    write_list("stalls", activity.stalls, [&](const StallGroup& stall) {
      json_.member("count", stall.count);
      json_.member("time_ns", stall.time);
      write_stall(json_, stall.longest);
    });
  }

  void write_findings(const ActivityFindings& findings) {
    write_comparisons(findings.counters);
    json_.member("samples", findings.samples);
    for (const auto& [key, amounts] :
         {std::pair("functions", &findings.functions), std::pair("modules", &findings.modules)}) {
      json_.object(key, [this, amounts = amounts] {
        for (const auto& [name, samples] : *amounts) json_.key(name).value(static_cast<std::uint64_t>(samples));
      });
    }
    json_.values("common_callers", findings.common_callers);
  }

  void write_link(const Link& link) {
    json_.member("relation", name_in(kRelationNames, link.relation));
    json_.member("inferred", link.is_inferred());
    json_.member("name", link.name.empty() ? std::nullopt : std::optional(link.name));
    write_name("scope", link.scope);
    write_actor(link.actor.value_or(Actor()), link.tid);
    json_.member("waited_ns", link.waited);
    json_.member("estimated", link.estimated);
    if (link.cpu) {
      json_.member("cpu", link.cpu);
      json_.member("in_trace_ns", link.in_trace);
    }
    if (link.relation == Link::Relation::resumer) json_.member("queued_before", link.others);
    if (link.span != nullptr) json_.member("id", hex(link.span->id));
    if (link.job != nullptr) {
      json_.member("id", hex(link.job->id));
      json_.member("queued_ns",
                   link.job->submitted ? std::optional(link.job->begin - *link.job->submitted) : std::nullopt);
      json_.member("duration_ns", link.job->end - link.job->begin);
    }
    write_list("meanwhile", link.meanwhile, [&](const Activity& activity) {
      write_activity(activity, std::nullopt);
      write_actor(activity.longest.actor);
      json_.member("threads", activity.threads);
    });
  }

  void write_root(const Explanation& slow, const Cause& cause) {
    const Activity& root = cause.root();
    const ActivityFindings& findings = cause.other_root ? cause.root_findings : cause.findings;
    const ScopeCall* call = cause.inner_scopes == 0 ? root.call() : nullptr;
    const bool has_place = call != nullptr && !call->site->file.empty();
    write_activity(root, cause.other_root ? std::nullopt : std::optional(slow.subject->name));
    write_actor(root.longest.actor);
    json_.member("inferred", cause.root_is_inferred);
    write_args(call != nullptr ? call->arguments.view() : std::span<const Argument>());
    json_.member("file", has_place ? std::optional(call->site->file) : std::nullopt);
    json_.member("line", has_place ? std::optional(call->site->line) : std::nullopt);
    if (call != nullptr && call->submission != nullptr) {
      json_.object("submitted", [&] {
        write_name("scope", call->submission->scope);
        write_actor({call->submission->lane});
        write_time(*call->submission->lane->recording, call->submission->time);
      });
    }
    write_list("inside", findings.unusual_arguments, [&](const auto& outer) {
      write_name("scope", outer.first);
      write_args(outer.second);
    });
    write_findings(findings);
  }

  void write_causes(const Explanation& slow, std::string text) {
    json_.member("typical_ns", slow.typical);
    json_.member("excess_ns", slow.typical ? std::optional(slow.excess) : std::nullopt);
    json_.member("unexplained_ns", slow.typical ? std::optional(slow.unexplained()) : std::nullopt);
    for (const std::string& sentence : closing_sentences(all_, slow)) text += "\n" + sentence;
    json_.member("text", text);
    write_list("causes", slow.causes, [&](const Cause& cause) {
      write_activity(cause.activity, slow.subject->name);
      json_.member("excess_ns", cause.excess);
      json_.member("typical_ns", cause.typical);
      write_figure("calls", cause.calls ? std::optional(cause.calls->value) : std::nullopt);
      write_figure("typical_calls", cause.calls ? cause.calls->typical : std::nullopt);
      json_.member("more_often", cause.more_often);
      json_.member("inner_scopes", cause.inner_scopes);
      json_.member("deadlock", cause.deadlock);
      write_findings(cause.findings);
      write_list("waited_for", cause.chain, [&](const Link& link) { write_link(link); });
      json_.object("root", [&] { write_root(slow, cause); });
      json_.values("text", cause_sentences(all_, slow, cause));
    });
    write_comparisons(slow.levels);
    write_list("instants", slow.instants, [&](const ProgramEvent* instant) {
      write_name("name", instant->name);
      write_time(*instant->recording, instant->time);
      write_args(instant->arguments.view());
    });
  }

  void write_occurrence(const Explanation& slow) {
    const Occurrence& subject = *slow.subject;
    const bool second_has_more =
        subject.handover != kNever && subject.end() - subject.handover > subject.handover - subject.begin;
    const TimelineLane* last = second_has_more || (subject.fiber && subject.kind() == OccurrenceKind::frame)
                                   ? slow.details->last_lane
                                   : nullptr;
    write_name("name", subject.name);
    json_.member("type", name_in(kOccurrenceKindNames, subject.kind()));
    write_time(*subject.thread.recording, subject.begin);
    json_.member("duration_ns", subject.duration);
    json_.member("idle_ns", subject.idle);
    if (all_.options.ignores_preemption) json_.member("ignored_ns", subject.ignored);
    json_.member("hitch", slow.is_hitch && !all_.options.percentile);
    json_.member("open", subject.open);
    write_origin(subject);
    json_.member("pid", subject.thread.recording->pid);
    json_.member("tid", last != nullptr ? last->tid : subject.thread.tid);
    if (subject.is_async()) json_.member("id", hex(subject.id));
    if (subject.kind() == OccurrenceKind::frame)
      json_.member("number", subject.number != Occurrence::kNoNumber && !subject.thread.recording->lacks_start()
                                 ? std::optional(subject.number)
                                 : std::nullopt);
    write_args(slow.details->arguments.view());
    write_causes(slow, headline(all_, slow));
  }

  void write_phase(const ExplainedPhase& phase) {
    write_name("name", phase.phase.typical->name);
    write_time(*phase.phase.typical->thread.recording, phase.phase.range.from);
    write_origin(*phase.phase.typical);
    json_.member("end_ts", phase.phase.range.to);
    json_.member("count", phase.phase.count);
    json_.member("duration_ns", phase.phase.typical->duration);
    write_causes(phase.change, headline(all_, phase));
  }

  void write_tail(const Tail& tail) {
    write_name("name", tail.mean.subject->name);
    if (all_.options.by) json_.object("by", [&] { json_.key(*all_.options.by).value(tail.group); });
    json_.member("percentile", all_.options.percentile);
    json_.member("count", tail.count);
    json_.member("duration_ns", tail.mean.subject->busy());
    write_causes(tail.mean, headline(all_, tail));
  }

  void write_summary(const Summary& summary) {
    json_.member("count", all_.occurrences);
    json_.member("hitches", all_.options.percentile ? std::nullopt : std::optional(all_.hitches));
    json_.member("sampled", !all_.has_all_hitches);
    write_list("roots", all_.roots, [&](const CommonRoot& root) {
      const Cause& cause = root.worst->causes.front();
      write_name("scope", cause.root_scope(root.worst->subject->name));
      json_.member("kind", name_in(kTimeKindNames, cause.root().kind));
      json_.member("code", cause.root_code.empty() ? std::nullopt : std::optional(cause.root_code));
      json_.member(
          "call", cause.root().stalls.empty() ? std::nullopt : std::optional(cause.root().stalls.front().longest.call));
      json_.member("inferred", cause.root_is_inferred);
      json_.member("hitches", root.count());
      json_.member("excess_ns", root.excess);
      json_.member("estimated", root.is_estimated);
    });
    std::vector<std::string> lines = overview_sentences(all_);
    if (all_.names.empty()) std::ranges::move(whole_trace_sentences(trace_, summary), std::back_inserter(lines));
    json_.values("text", lines);
  }

  JsonWriter& json_;
  const Explanations& all_;
  const Trace& trace_;
};

}  // namespace

void write_explanations(JsonWriter& json, const Explanations& all, const Summary& summary) {
  ExplanationWriter(json, all).write(summary);
}

}  // namespace tacho
