// Chooses values that the reader withholds, so that nothing which is made from its events can contain them. A withheld
// value reads as a null string, whatever its type was.
#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include "formats/read/event.hpp"

namespace tacho {

class Redaction {
 public:
  // Letter case does not matter in a key, and `*` stands for every string.
  void add(std::string_view key) { keys_.emplace_back().text = key; }

  // For the value at this position among those of an event. Times, ids and the like are never withheld.
  [[nodiscard]] bool hides(const Site& site, std::size_t position, std::string_view key, FieldType type) const;
  [[nodiscard]] bool hides_metadata(std::string_view key) const { return matches(key, true); }

  // The keys that nothing has had so far.
  [[nodiscard]] std::vector<std::string> unused_keys() const;

 private:
  struct Key {
    std::string text;
    mutable std::atomic<bool> is_used = false;
  };

  [[nodiscard]] bool matches(std::string_view key, bool is_text) const;

  std::deque<Key> keys_;
};

}  // namespace tacho
