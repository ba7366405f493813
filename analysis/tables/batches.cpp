#include "analysis/tables/batches.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

namespace tacho {
namespace {

// A small batch stays in the cache. One with dictionaries repeats those, and usually becomes a row group in Parquet.
constexpr std::size_t kBatchRows = 8 << 10;
constexpr std::size_t kBatchRowsWithDictionaries = 128 << 10;
constexpr std::size_t kBatchTextBytes = 64 << 20;
constexpr std::size_t kMostSpareBatches = 4;

}  // namespace

BatchQueue::BatchQueue(const std::vector<ColumnName>& all, const ColumnChoice& choice)
    : batch_rows_(choice.uses_dictionaries ? kBatchRowsWithDictionaries : kBatchRows) {
  std::vector<std::string> known;
  known.reserve(all.size());
  for (const ColumnName& column : all) known.emplace_back(column.name);
  for (const std::string& name : choice.names.value_or(known)) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end())
      throw std::invalid_argument(
          fmt::format("there is no column '{}'; the table has {}", name, fmt::join(known, ", ")));
    if (has_column(name)) throw std::invalid_argument(fmt::format("the column '{}' is asked for twice", name));
    ColumnName& column = columns_.emplace_back(all[chosen_.emplace_back(found - known.begin())]);
    if (column.type == ColumnType::dictionary && !choice.uses_dictionaries) column.type = ColumnType::text;
  }
  open_batch();
}

bool BatchQueue::has_column(std::string_view name) const {
  return std::ranges::find(columns_, name, &ColumnName::name) != columns_.end();
}

void BatchQueue::open_batch() {
  std::unique_ptr<Batch> batch = std::make_unique<Batch>();
  if (const std::lock_guard lock(spares_->mutex); !spares_->batches.empty()) {
    batch = std::move(spares_->batches.back());
    spares_->batches.pop_back();
  }
  batch->rows = 0;
  for (ColumnBuilder& column : batch->columns) column.clear();
  while (batch->columns.size() < columns_.size()) batch->columns.emplace_back(columns_[batch->columns.size()].type);
  open_.reset(batch.release(), [kept = std::weak_ptr(spares_)](Batch* done) {
    std::unique_ptr<Batch> owned(done);
    const std::shared_ptr<Spares> spares = kept.lock();
    if (!spares) return;
    const std::lock_guard lock(spares->mutex);
    if (spares->batches.size() < kMostSpareBatches) spares->batches.push_back(std::move(owned));
  });
}

void BatchQueue::count_rows(std::size_t rows) {
  open_->rows += rows;
  const auto is_large = [](const ColumnBuilder& column) { return column.text_bytes() >= kBatchTextBytes; };
  if (open_->rows >= batch_rows_ || std::ranges::any_of(open_->columns, is_large)) end_batch();
}

void BatchQueue::end_batch() {
  if (open_->rows == 0) return;
  finished_.push_back(std::move(open_));
  open_batch();
}

std::shared_ptr<const Batch> BatchQueue::take() {
  if (finished_.empty()) return nullptr;
  std::shared_ptr<const Batch> batch = std::move(finished_.front());
  finished_.pop_front();
  return batch;
}

}  // namespace tacho
