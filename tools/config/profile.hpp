// A WPR profile as Tacho's settings, with a list of what it asks for and cannot have.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tacho {

struct Profile {
  struct Provider {
    std::string name;
    std::optional<std::uint64_t> level;
    std::optional<std::uint64_t> keywords;
    bool stacks = false;

    bool operator==(const Provider&) const = default;
  };

  struct Counter {
    std::string name;                       // as written in the file
    std::optional<std::uint64_t> interval;  // as written in the file
    std::string item;                       // its item in TACHO_COLLECT, if it has one
  };

  // Something that the profile asks for and will not get.
  struct UnmetRequest {
    std::string kind;
    std::string name;
    std::string reason;
    std::size_t line = 0;
    bool strict = false;
    bool has_item = false;  // it stays in TACHO_COLLECT, so the trace will list it as unavailable
  };

  std::string id;
  std::string name;
  std::string description;
  bool light = false;
  bool ring = false;
  std::optional<std::uint64_t> buffer_bytes;
  std::optional<std::uint64_t> max_bytes;
  std::vector<std::string> flags;
  std::vector<std::string> stacks;
  std::vector<Provider> providers;
  std::vector<Counter> counted;
  std::vector<Counter> sampled;
  std::vector<std::string> items;
  std::vector<UnmetRequest> unmet;

  // TACHO_ variables and their values.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> settings() const;
};

}  // namespace tacho
