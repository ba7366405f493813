// The tables `scopes` and `frames`.
#include "analysis/summary/scope_stats.hpp"
#include "analysis/tables/walked_table.hpp"

namespace tacho {
namespace {

// The times are null for one that did not finish.
struct TimedRow : CommonRow {
  std::int64_t own_id = 0;
  Nanos duration = kNull;
  Nanos running = kNull;
  Nanos preempted = kNull;
  Nanos blocked = kNull;
  bool is_estimated = false;

  void set_times(Nanos total, const TimeParts& parts) {
    duration = total;
    running = parts.running.value_or(kNull);
    preempted = parts.preempted.value_or(kNull);
    blocked = parts.blocked.value_or(kNull);
    is_estimated = parts.estimated;
  }
};

template <class Row>
std::vector<ColumnOf<Row>> with_time_columns(std::vector<ColumnOf<Row>> before,
                                             const std::vector<ColumnOf<Row>>& after) {
  using Make = ColumnsOf<Row>;
  before.push_back(Make::integer("duration_ns", [](const Row& row) { return row.duration; }));
  before.insert(before.end(), after.begin(), after.end());
  before.insert(before.end(),
                {Make::integer("running_ns", [](const Row& row) { return row.running; }),
                 Make::integer("preempted_ns", [](const Row& row) { return row.preempted; }),
                 Make::integer("blocked_ns", [](const Row& row) { return row.blocked; }),
                 Make::boolean("estimated", [](const Row& row) { return row.is_estimated; }), Make::arguments()});
  return before;
}

struct ScopeRow : TimedRow {
  const SharedText* kind = nullptr;
  const Site* id_site = nullptr;  // null if it has no id
  Id id;
  std::int64_t parent_id = kNull;
  std::size_t depth = 0;
  Nanos self = kNull;
  Nanos repeated = kNull;
  Nanos suspended = kNull;
};

void fill_ids(ColumnBuilder& column, std::span<const ScopeRow> rows) {
  std::size_t nulls = 0;
  for (const ScopeRow& row : rows) {
    if (row.id_site == nullptr) {
      ++nulls;
      continue;
    }
    column.add_copies(nullptr, std::exchange(nulls, 0));
    column.add(std::optional<std::string_view>(log_spelling(row.id, *row.id_site)));
  }
  column.add_copies(nullptr, nulls);
}

std::vector<ColumnOf<ScopeRow>> scope_columns() {
  using Row = ScopeRow;
  using Make = ColumnsOf<Row>;
  return with_time_columns<Row>(
      {Make::shared_text("kind", [](const Row& row) { return row.kind; }),
       Make::shared_text("track", [](const Row& row) { return row.name->variant; }),
       {{"id", ColumnType::text}, fill_ids},
       Make::integer("scope_id", [](const Row& row) { return row.own_id; }),
       Make::integer("parent_id", [](const Row& row) { return row.parent_id; }),
       Make::small_integer("depth", [](const Row& row) { return static_cast<std::int64_t>(row.depth); })},
      {Make::integer("self_ns", [](const Row& row) { return row.self; }),
       Make::integer("repeated_ns", [](const Row& row) { return row.repeated; }),
       Make::integer("suspended_ns", [](const Row& row) { return row.suspended; })});
}

// The time of the outermost scopes inside this one that have its name.
Nanos repeated_time_of(const Node& outer, const PlainRun& run) {
  Nanos repeated = 0;
  for (const Node* inner = &outer + 1; inner < &outer + outer.size;) {
    const bool is_call = run.meaning_of(*inner).name == run.meaning_of(outer).name;
    repeated += is_call ? inner->duration : 0;
    inner += is_call ? inner->size : 1;
  }
  return repeated;
}

class ScopeRows final : public WalkedTable<ScopeRow> {
 public:
  ScopeRows(Trace& trace, const TableRequest& request) : WalkedTable(trace, request, std::nullopt, scope_columns()) {}

 private:
  struct Identity {
    std::int64_t own = 0;
    std::int64_t parent = kNull;
    std::optional<Id> id = {};
  };

