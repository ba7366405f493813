#include "tools/config/wpr_schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collectors/selection/selection.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::string_view kAmounts = "BufferSize Buffers MaximumFileSize";
constexpr std::string_view kHousekeeping = "ProblemCategories TraceMergeProperties StackCaching FileMax FlushThreshold";

struct Required {
  std::string_view elements;
  std::string_view attribute;
};

constexpr Required kRequired[] = {
    {"Keyword CustomKeyword Stack Counter SampledCounter Event", "Value"},
    {kAmounts, "Value"},
    {"ProfileSource", "Name"},
    {"ProfileSource", "Event"},
};

struct Rule {
  std::string_view elements;  // empty for all
  std::string_view attributes;
  std::string_view words;  // empty for a number
  std::uint64_t least = 0;
  std::uint64_t most = 0xffffffff;
};

constexpr Rule kRules[] = {
    {"", "Operation", "Set Add Remove"},
    {"", "Strict Default Stack CaptureStateOnly PercentageOfTotalMemory", "true false 1 0"},
    {"Profile", "LoggingMode", "File Memory"},
    {"Profile", "DetailLevel", "Verbose Light"},
    {"EventProvider", "Level", "", 0, 255},
    {kAmounts, "Value MaximumBufferSpace", ""},
    {"CustomKeyword", "Value", ""},
    {"SampledCounter ProfileSource", "Interval", "", 1},
    {"ProfileSource", "Event Unit", "", 0, 0xffff},
    {"ProfileSources", "Family Model", ""},
};

void check_attribute(const std::string& path, const XmlElement& element, std::string_view key, std::string_view value) {
  for (const Rule& rule : kRules) {
    if (!any_matches(rule.attributes, key) || !(rule.elements.empty() || any_matches(rule.elements, element.name)))
      continue;
    const std::optional<std::uint64_t> number = wpr_number(value);
    if (rule.words.empty() ? number && *number >= rule.least && *number <= rule.most : any_matches(rule.words, value))
      continue;
    const std::string wanted = rule.words.empty() ? fmt::format("a number from {} to {}", rule.least, rule.most)
                                                  : fmt::format("one of: {}", rule.words);
    refuse_line(path, element.line,
                fmt::format("{} of <{}> is '{}', and must be {}", key, element.name, value, wanted));
  }
}

}  // namespace

std::optional<std::uint64_t> wpr_number(std::string_view text) {
  const bool in_hex = matches("0x*", text);
  std::uint64_t number = 0;
  return parse_number(text.substr(in_hex ? 2 : 0), number, in_hex ? 16 : 10) ? std::optional(number) : std::nullopt;
}

bool wpr_true(std::string_view text) { return any_matches("true 1", text); }

bool is_wpr_list(std::string_view name) {
  return any_matches("Collectors EventProviders HeapEventProviders Keywords Stacks Counters SampledCounters Events",
                     name);
}

bool is_wpr_definition(std::string_view name) {
  return name == "Profile" || name.ends_with("Collector") || name.ends_with("Provider") || name == "HardwareCounter" ||
         name == "MicroArchitecturalConfig";
}

bool is_wpr_amount(std::string_view name) { return any_matches(kAmounts, name); }

void check_wpr(const std::string& path, XmlElement& element) {
  for (auto& [key, value] : element.attributes) {
    value = std::string(trim(value));
    check_attribute(path, element, key, value);
  }
  const auto require = [&](std::string_view key) {
    if (element.attribute(key).empty())
      refuse_line(path, element.line, fmt::format("<{}> has no {}", element.name, key));
  };
  const std::string_view name = element.name;
  if (is_wpr_definition(name)) require("Id");
  if (name.ends_with("Id") && is_wpr_definition(name.substr(0, name.size() - 2))) require("Value");
  if (name == "EventProvider" && element.attribute("Base").empty()) require("Name");
  for (const Required& required : kRequired) {
    if (any_matches(required.elements, name)) require(required.attribute);
  }
  std::erase_if(element.children, [](const XmlElement& child) { return any_matches(kHousekeeping, child.name); });
  for (XmlElement& child : element.children) check_wpr(path, child);
}

}  // namespace tacho
