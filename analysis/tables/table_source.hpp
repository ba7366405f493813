// A table that is made while it is being read. docs/tables.md has each one's columns.
#pragma once

#include <memory>

#include "analysis/tables/batches.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

struct TableRequest {
  ColumnChoice columns = {};
  TimeRange range = {};  // in which rows begin
  bool range_is_wall_time = false;
};

class TableSource {
 public:
  virtual ~TableSource() = default;

  [[nodiscard]] virtual const std::vector<ColumnName>& columns() const = 0;

  // Null after the last.
  virtual std::shared_ptr<const Batch> next_batch() = 0;
};

// The trace must outlive the table, and be used by nothing else meanwhile. Each throws std::invalid_argument for an
// unknown column.
std::unique_ptr<TableSource> scopes_table(Trace& trace, const TableRequest& request);
std::unique_ptr<TableSource> frames_table(Trace& trace, const TableRequest& request);
std::unique_ptr<TableSource> counters_table(Trace& trace, const TableRequest& request);
std::unique_ptr<TableSource> instants_table(Trace& trace, const TableRequest& request);
std::unique_ptr<TableSource> samples_table(Trace& trace, const TableRequest& request);
std::unique_ptr<TableSource> hitches_table(Trace& trace, const TableRequest& request);
std::unique_ptr<TableSource> recordings_table(Trace& trace, const TableRequest& request);

}  // namespace tacho