  void prepare(WalkOptions& options, std::size_t group) override {
    options.nests_spans = true;
    has_late_rows_ = context_.range_in(group).to != kNever && trace_.may_have(EventType::span, group);
    open_in_range_ = 0;
    async_ids_.clear();
    span_ids_.clear();
  }

  // A scope's tag is its slot.
  std::uint32_t begin(const Event& event, std::uint32_t parent) override {
    stop_if_complete(event);
    if (event.slot >= open_.size()) open_.resize(event.slot + std::size_t{1});
    open_[event.slot] = {event_id(*event.recording), parent != kNoParent ? open_[parent].own : kNull, event.id};
    open_in_range_ += context_.of(*event.thread).range.holds(event.time) ? 1 : 0;
    return event.slot;
  }

  void finished(const Thread& thread, const Scope& scope) override {
    add(*thread.recording, context_.of(thread), scope, open_[scope.tag], true);
  }

  void unfinished(const Thread& thread, const Scope& scope, Nanos /*last_seen*/) override {
    add(*thread.recording, context_.of(thread), scope, open_[scope.tag], false);
  }

  void loose(const LooseScope& scope) override {
    const Recording& recording = *scope.origin.recording;
    Identity identity;
    if (scope.site->type == EventType::begin) {
      identity = open_[scope.tag];
    } else if (scope.site->type == EventType::span) {
      identity.own = span_ids_.front();
      span_ids_.pop_front();
    } else {
      identity = {extract(async_ids_, {&recording, scope.name, scope.id}).value_or(0), kNull, scope.id};
    }
    add(recording, context_.of(scope.origin), scope, identity, scope.finished);
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override {
    note_thread(event);
    stop_if_complete(event);
    if (event.thread == nullptr) return;
    if (event.type == EventType::span && given_times(event)) span_ids_.push_back(event_id(*event.recording));
    if (event.type != EventType::async_begin || !event.id) return;
    async_ids_[LinkKey(event)] = event_id(*event.recording);
    open_in_range_ += context_.of(*event.thread).range.holds(event.time) ? 1 : 0;
  }

  void stop_if_complete(const Event& event) {
    if (open_in_range_ == 0 && !has_late_rows_) stop_if_past_range(event.time);
  }

  void add(const Recording& recording, const RowThread& thread, const Scope& scope, const Identity& identity,
           bool is_finished) {
    ScopeRow* row = start_row(recording, thread, scope.name, scope.begin);
    if (row == nullptr) return;
    const bool is_on_track = scope.site->type == EventType::span;
    open_in_range_ -= is_on_track ? 0 : 1;
    row->kind = is_on_track ? span_ : scope.site->type != EventType::begin ? async_ : scope.is_work() ? work_ : scope_;
    row->own_id = identity.own;
    row->parent_id = identity.parent;
    row->id_site = identity.id ? scope.site : nullptr;
    row->id = identity.id.value_or(Id());
    row->depth = scope.depth;
    const TimeParts parts =
        is_finished ? parts_of(scope.duration, scope.off, walker_->known_states(recording)) : TimeParts();
    row->set_times(is_finished ? scope.duration : kNull, parts);
    row->self = is_finished ? scope.self : kNull;
    row->repeated = is_finished ? scope.repeated.duration : kNull;
    row->suspended = is_finished ? parts.suspended : kNull;
    add_row(is_on_track ? given_arguments(scope.args) : scope.args);
  }

  // Each of its scopes is two events, and those before a begin are all the begins so far and the ends of the finished.
  void run(const Thread& thread, const PlainRun& run) override {
    const Recording& recording = *thread.recording;
    const RowThread& place = context_.of(thread);
    if (run.scopes.end < place.range.from || run.scopes.first->time >= place.range.to) return;
    const TimeParts known = parts_of(1, {.unknown = run.is_unknown ? 1 : 0}, walker_->known_states(recording));
    EventPosition first = walker_->reader().place_of_last();
    first.index -= 2 * run.nodes().size() - 1;
    const std::int64_t first_id = id_of_event(recording, first);
    path_.assign(1, {run.scopes.after, run.parent != kNoParent ? open_[run.parent].own : kNull});
    for (const Node& node : run.nodes()) {
      while (path_.back().first <= &node) path_.pop_back();
      const std::int64_t parent = path_.back().second;
      const std::size_t depth = path_.size() - 1;
      const std::int64_t id = first_id + 2 * (&node - run.scopes.first) - static_cast<std::int64_t>(depth);
      if (node.size > 1) path_.emplace_back(&node + node.size, id);
      const DecodedChunk::Meaning& meaning = run.meaning_of(node);
      ScopeRow* row = start_row(recording, place, meaning.name, node.time);
      if (row == nullptr) continue;
      row->kind = scope_;
      row->own_id = id;
      row->parent_id = parent;
      row->id_site = nullptr;
      row->depth = run.depth + depth;
      row->set_times(node.duration, known);
      if (known.running) row->running = node.duration;
      row->self = node.self;
      row->repeated = run.may_recurse ? repeated_time_of(node, run) : 0;
      row->suspended = 0;
      const bool has_arguments = wants_arguments_ && !meaning.site->fields.empty();
      if (has_arguments) (*run.chunk)->read_arguments(node, arguments_);
      add_row(has_arguments ? arguments_ : std::span<const Argument>());
    }
  }

  SharedTexts kinds_;
  const SharedText* const scope_ = kinds_.of("scope");
  const SharedText* const work_ = kinds_.of("work");
  const SharedText* const async_ = kinds_.of("async");
  const SharedText* const span_ = kinds_.of("span");
  std::vector<Identity> open_;  // by slot
  ByLink<std::int64_t> async_ids_;
  std::deque<std::int64_t> span_ids_;  // of the spans on tracks that the walker holds back
  std::size_t open_in_range_ = 0;
  bool has_late_rows_ = false;
  std::vector<std::pair<const Node*, std::int64_t>>
      path_;  // the node after each scope around the present one, and its id
  std::vector<Argument> arguments_;
};

struct FrameRow : TimedRow {
  std::int64_t number = kNull;
  Nanos idle = kNull;
};

class FrameRows final : public WalkedTable<FrameRow> {
 public:
  FrameRows(Trace& trace, const TableRequest& request)
      : WalkedTable(
            trace, request, EventType::frame,
            with_time_columns<FrameRow>({Make::integer("frame_id", [](const FrameRow& row) { return row.own_id; }),
                                         Make::integer("number", [](const FrameRow& row) { return row.number; })},
                                        {Make::integer("idle_ns", [](const FrameRow& row) { return row.idle; })})) {}

