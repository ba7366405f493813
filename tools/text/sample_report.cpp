#include "tools/text/sample_report.hpp"

#include <algorithm>

#include "analysis/summary/largest.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/file.hpp"
#include "tools/output/table.hpp"

namespace tacho {
namespace {

constexpr std::size_t kSamplesInJson = 50;
constexpr std::size_t kLinesPerScope = 3;

auto hottest(const KernelFigures& figures, std::string_view counter, std::size_t most) {
  static const std::map<SourceLine, std::uint64_t> kNone;
  const auto found = figures.lines.find(counter);
  return largest(found == figures.lines.end() ? kNone : found->second, most, std::identity());
}

std::string show_line(const SourceLine& line) {
  if (line.file.empty()) return label(line.function);
  return fmt::format("{}:{} {}", label(name_in_path(line.file)), line.line, label(line.function));
}

void print_counter(Output& out, const KernelStats& stats, const std::string& name,
                   const std::vector<OrderedRow>& scopes, std::size_t most_rows) {
  const SampledCounter& counter = stats.sampled.at(name);
  const std::uint64_t all = stats.whole.samples_of(name);
  const std::uint64_t period = counter.period.value_or(0);
  Table table({fmt::format("{}, sampled every {}", label(name),
                           counter.is_time ? show_duration(static_cast<Nanos>(period)) : show_count(period)),
               "Samples", "Share"});
  const auto add = [&](std::string text, std::uint64_t samples) {
    table.add({std::move(text), show_count(samples),
               fmt::format("{:.1f}%", 100.0 * static_cast<double>(samples) / static_cast<double>(all))});
  };

  std::vector<std::pair<std::string, const KernelFigures*>> rows = {{"(whole trace)", &stats.whole}};
  for (const OrderedRow& scope : scopes) rows.emplace_back(scope.label(), &stats.of_scope(scope.name));
  std::erase_if(rows, [&](const auto& row) { return !row.second->lines.contains(name); });
  std::stable_sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    return a.second->samples_of(name) > b.second->samples_of(name);
  });
  rows.resize(std::min(rows.size(), most_rows / kLinesPerScope + 2));
  for (const auto& [scope, figures] : rows) {
    add(label(scope), figures->samples_of(name));
    for (const auto* hot : hottest(*figures, name, most_rows == SIZE_MAX ? SIZE_MAX : kLinesPerScope)) {
      add("  " + show_line(hot->first), hot->second);
    }
  }
  table.print(out);
  if (counter.recorded && all == 0) out.print("\n{} was sampled, and has no samples.\n", label(name));
  if (counter.throttled > 0) out.print("{} was throttled {}.\n", label(name), show_count(counter.throttled, "time"));
}

}  // namespace

void write_samples(JsonWriter& json, const KernelStats& stats, const KernelFigures& figures) {
  json.object("samples", [&] {
    for (const auto& [name, counter] : stats.sampled) {
      json.key(name).value(counter.recorded ? std::optional(figures.samples_of(name)) : std::nullopt);
    }
    for (const auto& [name, count] : stats.whole.samples) {
      if (!stats.sampled.contains(name)) json.key(name).value(figures.samples_of(name));
    }
  });
  if (stats.sampled.empty()) return;
  json.array("hot_lines", [&] {
    for (const auto& counter : stats.sampled) {
      for (const auto* hot : hottest(figures, counter.first, kSamplesInJson)) {
        json.object([&] {
          const SourceLine& line = hot->first;
          json.member("counter", counter.first);
          json.member("function", line.function);
          json.member("file", line.file.empty() ? std::nullopt : std::optional(line.file));
          json.member("line", line.file.empty() ? std::nullopt : std::optional(line.line));
          json.member("samples", hot->second);
        });
      }
    }
  });
}

void write_sampled_counters(JsonWriter& json, const KernelStats& stats) {
  json.array("sampled", [&] {
    for (const auto& entry : stats.sampled) {
      json.object([&] {
        const SampledCounter& counter = entry.second;
        json.member("name", entry.first);
        json.member("available", counter.recorded);
        if (!counter.recorded) return json.member("reason", counter.refusal);
        json.member("period", counter.period);
        json.member("samples", stats.whole.samples_of(entry.first));
        json.member("exact", counter.exact);
        json.member("throttled", counter.throttled);
      });
    }
  });
}

void print_sampled_lines(Output& out, const KernelStats& stats, const std::vector<OrderedRow>& scopes,
                         std::size_t most_rows) {
  for (const auto& entry : stats.sampled) print_counter(out, stats, entry.first, scopes, most_rows);
}

}  // namespace tacho
