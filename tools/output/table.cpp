#include "tools/output/table.hpp"

#include <algorithm>
#include <utility>

#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

// A longer name gets a line of its own.
constexpr std::size_t kWidestName = 44;

// fmt knows which characters take two columns, and shows it in how much it pads.
std::size_t columns_of(const std::string& text) {
  const std::size_t field = 2 * text.size();
  return field - (fmt::format("{:<{}}", text, field).size() - text.size());
}

}  // namespace

void Table::print(Output& out) const {
  if (rows_.size() == 1) return;
  std::vector<std::size_t> widths(rows_.front().size());
  for (auto row = rows_.begin() + 1; row != rows_.end(); ++row) {
    for (std::size_t column = 0; column < row->size(); ++column) {
      const std::size_t width = columns_of((*row)[column]);
      if (column > 0 && width == 0) continue;
      const std::size_t wanted = column == 0 && width > kWidestName ? 0 : width;
      widths[column] = std::max({widths[column], wanted, columns_of(rows_.front()[column])});
    }
  }
  out.write('\n');
  for (const Cells& row : rows_) {
    std::string line = row.front();
    if (columns_of(line) > widths.front()) out.print("{}\n", std::exchange(line, ""));
    line = fmt::format("{:<{}}", line, widths.front());
    for (std::size_t column = 1; column < row.size(); ++column) {
      if (widths[column] > 0) line += fmt::format("  {:>{}}", row[column], widths[column]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) out.print("{}\n", line);
    out.drain();
  }
}

std::string more_rows(std::size_t hidden) { return fmt::format("and {} more (--top 0 shows all)", show_count(hidden)); }

}  // namespace tacho