 private:
  using Make = ColumnsOf<FrameRow>;

  // A frame's number needs all the marks before it.
  void prepare(WalkOptions& options, std::size_t /*group*/) override {
    if (rows_.has_column("number")) options.read.ranges.clear();
    options.read.scope_arguments = false;
    last_marks_.clear();
  }

  void frame(const Frame& frame) override {
    const Recording& recording = *frame.origin.recording;
    FrameRow* row = start_row(recording, context_.of(frame.origin), frame.name, frame.begin);
    if (row == nullptr) return;
    row->own_id = last_marks_[{&recording, frame.name, {}}];
    row->number = recording.lacks_start() ? kNull : static_cast<std::int64_t>(frame.number);
    row->set_times(
        frame.finished ? frame.duration : kNull,
        frame.finished ? parts_of(frame.duration, frame.off, walker_->known_states(recording)) : TimeParts());
    row->idle = frame.finished ? frame.off.idle : kNull;
    add_row(frame.args);
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override {
    note_thread(event);
    if (event.type == EventType::frame) last_marks_[{event.recording, event.name, {}}] = event_id(*event.recording);
  }

  ByLink<std::int64_t> last_marks_;
};

}  // namespace

std::unique_ptr<TableSource> scopes_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<ScopeRows>(trace, request);
}

std::unique_ptr<TableSource> frames_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<FrameRows>(trace, request);
}

}  // namespace tacho
