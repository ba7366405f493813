// A value for each site, such as the text that an export writes for every event of that site.
#pragma once

#include <optional>
#include <vector>

#include "formats/read/event.hpp"

namespace tacho {

template <class Value>
class BySite {
 public:
  // Calls `make` the first time that it is asked for a site. The result is valid until the next call.
  template <class Make>
  Value& get(const Site& site, Make make) {
    if (site.number >= values_.size()) values_.resize(site.number + std::size_t{1});
    std::optional<Value>& value = values_[site.number];
    if (!value) [[unlikely]] {
      value = make();
    }
    return *value;
  }

  void clear() { values_.clear(); }

 private:
  std::vector<std::optional<Value>> values_;
};

}  // namespace tacho
