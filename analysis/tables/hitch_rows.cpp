// The table `hitches`: what `tacho explain` finds in each group of recordings.
#include "analysis/explain/explain.hpp"
#include "analysis/explain/root_summary.hpp"
#include "analysis/tables/row_context.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostHitchRowsOfGroup = 1000;

struct HitchRow : CommonRow {
  const Explanation* slow = nullptr;
  std::optional<RootSummary> root;
};

std::optional<std::string_view> unless_empty(const std::optional<RootSummary>& root, std::string RootSummary::*text) {
  return root && !((*root).*text).empty() ? std::optional<std::string_view>((*root).*text) : std::nullopt;
}

std::vector<ColumnOf<HitchRow>> hitch_columns() {
  using Row = HitchRow;
  using Make = ColumnsOf<Row>;
  return with_common_columns<Row>(
      {Make::text(
           "kind",
           [](const Row& row) { return kOccurrenceKindNames.at(static_cast<std::size_t>(row.slow->subject->kind())); }),
       Make::text("id",
                  [](const Row& row) {
                    const Occurrence& subject = *row.slow->subject;
                    return subject.is_async() ? std::optional(log_spelling(subject.id, *subject.site)) : std::nullopt;
                  }),
       Make::integer("duration_ns",
                     [](const Row& row) { return row.slow->subject->open ? kNull : row.slow->subject->duration; }),
       Make::integer("typical_ns", [](const Row& row) { return row.slow->typical.value_or(kNull); }),
       Make::integer("excess_ns", [](const Row& row) { return row.slow->excess; }),
       Make::text("root_scope", [](const Row& row) { return unless_empty(row.root, &RootSummary::scope); }),
       Make::text("root_kind", [](const Row& row) { return unless_empty(row.root, &RootSummary::kind); }),
       Make::text("root_thread", [](const Row& row) { return unless_empty(row.root, &RootSummary::thread); }),
       Make::text("root_code", [](const Row& row) { return unless_empty(row.root, &RootSummary::code); }),
       Make::text("root_call", [](const Row& row) { return unless_empty(row.root, &RootSummary::call); }),
       Make::boolean("inferred",
                     [](const Row& row) { return row.root ? std::optional(row.root->is_inferred) : std::nullopt; }),
       Make::arguments()});
}

class HitchRows final : public TableSource {
 public:
  HitchRows(Trace& trace, const TableRequest& request)
      : trace_(trace), context_(trace, request), rows_(hitch_columns(), request.columns) {}

  [[nodiscard]] const std::vector<ColumnName>& columns() const override { return rows_.columns(); }

  std::shared_ptr<const Batch> next_batch() override {
    while (!rows_.has_batch() && group_ < trace_.groups().size()) {
      add_group();
      if (++group_ == trace_.groups().size()) rows_.end_batch();
    }
    return rows_.take();
  }

 private:
  void add_group() {
    const TimeRange range = context_.range_in(group_);
    if (range.from > trace_.span(group_).to || range.to <= std::max(range.from, trace_.span(group_).from)) return;
    ExplainOptions options;
    options.range = range;
    options.most = 0;
    options.most_followed = kMostHitchRowsOfGroup;
    options.subjects = Subjects::frames_and_spans;
    options.group = group_;
    const Explanations all = explain(trace_, options).explanations;
    for (const Explanation& slow : all.examined) {
      const Occurrence& subject = *slow.subject;
      const TimelineLane* lane = slow.details->lane;
      const RowThread& thread = context_.of(subject.thread, lane != nullptr ? lane->name : "");
      rows_.next_row() = {{&thread, &context_.name(subject.name), subject.begin,
                           context_.wall_time(*subject.thread.recording, subject.begin)},
                          &slow,
                          summarise_root(trace_, slow)};
      rows_.add(slow.details->arguments.view());
    }
    rows_.flush();
    context_.forget_threads();
  }

  Trace& trace_;
  RowContext context_;
  RowWriter<HitchRow> rows_;
  std::size_t group_ = 0;
};

}  // namespace

std::unique_ptr<TableSource> hitches_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<HitchRows>(trace, request);
}

}  // namespace tacho
