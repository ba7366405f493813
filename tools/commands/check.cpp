// tacho check: a gate against budgets.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "analysis/gates/checking.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/text/gate.hpp"

namespace tacho {
namespace {

// By Checked::Result.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kResults = {
    {{"ok", "ok"}, {"broken", "FAILED"}, {"missing", "MISSING"}, {"unmeasured", "UNMEASURED"}}};

Table::Cells cells_of(const Checked& row) {
  const Budget& budget = *row.budget;
  const bool plain = row.measure.empty() || (row.kind && row.measure == main_measure(*row.kind));
  const std::optional<Number> spare =
      row.value && row.limit ? std::optional(budget.is_ceiling() ? *row.limit - *row.value : *row.value - *row.limit)
                             : std::nullopt;
  return {label(row.label),
          std::string(row.kind ? name_of(*row.kind) : ""),
          (plain ? "" : label(row.measure) + " ") + budget.statistic.name(),
          show_count(row.count),
          show_in_unit(row.value, row.unit),
          fmt::format("{} {}", budget.sign(), row.limit ? show_in_unit(row.limit, row.unit) : label(budget.limit)),
          show_in_unit(spare, row.unit),
          std::string(kResults.at(static_cast<std::size_t>(row.result)).second)};
}

void write_row(JsonWriter& json, const Checked& row) {
  json.member("budget", row.budget->text);
  json.member("name", row.name);
  json.member("category", row.category);
  json.member("label", row.label);
  json.member("kind", row.kind ? std::optional(name_of(*row.kind)) : std::nullopt);
  json.member("measure", row.measure.empty() ? std::nullopt : std::optional(row.measure));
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

class Check : public Command {
 public:
  std::vector<Option> options() override {
    return gate_.with_options({trace_option(path_),
                               {"-b,--budget", &lists_, "Such as main:p99=16.6ms; repeat it, or give a list", "BUDGET"},
                               {"--budgets,--budget-file", &files_, "A file with a budget a line", "PATH"}});
  }

  int run() override {
    const Warmup warmup = gate_.prepare();
    std::vector<Budget> budgets;
    for (const std::string& file : files_) read_budgets(file, budgets);
    for (const std::string& list : lists_) parse_budgets(list, budgets);
    if (budgets.empty())
      throw std::runtime_error("there is no budget to check; give one such as --budget main:p99=16.6ms");

    const Run run = read_run(path_, options_for(budgets, warmup));
    std::vector<Checked> rows = check_budgets(run, budgets);
    const auto kept = static_cast<std::size_t>(
        rows.end() - std::stable_partition(rows.begin(), rows.end(), std::not_fn(&Checked::passed)));

    GateResult result;
    result.passed = kept == rows.size();
    result.summary = fmt::format("{} of {} kept", show_count(kept), show_count(rows.size(), "budget"));
    result.method = fmt::format("Budgets of {}.", path_);
    result.headings = {"Name", "Kind", "Statistic", "Count", "Value", "Budget", "To spare", "Result"};
    const std::span<const Checked> shown(rows.data(), gate_.shown_of(rows.size()));
    if (shown.size() < rows.size()) result.notes.push_back(more_rows(rows.size() - shown.size()));
    for (const Checked& row : shown) {
      result.rows.push_back(cells_of(row));
      for (const std::string& remark : row.remarks) {
        const std::string note = label(row.label) + ": " + remark;
        if (std::ranges::find(result.notes, note) == result.notes.end()) result.notes.push_back(note);
      }
    }
    result.write_members = [&](JsonWriter& json) {
      json.member("file", path_);
      json.array("results", [&] {
        for (const Checked& row : shown) json.object([&] { write_row(json, row); });
      });
    };
    return gate_.conclude("check", std::move(result), {&run, 1});
  }

 private:
  Gate gate_;
  std::string path_;
  std::vector<std::string> lists_;
  std::vector<std::string> files_;
};

}  // namespace

const CommandEntry kCheckCommand = {
    "check", "Fail if a frame, scope or counter is over its budget",
    "A budget is NAME:STATISTIC=LIMIT. The statistic is a percentile such as p99, or min, max, mean, total, count or\n"
    "last. Before it may stand `self.`, `running.`, `blocked.` or a counter of the scope. `=` means at most, and\n"
    "`>=` at least. `*` in a name is any text. It also fails if a budget names nothing, or the trace is incomplete.\n\n"
    "Examples:\n"
    "  tacho check game.tacho --budget main:p99=16.6ms --warmup 100frames\n"
    "  tacho check game.tacho --budget 'physics:page-faults.max=0,fps:min>=30' --markdown",
    make_command<Check>};

}  // namespace tacho
