// OpenTelemetry's traces. Each *request* is a span, with the scopes that worked for it as its descendants. A request is
// an async span, or in recordings that have none an outermost scope.
#include <map>

#include "analysis/explain/explain.hpp"
#include "analysis/explain/root_summary.hpp"
#include "analysis/summary/scope_stats.hpp"
#include "tools/export/exporters.hpp"
#include "tools/export/otlp_message.hpp"

namespace tacho::otlp {
namespace {

constexpr std::size_t kMostRootsOfGroup = 1000;
constexpr std::size_t kBatchBytes = 1 << 20;

// In place of the time at which an unfinished scope was last seen.
constexpr Nanos kFinished = kNever;

struct Diagnosis {
  std::optional<RootSummary> root;
  Nanos excess = 0;
  bool is_hitch = false;
};
using Diagnoses = std::map<std::tuple<const Recording*, NameId, Nanos>, Diagnosis>;  // by the request's name and begin

// Its scopes are held back until it is known to be slow enough.
struct Request {
  Id trace;
  std::uint64_t id = 0;
  std::uint64_t parent = 0;
  std::optional<Nanos> begin = {};  // work may come before that
  bool is_over = false;
  bool is_kept = false;
  std::size_t workers = 0;
  std::string held = {};
  std::shared_ptr<Request> outer = {};  // its parent, with which it is kept or left out
};

class SpanExporter final : public ScopeVisitor {
 public:
  SpanExporter(Trace& trace, std::size_t group, Output& out, Nanos least)
      : trace_(trace), out_(out), least_(least), walker_(trace, {{.group = group}}) {
    ExplainOptions options;
    options.most = 0;
    options.most_followed = kMostRootsOfGroup;
    options.follows_all = least >= 0;
    options.subjects = Subjects::spans_or_scopes;
    options.group = group;
    const Explanations all = explain(trace, options).explanations;
    has_async_spans_ = !all.names.empty() && trace.names().kind(all.names.front()) == NameKind::async_span;
    for (const Explanation& slow : all.examined) {
      diagnoses_[{slow.subject->thread.recording, slow.subject->name, slow.subject->begin}] = {
          summarise_root(trace, slow), slow.excess, slow.is_hitch};
    }
  }

  void write() {
    walker_.walk(*this);
    for (const auto& [number, spans] : batches_) write_spans(out_, trace_.recordings()[number], spans);
  }

 private:
  struct OpenSpan {
    std::shared_ptr<Request> request;  // null if it works for none
    std::uint64_t id = 0;
    std::uint64_t parent = 0;
    std::optional<LinkKey> works_for = {};
  };

  [[nodiscard]] std::uint64_t event_id(const Event& event) const {
    return static_cast<std::uint64_t>(id_of_event(*event.recording, walker_.reader().place_of_last()));
  }

  // A shorter id means nothing outside its process, and may be used again. Such a request gets a trace id of its own.
  static std::shared_ptr<Request> new_request(const Event& event, std::uint64_t id) {
    const bool is_w3c =
        event.id && *event.id != Id() && (event.id->high != 0 || event.site->fields.front().type == FieldType::id128);
    return std::make_shared<Request>(
        Request{is_w3c ? *event.id : Id{id * 0x9e3779b97f4a7c15, event.recording->id}, id});
  }

  std::shared_ptr<Request>& request_of(const Event& event) {
    std::shared_ptr<Request>& request = requests_[LinkKey(event)];
    if (!request) request = new_request(event, ~event_id(event));
    return request;
  }

  // A scope's tag is its slot.
  std::uint32_t begin(const Event& event, std::uint32_t parent) override {
    if (event.slot >= open_.size()) open_.resize(event.slot + std::size_t{1});
    OpenSpan& span = open_[event.slot] = {nullptr, event_id(event)};
    if (event.id) {
      span.request = request_of(event);
      span.parent = span.request->id;
      span.works_for = LinkKey(event);
      ++span.request->workers;
    } else if (parent != kNoParent && open_[parent].request) {
      span.request = open_[parent].request;
      span.parent = open_[parent].id;
    } else if (parent == kNoParent && !has_async_spans_ && !event.site->is_idle &&
               (event.site->flags & kOwnSite) == 0) {
      span.request = new_request(event, span.id);
      span.request->begin = event.time;
    }
    return event.slot;
  }

  void finished(const Thread& thread, const Scope& scope) override {
    end(Origin(thread), thread.name, scope, kFinished);
  }

  void unfinished(const Thread& thread, const Scope& scope, Nanos last_seen) override {
    end(Origin(thread), thread.name, scope, last_seen);
  }

  void end(const Origin& thread, std::string_view thread_name, const Scope& scope, Nanos last_seen) {
    const OpenSpan span = std::move(open_[scope.tag]);
    if (!span.request) return;
    Request& request = *span.request;
    const bool is_request = span.parent == 0;
    write_span(request, span.id, span.parent, is_request, thread, thread_name, scope, last_seen);
    if (!span.works_for || --request.workers > 0 || request.begin) return;
    // The span's begin is not in the trace, or is still to come.
    if (const auto found = requests_.find(*span.works_for); found != requests_.end() && found->second == span.request)
      requests_.erase(found);
  }

