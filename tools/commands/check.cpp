// tacho check: a gate against budgets.
#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include "analysis/gates/checking.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"
#include "tools/system/small_file.hpp"
#include "tools/text/gate.hpp"

namespace tacho {
namespace {

// A pattern may match a million names, each with a remark, and the JSON has those in its rows anyway.
constexpr std::size_t kMaxNotes = 1000;

// Indexed by BudgetMatch::Result.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kResults = {
    {{"ok", "ok"}, {"broken", "FAILED"}, {"missing", "MISSING"}, {"unmeasured", "UNMEASURED"}}};

std::string label_of(const SubjectNames& names, const Checked& row) {
  return label(row.subject ? names.label(*row.subject) : row.reading->name);
}

Table::Cells cells_of(const SubjectNames& names, const Checked& row) {
  const Budget& budget = *row.budget;
  const bool plain = row.measure.empty() || (row.subject && row.measure == main_measure(names.kind(*row.subject)));
  const std::optional<Number> spare =
      row.value && row.limit ? std::optional(budget.is_ceiling() ? *row.limit - *row.value : *row.value - *row.limit)
                             : std::nullopt;
  return {label_of(names, row),
          std::string(row.subject ? name_of(names.kind(*row.subject)) : ""),
          (plain ? "" : label(shown_measure(row.measure)) + " ") + budget.statistic.name(),
          show_count(row.count),
          show_in_unit(row.value, row.unit),
          fmt::format("{} {}", budget.sign(), row.limit ? show_in_unit(row.limit, row.unit) : label(budget.limit)),
          show_in_unit(spare, row.unit),
          std::string(kResults.at(static_cast<std::size_t>(row.result)).second)};
}

void write_row(JsonWriter& json, const SubjectNames& names, const Checked& row) {
  json.member("budget", row.budget->text);
  if (row.subject) {
    write_subject(json, names, *row.subject);
  } else {
    for (const char* key : {"name", "label"}) json.member(key, row.reading->name);
    for (const char* key : {"category", "kind"}) json.member(key, nullptr);
  }
  json.member("measure", row.measure.empty() ? std::nullopt : std::optional(shown_measure(row.measure)));
  json.member("statistic", row.budget->statistic.name());
  json.member("unit", row.unit);
  write_in_unit(json, "value", row.value, row.unit);
  json.member("relation", row.budget->sign());
  write_in_unit(json, "limit", row.limit, row.unit);
  json.member("count", row.count);
  json.member("open", row.open);
  json.member("result", kResults.at(static_cast<std::size_t>(row.result)).first);
  json.member("passed", row.passed());
  json.values("remarks", row.remarks);
}

class CheckCommand : public Command {
 public:
  std::vector<Option> options() override {
    return gate_.with_options({traces_option(paths_),
                               {"-b,--budget", &lists_, "Such as main:p99=16.6ms; repeat it, or give a list", "BUDGET"},
                               {"--budgets,--budget-file", &files_, "A file with a budget a line", "PATH"}});
  }

  int run() override {
    const RunOptions options = gate_.prepare();
    std::vector<Budget> budgets;
    for (const std::string& file : files_) parse_budget_file(file, read_small_text(file), budgets);
    for (const std::string& list : lists_) parse_budgets(list, budgets);
    if (budgets.empty())
      throw std::runtime_error("there is no budget to check; give one such as --budget main:p99=16.6ms");

    Input input(paths_);
    BudgetCheck check(input.trace(), input.name(), budgets, options);
    note_losses(input, check.run());
    input.hide_progress();
    const SubjectNames& names = check.run().names();
    const std::vector<BudgetMatch>& matches = check.matches();
    const auto kept = static_cast<std::size_t>(std::ranges::count_if(matches, &BudgetMatch::passed));

    GateResult result;
    result.passed = kept == matches.size();
    result.summary = fmt::format("{} of {} kept", show_count(kept), show_count(matches.size(), "budget"));
    result.method = fmt::format("Budgets of {}.", input.name());
    result.headings = {"Name", "Kind", "Statistic", "Count", "Value", "Budget", "To spare", "Result"};
    result.rows = gate_.shown_of(matches.size());
    if (result.rows < matches.size()) result.notes.push_back(more_rows(matches.size() - result.rows));
    std::set<std::string> noted;
    for (std::size_t row = 0; row < result.rows && noted.size() < kMaxNotes; ++row) {
      const Checked checked = check.details_of(matches[row]);
      for (const std::string& remark : checked.remarks) {
        const std::string note = label_of(names, checked) + ": " + remark;
        if (noted.insert(note).second) result.notes.push_back(note);
      }
    }
    result.cells_of = [&](std::size_t row) { return cells_of(names, check.details_of(matches[row])); };
    result.write_row = [&](JsonWriter& json, std::size_t row) {
      write_row(json, names, check.details_of(matches[row]));
    };
    result.write_members = [&](JsonWriter& json) { json.member("file", input.name()); };
    return gate_.conclude("check", std::move(result), {&check.run(), 1});
  }

 private:
  Gate gate_;
  std::vector<std::string> paths_;
  std::vector<std::string> lists_;
  std::vector<std::string> files_;
};

}  // namespace

const CommandEntry kCheckCommand = {
    "check", "Fail if a frame, scope or counter is over its budget",
    "A budget is NAME:STATISTIC=LIMIT. The statistic is a percentile such as p99, or min, max, mean, total, count or\n"
    "last. Before it may stand `self.`, `busy.`, `running.`, a counter or an argument. `=` means at most, and\n"
    "`>=` at least. `*` in a name is any text. It also fails if a budget names nothing, or the trace is incomplete.\n\n"
    "Examples:\n"
    "  tacho check game.tacho --budget main:p99=16.6ms --warmup 100frames\n"
    "  tacho check game.tacho --budget 'physics:page-faults.max=0,fps:min>=30' --markdown",
    make_command<CheckCommand>};

}  // namespace tacho
