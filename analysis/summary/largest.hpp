// The rows of a table that are worth showing.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace tacho {

// The first rows of a map, by a measure of their values and then in the map's order.
template <class Map, class Measure>
std::vector<const typename Map::value_type*> largest(const Map& map, std::size_t most, Measure measure) {
  std::vector<const typename Map::value_type*> rows;
  rows.reserve(map.size());
  for (const auto& row : map) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(), [&](const auto* row) { return measure(row->second); });
  rows.resize(std::min(rows.size(), most));
  return rows;
}

}  // namespace tacho
