// The table `recordings`.
#include "analysis/model/recording_labels.hpp"
#include "analysis/tables/row_context.hpp"

namespace tacho {
namespace {

struct RecordingRow {
  const Recording* recording = nullptr;
  std::int64_t events = 0;
  std::int64_t bytes = 0;
  Nanos wall_time = kNull;
  std::vector<std::string_view> files;
  std::vector<std::string> damage;

  [[nodiscard]] std::optional<std::string_view> described(const std::string& text) const {
    return recording->described ? std::optional<std::string_view>(text) : std::nullopt;
  }
};

std::vector<ColumnOf<RecordingRow>> recording_columns() {
  using Row = RecordingRow;
  using Make = ColumnsOf<Row>;
  return {
      Make::text("recording", [](const Row& row) { return id_text(*row.recording); }),
      Make::text("host", [](const Row& row) { return row.described(row.recording->host); }),
      Make::small_integer("pid",
                          [](const Row& row) { return row.recording->described ? row.recording->os_pid : kNull; }),
      Make::text("program", [](const Row& row) { return row.described(row.recording->program); }),
      Make::integer("ts", [](const Row& row) { return kept_from(*row.recording); }),
      Make::time("wall_time", [](const Row& row) { return row.wall_time; }),
      Make::integer("duration_ns", [](const Row& row) { return end_of(*row.recording) - kept_from(*row.recording); }),
      Make::text("ending", [](const Row& row) { return name_of(row.recording->ending); }),
      Make::integer("events", [](const Row& row) { return row.events; }),
      Make::integer("lost",
                    [](const Row& row) {
                      return row.recording->knows_losses() ? static_cast<std::int64_t>(row.recording->lost) : kNull;
                    }),
      Make::integer("bytes", [](const Row& row) { return row.bytes; }),
      Make::arguments("metadata"),
      Make::list("files", [](const Row& row) { return std::span(row.files); }),
      Make::list("damage",
                 [](const Row& row) { return std::vector<std::string_view>(row.damage.begin(), row.damage.end()); })};
}

class RecordingRows final : public TableSource {
 public:
  RecordingRows(const Trace& trace, const TableRequest& request)
      : trace_(trace), context_(trace, request), rows_(recording_columns(), request.columns) {}

  [[nodiscard]] const std::vector<ColumnName>& columns() const override { return rows_.columns(); }

  std::shared_ptr<const Batch> next_batch() override {
    if (!std::exchange(is_made_, true)) add_all();
    return rows_.take();
  }

 private:
  void add_all() {
    std::vector<RecordingRow> rows(trace_.recordings().size());
    for (const ChunkPlace& place : trace_.chunks()) {
      rows[place.recording].events += place.header.events;
      rows[place.recording].bytes += place.header.payload_size;
    }
    for (const Recording& recording : trace_.recordings()) {
      const TimeRange range = context_.range_in(recording);
      if (end_of(recording) < range.from || kept_from(recording) >= range.to) continue;
      RecordingRow& row = rows_.next_row() = rows[recording.number];
      row.recording = &recording;
      if (rows_.has_column("wall_time")) row.wall_time = context_.wall_time(recording, kept_from(recording));
      std::vector<Argument> metadata;
      for (const auto& [key, value] : recording.metadata)
        metadata.push_back({.key = key, .type = FieldType::string, .bytes = value});
      for (const OpenedFile* file : recording.files) row.files.emplace_back(file->path);
      row.damage = damage_of(recording);
      rows_.add(metadata);
    }
    rows_.flush();
    rows_.end_batch();
  }

  const Trace& trace_;
  RowContext context_;
  RowWriter<RecordingRow> rows_;
  bool is_made_ = false;
};

}  // namespace

std::unique_ptr<TableSource> recordings_table(Trace& trace, const TableRequest& request) {
  return std::make_unique<RecordingRows>(trace, request);
}

}  // namespace tacho