  void loose(const LooseScope& scope) override {
    const Recording& recording = *scope.origin.recording;
    const Nanos last_seen = scope.finished ? kFinished : watched_until(recording);
    if (scope.site->type == EventType::begin) return end(scope.origin, "", scope, last_seen);
    if (scope.site->type != EventType::async_begin) return;
    const std::shared_ptr<Request> request = extract(requests_, {&recording, scope.name, scope.id}).value_or(nullptr);
    if (!request) return;
    const LinkKey trace_key(&recording, kEmptyName, request->trace);
    if (request->parent == 0) outermost_.erase(trace_key);
    write_span(*request, request->id, request->parent, true, scope.origin, "", scope, last_seen);
  }

  // Of several open spans with one trace id in a process, the first is the parent of the others.
  void other(const Event& event, const ThreadClock* /*clock*/) override {
    if (event.type != EventType::async_begin || !event.id || event.thread == nullptr) return;
    const std::shared_ptr<Request>& request = request_of(event);
    request->begin = event.time;
    const auto [outer, is_first] = outermost_.try_emplace({event.recording, kEmptyName, request->trace}, request);
    if (is_first) return;
    request->parent = outer->second->id;
    request->outer = outer->second;
  }

  void write_span(Request& own, std::uint64_t id, std::uint64_t parent, bool is_request, const Origin& thread,
                  std::string_view thread_name, const Scope& scope, Nanos last_seen) {
    const Recording& recording = *thread.recording;
    const Nanos end = std::max(last_seen == kFinished ? scope.begin + scope.duration : last_seen, scope.begin);
    Request& request = own.outer ? *own.outer : own;
    std::string& batch = batches_[recording.number];
    if (!request.is_kept && !request.is_over && request.begin && end - *request.begin > least_) {
      request.is_kept = true;
      batch += std::exchange(request.held, {});
    }
    if (&request != &own) (request.is_kept ? batch : request.held) += std::exchange(own.held, {});
    request.is_over |= is_request && &request == &own;
    if (!request.is_kept && request.is_over) return;

    const Nanos wall_time = wall_time_of(trace_, recording, scope.begin);
    {
      SpanWriter span(request.is_kept ? batch : request.held,
                      {request.trace, id, parent, trace_.name(scope.name), wall_time, wall_time + (end - scope.begin),
                       is_request && parent == 0 && has_async_spans_});
      add_attributes(span, thread, thread_name, scope, last_seen != kFinished);
      if (scope.site->type == EventType::async_begin && static_cast<const LooseScope&>(scope).id != request.trace)
        span.add({.key = "tacho.id", .bits = static_cast<const LooseScope&>(scope).id.low});
      if (const auto found = diagnoses_.find({&recording, scope.name, scope.begin});
          is_request && found != diagnoses_.end())
        add_diagnosis(span, found->second);
    }
    if (batch.size() < kBatchBytes) return;
    write_spans(out_, recording, batch);
    batch.clear();
  }

  void add_attributes(SpanWriter& span, const Origin& thread, std::string_view thread_name, const Scope& scope,
                      bool is_unfinished) const {
    for (const Argument& argument : scope.args) span.add(argument);
    span.add("thread.id", thread.tid);
    if (!thread_name.empty()) span.add("thread.name", thread_name);
    if (scope.site->category != kDefaultCategory) span.add("tacho.category", scope.site->category);
    if (!scope.site->file.empty()) {
      span.add("code.file.path", scope.site->file);
      span.add("code.line.number", scope.site->line);
    }
    if (is_unfinished) return span.add_flag("tacho.unfinished", true);
    const TimeParts parts = parts_of(scope.duration, scope.off, walker_.known_states(*thread.recording));
    if (parts.running) span.add("tacho.running_ns", *parts.running);
    if (parts.preempted > 0) span.add("tacho.preempted_ns", parts.preempted.value_or(0));
    if (parts.blocked > 0) span.add("tacho.blocked_ns", parts.blocked.value_or(0));
    if (parts.suspended > 0) span.add("tacho.suspended_ns", parts.suspended);
    if (parts.estimated) span.add_flag("tacho.estimated", true);
  }

  static void add_diagnosis(SpanWriter& span, const Diagnosis& diagnosis) {
    span.add_flag("tacho.hitch", diagnosis.is_hitch);
    span.add("tacho.excess_ns", diagnosis.excess);
    if (!diagnosis.root) return;
    const RootSummary& root = *diagnosis.root;
    span.add("tacho.root_cause", root.text());
    for (const auto& [key, text] :
         {std::pair("tacho.root.scope", &root.scope), std::pair("tacho.root.kind", &root.kind),
          std::pair("tacho.root.thread", &root.thread)}) {
      if (!text->empty()) span.add(key, *text);
    }
    span.add_flag("tacho.root.inferred", root.is_inferred);
  }

  Trace& trace_;
  Output& out_;
  Nanos least_;
  ScopeWalker walker_;
  bool has_async_spans_ = false;
  Diagnoses diagnoses_;
  std::vector<OpenSpan> open_;                    // by slot
  ByLink<std::shared_ptr<Request>> requests_;     // those that are open, or have work
  ByLink<std::shared_ptr<Request>> outermost_;    // by trace id
  std::map<std::uint32_t, std::string> batches_;  // by recording
};

}  // namespace
}  // namespace tacho::otlp

void tacho::export_otlp(Trace& trace, Output& out, Nanos least) {
  for (std::size_t group = 0; group < trace.groups().size(); ++group)
    otlp::SpanExporter(trace, group, out, least).write();
}
