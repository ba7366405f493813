// tacho diff: a gate against other runs.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <stdexcept>

#include "analysis/gates/comparison.hpp"
#include "analysis/gates/name_hints.hpp"
#include "analysis/gates/numbers.hpp"
#include "formats/write/trace_file.hpp"
#include "platform/quantity.hpp"
#include "tools/text/comparison_output.hpp"

namespace tacho {
namespace {

// A folder stands for the .tacho files directly in it. Unlike find_traces(), this leaves out subfolders, where older
// baselines are often kept.
void add_traces(const std::string& path, std::vector<std::string>& traces) {
  if (std::error_code absent; !std::filesystem::is_directory(path, absent)) return traces.push_back(path);
  std::vector<std::string> found;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(path)) {
    if (entry.path().extension() == kTraceExtension) found.push_back(entry.path().string());
  }
  if (found.empty()) throw std::runtime_error(path + " is a folder with no .tacho file");
  std::ranges::sort(found);
  traces.insert(traces.end(), found.begin(), found.end());
}

// "10%" or "physics=5%".
ComparisonOptions::Threshold parse_threshold(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  std::string_view amount = trim(std::string_view(text).substr(sign + 1));
  const bool marked = amount.ends_with('%');
  const std::optional<double> percent = parse_real(amount.substr(0, amount.size() - (marked ? 1 : 0)));
  // A bare 0.1 may be meant as a tenth, or as a tenth of a percent.
  if (!percent || *percent < 0 || (!marked && *percent != std::round(*percent))) {
    throw std::runtime_error("--threshold: '" + text + "' is not a percentage such as 10% or physics=5%");
  }
  return {sign == std::string::npos ? "*" : std::string(trim(std::string_view(text).substr(0, sign))), *percent / 100};
}

class Diff : public Command {
 public:
  std::vector<Option> options() override {
    return gate_.with_options({
        {"FILE", &paths_, "The old traces and then the new one; a folder stands for the traces in it", "", true},
        {"--new", &new_paths_, "A new trace; repeat it for several. Every FILE is then an old one", "FILE"},
        {"--threshold", &thresholds_, "The growth that fails (default 10%); NAME=5% is for one name", "PERCENT"},
        {"--stat,--statistic", &statistic_, "p50 (the default), another percentile, min, max, mean, total or count",
         "STATISTIC"},
        {"--measure", &options_.measures,
         "Only this: time, self, busy, running, blocked, value, a counter or an argument", "MEASURE"},
        {"--sort", &options_.sort, "Put first the scopes that gained most of this, such as time or page-faults",
         "MEASURE"},
        {"--only", &options_.only, "Only these names; * is any text", "NAME"},
        {"--ignore", &options_.ignored, "Not these names", "NAME"},
        {"--higher-is-better", &options_.higher_is_better, "A counter that fails by falling, such as fps", "NAME"},
        {"--min-change", &least_change_,
         "Times that differ by no more never fail (default 30ns; 100ns with the OS's clock)", "TIME"},
        {"--allow-missing", &strictness_.allows_missing, "Pass although a name or a counter has vanished"},
        {"--strict", &strictness_.fails_unsure, "Also fail on a growth that is too close to call"},
    });
  }

  int run() override {
    RunOptions wanted = gate_.prepare();
    options_.has_warmup = wanted.warmup.any();
    parse_options();
    std::vector<std::string> paths;
    if (new_paths_.empty() && paths_.size() < 2) throw std::runtime_error("diff needs an old trace and a new one");
    if (new_paths_.empty()) {
      new_paths_.push_back(paths_.back());
      paths_.pop_back();
    }
    for (const std::string& path : paths_) add_traces(path, paths);
    const std::size_t old_runs = paths.size();
    for (const std::string& path : new_paths_) add_traces(path, paths);

    wanted.measures = options_.measures_to_gather();
    wanted.wants = [this](const Name& name) { return options_.wants(name); };
    SubjectNames names;
    std::vector<Run> runs;
    runs.reserve(paths.size());
    for (const std::string& path : paths) {
      Input input(path);
      note_losses(input, runs.emplace_back(input.trace(), path, wanted, names));
    }

    const std::span all(runs);
    const RunComparison comparison(all.first(old_runs), all.subspan(old_runs), options_);
    require_named(comparison);
    return gate_.conclude("diff", show_comparison(comparison, gate_.shown_of(comparison.rows().size()), strictness_),
                          runs);
  }

 private:
  void parse_options() {
    for (const std::string& text : thresholds_) {
      const ComparisonOptions::Threshold threshold = parse_threshold(text);
      (threshold.name == "*" ? options_.thresholds.front() : options_.thresholds.emplace_back()) = threshold;
    }
    if (statistic_ && !(options_.statistic = Statistic::parse(*statistic_))) {
      throw std::runtime_error(fmt::format("--stat: '{}' is not {}", *statistic_, Statistic::kChoices));
    }
    if (least_change_ && !(options_.least_change = parse_duration(*least_change_))) {
      throw std::runtime_error("--min-change: '" + *least_change_ + "' is not a time such as 500ns");
    }
  }

  // A gate must not pass merely because what it was told to watch is absent.
  void require_named(const RunComparison& comparison) const {
    const std::vector<ComparisonRow>& rows = comparison.rows();
    const auto require_measure = [&](std::string_view option, const std::string& typed) {
      for (std::uint32_t measure = 0; measure < comparison.measures().size(); ++measure) {
        if (names_measure(typed, comparison.measures()[measure]) &&
            std::ranges::find(rows, measure, &ComparisonRow::measure) != rows.end())
          return;
      }
      throw std::runtime_error(fmt::format("{}: nothing that is compared has a measure '{}'", option, typed));
    };
    const auto require_name = [&](std::string_view option, const std::string& name) {
      const auto fits = [&](const ComparisonRow& row) { return comparison.names().fits(name, row.subject); };
      if (name == "*" || std::ranges::any_of(rows, fits)) return;
      throw std::runtime_error(fmt::format("{}: nothing that is compared is named '{}'. {}", option, name,
                                           hint_for(comparison.after().back(), name)));
    };
    for (const std::string& measure : options_.measures) require_measure("--measure", measure);
    if (options_.sort) require_measure("--sort", *options_.sort);
    for (const std::string& name : options_.only) require_name("--only", name);
    for (const std::string& name : options_.higher_is_better) require_name("--higher-is-better", name);
    for (const ComparisonOptions::Threshold& threshold : options_.thresholds)
      require_name("--threshold", threshold.name);
  }

  Gate gate_;
  std::vector<std::string> paths_;
  std::vector<std::string> new_paths_;
  std::vector<std::string> thresholds_;
  std::optional<std::string> statistic_;
  std::optional<std::string> least_change_;
  ComparisonOptions options_;
  Strictness strictness_;
};

}  // namespace

const CommandEntry kDiffCommand = {"diff", "Fail if a frame, scope or counter is worse than in other runs",
                                   "It compares medians. A growth fails if it is past the threshold, and its 99% "
                                   "confidence interval does not include\n"
                                   "zero. It also fails if a name has vanished, or a trace is incomplete.\n\n"
                                   "Examples:\n"
                                   "  tacho diff main.tacho branch.tacho --threshold 5% --warmup 2s\n"
                                   "  tacho diff baselines/ branch.tacho --sort cache-misses --markdown",
                                   make_command<Diff>};

}  // namespace tacho
