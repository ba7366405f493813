// What diff and check share: their options, what they make of an incomplete trace, and how they show a result.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/gates/run.hpp"
#include "tools/command.hpp"
#include "tools/input.hpp"
#include "tools/output/json_writer.hpp"
#include "tools/output/table.hpp"
#include "tools/selection_options.hpp"
#include "tools/text/row_json.hpp"

namespace tacho {

// All text is plain, and is escaped for its format when it is written.
struct GateResult {
  bool passed = true;
  std::string summary;  // such as "2 of 14 are worse"
  std::string method;   // a sentence
  Table::Cells headings;
  std::size_t rows = 0;                                   // how many are shown
  std::function<Table::Cells(std::size_t row)> cells_of;  // printable
  std::function<void(JsonWriter&, std::size_t row)> write_row;
  std::function<void(JsonWriter&)> write_members;  // those that only this command has
  std::vector<std::string> notes;
};

// The members that name a subject.
void write_subject(JsonWriter& json, const SubjectNames& names, SubjectId id);

// Adds what the trace is known to lack to a run that was read from it.
void note_losses(const Input& input, Run& run);

class Gate {
 public:
  // Adds the shared options to a command's own.
  std::vector<Option> with_options(std::vector<Option> own);

  // Throws if the options are wrong. Call it before anything is read.
  RunOptions prepare();

  // How many of this many rows to show.
  [[nodiscard]] std::size_t shown_of(std::size_t rows) const;

  // Writes the result, with notes on what the runs lack, which may make it a failure. Returns the exit status.
  int conclude(std::string_view command, GateResult result, std::span<const Run> runs);

 private:
  static constexpr std::size_t kUnset = SIZE_MAX;

  std::vector<std::string> problems_of(std::span<const Run> runs, GateResult& result) const;

  std::string format_ = "text";
  bool json_ = false;
  bool markdown_ = false;
  bool allow_lost_ = false;
  std::string output_ = "-";
  std::string warmup_text_ = "0";
  Warmup warmup_;
  SelectionOptions selection_;
  std::size_t top_ = kUnset;
};

}  // namespace tacho
