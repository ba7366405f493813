// Columns for a terminal: a name at the left, then figures.
#pragma once

#include <string>
#include <vector>

#include "tools/output/output.hpp"

namespace tacho {

class Table {
 public:
  using Cells = std::vector<std::string>;  // printable already

  explicit Table(Cells headings) { rows_.push_back(std::move(headings)); }

  void add(Cells row) { rows_.push_back(std::move(row)); }

  // Prints a blank line first, and nothing if there is no row. A column of empty cells is left out.
  void print(Output& out) const;

 private:
  std::vector<Cells> rows_;
};

// The note under a table that is cut short.
std::string more_rows(std::size_t hidden);

}  // namespace tacho
