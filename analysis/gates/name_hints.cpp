#include "analysis/gates/name_hints.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

template <class Test>
std::string list_names(const Run& run, const Test& test) {
  constexpr std::size_t kMaxNames = 8;
  std::vector<SubjectId> found;
  for (SubjectId id = 0; id < run.names().size(); ++id) {
    if (run.find(id) != nullptr && test(run.names()[id].text)) found.push_back(id);
  }
  if (found.empty()) return "";
  std::ranges::sort(found, [&](SubjectId a, SubjectId b) { return run.names().is_before(a, b); });
  std::vector<std::string> names;
  for (const SubjectId id : std::span(found).first(std::min(found.size(), kMaxNames)))
    names.push_back(label(run.names().label(id)));
  const std::string more = found.size() > kMaxNames ? " and " + show_count(found.size() - kMaxNames) + " more" : "";
  return fmt::format("The trace has {}{}.", fmt::join(names, ", "), more);
}

}  // namespace

std::string hint_of_qualified_names(const Run& run, std::string_view typed) {
  if (typed.find('*') != std::string_view::npos) return "";
  const std::string name(typed);
  const std::string list = list_names(run, [&](std::string_view other) {
    if (other.find_first_of(":<") == std::string_view::npos && name != "operator()") return false;
    return other.ends_with("::" + name) || other.starts_with(name + "<") || matches("*::" + name + "<*>", other) ||
           (name == "operator()" && matches("*lambda*", other));
  });
  return list.empty() ? ""
                      : list + " TRACE_SCOPE() names a function with its class and template arguments; * is any text.";
}

std::string hint_for(const Run& run, std::string_view typed) {
  if (std::string hint = hint_of_qualified_names(run, typed); !hint.empty()) return hint;
  const std::string pattern = fmt::format("*{}*", typed);
  return list_names(run, [&](std::string_view name) { return matches(pattern, name); });
}

}  // namespace tacho
