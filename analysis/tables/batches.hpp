// Turns a table's rows into batches of the columns that were asked for.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "analysis/tables/column_builder.hpp"

namespace tacho {

struct ColumnName {
  std::string_view name;  // a literal, and so followed by a zero
  ColumnType type;
};

struct Batch {
  std::vector<ColumnBuilder> columns;
  std::size_t rows = 0;
};

struct ColumnChoice {
  std::optional<std::vector<std::string>> names = {};  // absent for all
  bool uses_dictionaries = false;
};

class BatchQueue {
 public:
  // Throws std::invalid_argument if a chosen column is not one of `all`.
  BatchQueue(const std::vector<ColumnName>& all, const ColumnChoice& choice);

  [[nodiscard]] const std::vector<ColumnName>& columns() const { return columns_; }
  [[nodiscard]] bool has_column(std::string_view name) const;

  [[nodiscard]] bool has_batch() const { return !finished_.empty(); }

  // Null if there is none. Any thread may be the last to hold it.
  std::shared_ptr<const Batch> take();

  // Ends the open batch, unless it is empty.
  void end_batch();

 protected:
  // The open batch's columns have all been given this many more values.
  void count_rows(std::size_t rows);

  std::vector<std::size_t> chosen_;  // the position in `all` of each of columns()
  std::shared_ptr<Batch> open_;

 private:
  // Batches are used again, because fresh memory would cost more in page faults than filling it does.
  struct Spares {
    std::mutex mutex;
    std::vector<std::unique_ptr<Batch>> batches;
  };

  void open_batch();

  std::size_t batch_rows_;
  std::vector<ColumnName> columns_;
  std::deque<std::shared_ptr<const Batch>> finished_;
  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

template <class Row>
struct ColumnOf : ColumnName {
  void (*fill)(ColumnBuilder&, std::span<const Row>);
  bool is_fleeting = false;  // its value refers to memory that is gone after RowWriter::add()
};

// Declares the columns of a table. Each function takes a name, and a lambda without captures that gives a row's value.
template <class Row>
struct ColumnsOf {
  using Rows = std::span<const Row>;

  template <ColumnType kType = ColumnType::int64, class Get>
  static ColumnOf<Row> integer(std::string_view name, Get /*get*/) {
    using Stored = std::conditional_t<kType == ColumnType::int32, std::int32_t, std::int64_t>;
    return {{name, kType}, [](ColumnBuilder& column, Rows rows) { column.add_integers<Stored>(rows, Get()); }};
  }
  template <class Get>
  static ColumnOf<Row> small_integer(std::string_view name, Get get) {
    return integer<ColumnType::int32>(name, get);
  }
  // The lambda gives nanoseconds.
  template <class Get>
  static ColumnOf<Row> time(std::string_view name, Get /*get*/) {
    return integer<ColumnType::time>(name,
                                     [](const Row& row) { return Get()(row) == kNull ? kNull : Get()(row) / 1000; });
  }
  template <class Get>
  static ColumnOf<Row> boolean(std::string_view name, Get /*get*/) {
    return {{name, ColumnType::boolean}, [](ColumnBuilder& column, Rows rows) { column.add_booleans(rows, Get()); }};
  }
  template <class Get>
  static ColumnOf<Row> shared_text(std::string_view name, Get /*get*/) {
    return {{name, ColumnType::dictionary},
            [](ColumnBuilder& column, Rows rows) { column.add_shared_texts(rows, Get()); }};
  }
  template <class Get>
  static ColumnOf<Row> real(std::string_view name, Get get) {
    return one_by_one<std::optional<double>>({name, ColumnType::real}, get);
  }
  template <class Get>
  static ColumnOf<Row> text(std::string_view name, Get get) {
    return one_by_one<std::optional<std::string_view>>({name, ColumnType::text}, get);
  }
  template <class Get>
  static ColumnOf<Row> list(std::string_view name, Get get) {
    return one_by_one<std::span<const std::string_view>>({name, ColumnType::list}, get);
  }
  // Holds what is given to RowWriter::add().
  static ColumnOf<Row> arguments(std::string_view name = "args") { return {{name, ColumnType::map}, nullptr}; }

 private:
  template <class Value, class Get>
  static ColumnOf<Row> one_by_one(ColumnName name, Get /*get*/) {
    const auto fill = [](ColumnBuilder& column, Rows rows) {
      for (const Row& row : rows) column.add(Value(Get()(row)));
    };
    return {name, fill, true};
  }
};

// Rows wait until there are enough to fill each column in a tight loop, and few enough to stay in the cache.
template <class Row>
class RowWriter : public BatchQueue {
 public:
  RowWriter(std::vector<ColumnOf<Row>> all, const ColumnChoice& choice)
      : BatchQueue({all.begin(), all.end()}, choice), all_(std::move(all)) {
    for (std::size_t at = 0; at < chosen_.size(); ++at) {
      const ColumnOf<Row>& column = all_[chosen_[at]];
      (column.fill == nullptr ? arguments_ : column.is_fleeting ? fleeting_ : lasting_).push_back(at);
    }
  }

  // Set all of it, and then call add().
  Row& next_row() { return waiting_[count_]; }
  TACHO_ALWAYS_INLINE void add(std::span<const Argument> arguments) {
    for (const std::size_t at : fleeting_) all_[chosen_[at]].fill(open_->columns[at], {&waiting_[count_], 1});
    if (!arguments.empty() && !arguments_.empty()) {
      ColumnBuilder& column = open_->columns[arguments_.front()];
      column.pad_to(open_->rows + count_);
      column.add(arguments);
    }
    if (++count_ == kMostWaiting) flush();
  }

  void flush() {
    for (const std::size_t at : lasting_) all_[chosen_[at]].fill(open_->columns[at], {waiting_.data(), count_});
    for (const std::size_t at : arguments_) open_->columns[at].pad_to(open_->rows + count_);
    count_rows(std::exchange(count_, 0));
  }

 private:
  static constexpr std::size_t kMostWaiting = 128;

  std::vector<ColumnOf<Row>> all_;
  std::vector<std::size_t> arguments_;  // the columns of each sort; there is at most one of this
  std::vector<std::size_t> fleeting_;
  std::vector<std::size_t> lasting_;
  std::vector<Row> waiting_ = std::vector<Row>(kMostWaiting);
  std::size_t count_ = 0;
};

}  // namespace tacho
