#include "analysis/gates/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "analysis/summary/measures.hpp"
#include "analysis/wording/text.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kLongestLine = 128 << 10;

using enum Budget::Relation;
constexpr std::array<std::pair<std::string_view, Budget::Relation>, 5> kSigns = {
    {{"<=", at_most}, {">=", at_least}, {"<", below}, {">", above}, {"=", at_most}}};

bool looks_like_limit(std::string_view text) {
  return text.find_first_not_of("-.") != kNone && text.find_first_of("0123456789") == text.find_first_not_of("-.") &&
         text.find_first_of(",;:") == kNone;
}

// Takes a statistic off the end, with the point or colon before it, which it returns.
char take_statistic(std::string_view& subject, Budget& budget) {
  for (std::size_t at = subject.size(); at > 0 && (at = subject.find_last_of(".:", at - 1)) != kNone;) {
    if (const std::optional<Statistic> statistic = Statistic::parse(subject.substr(at + 1))) {
      budget.statistic = *statistic;
      const char before = subject[at];
      subject = subject.substr(0, at);
      return before;
    }
    if (subject[at] == ':') break;
  }
  budget.statistic = Statistic(Statistic::Kind::total);
  budget.names_statistic = false;
  return '.';
}

void add_reading(Budget& budget, std::string_view name, std::string_view measure) {
  budget.readings.push_back({std::string(trim(name)), normalised_measure(measure)});
  // Quotes keep the spaces around a name. They may also be part of the name, so both readings are tried.
  name = trim(name);
  if (name.size() >= 2 && (name.front() == '"' || name.front() == '\'') && name.back() == name.front()) {
    budget.readings.insert(budget.readings.end() - 1,
                           {std::string(name.substr(1, name.size() - 2)), normalised_measure(measure)});
  }
}

std::optional<Budget> parse_budget(std::string_view text) {
  Budget budget;
  budget.text = text = trim(text);
  const std::size_t sign_end = text.find_last_of("<=>") + 1;
  budget.limit = trim(text.substr(sign_end));
  if (sign_end == 0 || !looks_like_limit(budget.limit)) return std::nullopt;
  std::string_view subject = text.substr(0, sign_end);
  const auto sign = std::ranges::find_if(kSigns, [&](const auto& each) { return subject.ends_with(each.first); });
  budget.relation = sign->second;
  subject.remove_suffix(sign->first.size());

  const bool is_of_name = take_statistic(subject, budget) == ':';
  // "Heap::max<3" is the start of a name such as Heap::max<3, 4>.
  if (is_of_name && subject.ends_with(':') && budget.relation == below) return std::nullopt;
  if (is_of_name) add_reading(budget, subject, "");
  for (std::size_t at = subject.size(); at > 0 && (at = subject.rfind(':', at - 1)) != kNone;) {
    const bool in_cpp_name = subject.substr(at).starts_with("::") || (at > 0 && subject[at - 1] == ':');
    if (!in_cpp_name && !trim(subject.substr(at + 1)).empty())
      add_reading(budget, subject.substr(0, at), subject.substr(at + 1));
  }
  // A measure such as p999 is a mistyped percentile, and not a counter.
  std::erase_if(budget.readings, [](const Budget::Reading& reading) {
    return reading.measure.starts_with('p') && reading.measure.find_first_of("0123456789") == 1;
  });
  return budget.readings.empty() ? std::nullopt : std::optional(budget);
}

// A budget that takes its name from the one before: "p99=20ms" or "self.p99=2ms" after "main:p50=10ms". Without a
// measure, it takes that too.
std::optional<Budget> parse_continuation(std::string_view text, const Budget& earlier) {
  const std::size_t sign = text.find_first_of("<=>");
  const std::string_view subject = trim(text.substr(0, sign));
  const bool keeps_measure = Statistic::parse(subject).has_value();
  std::optional<Budget> budget = parse_budget(fmt::format("name:{}", trim(text)));
  if (!budget) return std::nullopt;
  const std::string measure = budget->readings.front().measure;

  // The start of a name with a comma, such as "Array<3" or "f(x=1", is not a budget.
  const bool is_word = std::ranges::all_of(subject, [](char letter) {
    return (lower(letter) >= 'a' && lower(letter) <= 'z') || std::string_view("0123456789-_./").find(letter) != kNone;
  });
  if (!keeps_measure && (!is_word || (!budget->names_statistic && text.find('=') == kNone))) return std::nullopt;

  budget->readings = earlier.readings;
  if (!keeps_measure) {
    for (Budget::Reading& reading : budget->readings) reading.measure = measure;
  }
  const Budget::Reading& first = budget->readings.front();
  const bool repeats_measure = keeps_measure && !first.measure.empty();
  budget->text = fmt::format("{}:{}{}", first.name, repeats_measure ? first.measure + "." : "", trim(text));
  return budget;
}

}  // namespace

bool Budget::holds(Number value, Number bound) const {
  if (value == bound) return relation == at_most || relation == at_least;
  return is_ceiling() ? value < bound : value > bound;
}

std::string_view Budget::sign() const {
  return std::ranges::find(kSigns, relation, &std::pair<std::string_view, Relation>::second)->first;
}

// A name may hold separators, so a separator ends a budget only if the text before it is a complete budget.
void parse_budgets(std::string_view list, std::vector<Budget>& budgets) {
  const std::size_t earlier = budgets.size();
  for (std::size_t searched = 0; !trim(list).empty();) {
    std::size_t end = std::min(list.find_first_of(",;\n#", searched), list.size());
    searched = end + 1;
    const std::string_view text = list.substr(0, end);
    std::optional<Budget> budget = parse_budget(text);
    if (!budget && budgets.size() > earlier) budget = parse_continuation(text, budgets.back());
    if (!budget && end == list.size()) {
      throw std::runtime_error(fmt::format("'{}' is not a budget such as main:p99=16.6ms", label(trim(text))));
    }
    if (!budget) continue;
    budgets.push_back(std::move(*budget));
    if (list.substr(end).starts_with('#')) end = list.find('\n', end);
    list.remove_prefix(end < list.size() ? end + 1 : list.size());
    searched = 0;
  }
}

void parse_budget_file(const std::string& path, std::string_view text, std::vector<Budget>& budgets) {
  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : rest.empty() ? 0 : 1);
    try {
      if (line.size() > kLongestLine || line.find('\0') != kNone)
        throw std::runtime_error("this is not a line of text");
      if (!trim(line).starts_with('#')) parse_budgets(line, budgets);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
}

}  // namespace tacho
