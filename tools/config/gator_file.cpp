#include "tools/config/gator_file.hpp"

#include <algorithm>
#include <stdexcept>

#include "collectors/selection/selection.hpp"

namespace tacho {
namespace {

// Linux refuses a longer environment variable.
constexpr std::size_t kLargestSetting = 120 << 10;

}  // namespace

bool GatorFile::needs_stats() const {
  return std::any_of(counters.begin(), counters.end(), [](const GatorCounter& each) { return each.from_stats; });
}

std::string GatorFile::derived_setting() const {
  std::string setting;
  for (const GatorCounter& each : counters) {
    if (each.from_stats) continue;
    for (const std::string& part :
         {each.name, each.tracepoint, each.kind, each.unit, each.field, each.regex, each.reason}) {
      setting.append(part).append(kEndOfString);
    }
    setting += kEndOfCounter;
  }
  if (setting.size() > kLargestSetting)
    throw std::runtime_error("the counters pass the limit of 120 KiB of definitions");
  return setting;
}

}  // namespace tacho
