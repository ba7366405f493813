#include "adapters/preload/settings.hpp"

#include <unistd.h>

#include <array>
#include <cstring>
#include <string_view>

namespace tacho::preload {
namespace {

constexpr std::string_view kCollect = "TACHO_COLLECT=";
// Samples at the usual 1 ms would cost a busy program up to 4% of its CPU time. Watching for stalls can be coarser than
// usual too, since the wrappers time most calls.
constexpr std::string_view kDefaultSources = "PROFILE@4ms+STALLS@40ms";

// Entries of the form NAME=VALUE, each ending in a 0. An empty one ends the list.
constinit std::array<char, 64 << 10> saved{};
constinit std::size_t saved_size = 0;

void save(std::initializer_list<std::string_view> parts) {
  std::size_t size = 1;
  for (const std::string_view part : parts) size += part.size();
  if (saved_size + size >= saved.size()) return;
  for (const std::string_view part : parts) saved_size += part.copy(&saved[saved_size], part.size());
  ++saved_size;
}

const char* value_in(const char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=' ? entry + name.size() + 1
                                                                                         : nullptr;
}

}  // namespace

void save_settings() {
  std::string_view collect;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(kCollect)) {
      collect = *entry + kCollect.size();
    } else if (text.starts_with("TACHO_") || text.starts_with("PATH=")) {
      save({text});
    }
  }
  save({kCollect, kDefaultSources, collect.empty() ? "" : "+", collect});
}

const char* saved_setting(const char* name) {
  for (const char* entry = saved.data(); *entry != '\0'; entry += std::strlen(entry) + 1) {
    if (const char* value = value_in(entry, name)) return value;
  }
  return nullptr;
}

}  // namespace tacho::preload
