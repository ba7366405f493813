// What the rows of most tables have in common: where and when something happened, and its name.
#pragma once

#include <unordered_map>

#include "analysis/model/scope.hpp"
#include "analysis/tables/table_source.hpp"

namespace tacho {

struct RowThread {
  const SharedText* recording = nullptr;
  const SharedText* host = nullptr;
  const SharedText* name = nullptr;
  std::int64_t pid = kNull;
  std::int64_t tid = kNull;
  TimeRange range = {};  // that was asked for, on the recording's clock
};

struct RowName {
  const SharedText* text = nullptr;
  const SharedText* category = nullptr;
  const SharedText* variant = nullptr;  // a track or a unit
};

struct CommonRow {
  const RowThread* thread = nullptr;
  const RowName* name = nullptr;
  Nanos ts = 0;
  Nanos wall_time = 0;
};

class RowContext {
 public:
  RowContext(const Trace& trace, const TableRequest& request) : trace_(trace), request_(request) {}

  // The results last until forget_threads(). A thread has the name that it was last seen with.
  const RowThread& of(const Thread& thread) {
    return thread.serial == last_serial_ ? *last_thread_ : of(Origin(thread), thread.name);
  }
  const RowThread& of(const Origin& origin, std::string_view name = "");
  const RowThread& of(const Recording& recording);  // for an event of no thread
  void rename(const Thread& thread);
  void forget_threads();

  const RowName& name(NameId id) { return id < names_.size() && names_[id] ? *names_[id] : add_name(id); }

  // Quickest for times that are close to each other.
  TACHO_ALWAYS_INLINE Nanos wall_time(const Recording& recording, Nanos time) {
    if (&recording != line_of_ || !line_.range.holds(time))
      line_ = trace_.wall_clock(*(line_of_ = &recording)).line_at(time);
    return line_.wall_time_of(time);
  }

  // The range that was asked for: on one recording's clock, and from its earliest to its latest in a group.
  [[nodiscard]] TimeRange range_in(const Recording& recording) const;
  [[nodiscard]] TimeRange range_in(std::size_t group) const;

 private:
  const RowName& add_name(NameId id);

  const Trace& trace_;
  TableRequest request_;
  std::deque<RowThread> threads_;
  std::unordered_map<std::uint64_t, const RowThread*> by_serial_;
  std::uint64_t last_serial_ = UINT64_MAX;
  const RowThread* last_thread_ = nullptr;
  std::vector<std::unique_ptr<RowName>> names_;
  const Recording* line_of_ = nullptr;
  WallClock::Line line_;
  SharedTexts recordings_, hosts_, thread_names_, texts_, categories_, variants_;
};

// The columns up to `wall_time`, and then `own`. `Row` is derived from CommonRow.
template <class Row>
std::vector<ColumnOf<Row>> with_common_columns(const std::vector<ColumnOf<Row>>& own) {
  using Make = ColumnsOf<Row>;
  std::vector<ColumnOf<Row>> all = {
      Make::shared_text("recording", [](const Row& row) { return row.thread->recording; }),
      Make::shared_text("host", [](const Row& row) { return row.thread->host; }),
      Make::small_integer("pid", [](const Row& row) { return row.thread->pid; }),
      Make::small_integer("tid", [](const Row& row) { return row.thread->tid; }),
      Make::shared_text("thread", [](const Row& row) { return row.thread->name; }),
      Make::shared_text("name", [](const Row& row) { return row.name->text; }),
      Make::shared_text("category", [](const Row& row) { return row.name->category; }),
      Make::integer("ts", [](const Row& row) { return row.ts; }),
      Make::time("wall_time", [](const Row& row) { return row.wall_time; })};
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

// An id as logs write it: 32 hex digits for one of 128 bits, and otherwise in decimal.
std::string log_spelling(Id id, const Site& site);

}  // namespace tacho
