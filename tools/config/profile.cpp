#include "tools/config/profile.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tacho {
namespace {

std::string size_setting(std::uint64_t bytes) {
  return bytes % (1 << 20) == 0 ? fmt::format("{}M", bytes >> 20) : fmt::format("{}K", bytes >> 10);
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Profile::settings() const {
  std::vector<std::pair<std::string, std::string>> settings = {{"TACHO_MODE", ring ? "ring" : "stream"}};
  if (buffer_bytes) settings.emplace_back("TACHO_BUFFER", size_setting(*buffer_bytes));
  if (max_bytes) settings.emplace_back("TACHO_MAX_SIZE", size_setting(*max_bytes));
  settings.emplace_back("TACHO_COLLECT", fmt::format("{}", fmt::join(items, ",")));
  return settings;
}

}  // namespace tacho
