// A table whose rows come from a walk over each group of recordings, which pauses whenever a batch is ready.
#pragma once

#include "analysis/model/scope_walker.hpp"
#include "analysis/tables/row_context.hpp"

namespace tacho {

template <class Row>
class WalkedTable : public TableSource, protected ScopeVisitor {
 public:
  // With a `type`, groups that have no such event are not read.
  WalkedTable(Trace& trace, const TableRequest& request, std::optional<EventType> type,
              const std::vector<ColumnOf<Row>>& own_columns)
      : trace_(trace),
        context_(trace, request),
        rows_(with_common_columns(own_columns), request.columns),
        needed_type_(type) {}

  [[nodiscard]] const std::vector<ColumnName>& columns() const final { return rows_.columns(); }

  std::shared_ptr<const Batch> next_batch() final {
    while (!rows_.has_batch() && group_ < trace_.groups().size()) {
      if ((walker_ || start_group()) && !walker_->walk(*this) && !is_past_range_) continue;
      walker_.reset();
      rows_.flush();
      context_.forget_threads();
      if (++group_ == trace_.groups().size()) rows_.end_batch();
    }
    return rows_.take();
  }

 protected:
  // May change how the group is read.
  virtual void prepare(WalkOptions& /*options*/, std::size_t /*group*/) {}

  Nanos takes_runs_until(Nanos /*now*/) final { return kNever; }

  // Call it from other().
  void note_thread(const Event& event) {
    if (event.type == EventType::thread_name && event.thread != nullptr) context_.rename(*event.thread);
  }

  // Call it where no row of the range is still to be completed.
  void stop_if_past_range(Nanos now) {
    if (now < range_.to) return;
    is_past_range_ = true;
    walker_->pause();
  }

  // Null if the time is not in the range. Otherwise set the rest of the row, and call add_row().
  TACHO_ALWAYS_INLINE Row* start_row(const Recording& recording, const RowThread& thread, NameId name, Nanos time) {
    if (!thread.range.holds(time)) return nullptr;
    Row& row = rows_.next_row();
    static_cast<CommonRow&>(row) = {&thread, &context_.name(name), time,
                                    wants_wall_time_ ? context_.wall_time(recording, time) : 0};
    return &row;
  }
  TACHO_ALWAYS_INLINE void add_row(std::span<const Argument> arguments) {
    rows_.add(arguments);
    if (rows_.has_batch()) walker_->pause();
  }

  // That of the event at hand.
  [[nodiscard]] std::int64_t event_id(const Recording& recording) const {
    return id_of_event(recording, walker_->reader().place_of_last());
  }

  Trace& trace_;
  RowContext context_;
  RowWriter<Row> rows_;
  std::optional<ScopeWalker> walker_;
  const bool wants_arguments_ = rows_.has_column("args");

 private:
  bool start_group() {
    range_ = context_.range_in(group_);
    is_past_range_ = false;
    if (needed_type_ && !trace_.may_have(*needed_type_, group_)) return false;
    // A span with given times may lie before its recording's start, or after its end.
    const bool misses = range_.from >= range_.to || (range_.from > trace_.span(group_).to && !may_lie_outside());
    if (misses || (range_.to <= trace_.span(group_).from && !may_lie_outside())) return false;
    WalkOptions options{{.scope_arguments = wants_arguments_, .all_allocations = false, .group = group_}};
    if (range_.from > trace_.span(group_).from) options.read.ranges = {{range_.from, kNever}};
    prepare(options, group_);
    walker_.emplace(trace_, options);
    return true;
  }

  [[nodiscard]] bool may_lie_outside() {
    return trace_.may_have(EventType::span, group_) || trace_.recordings_of(group_).front().uncut_start;
  }

  std::optional<EventType> needed_type_;
  const bool wants_wall_time_ = rows_.has_column("wall_time");
  std::size_t group_ = 0;
  TimeRange range_;
  bool is_past_range_ = false;
};

}  // namespace tacho
