#include "tools/web/html_report.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/text/explain.hpp"
#include "tools/web/assets.hpp"
#include "tools/web/page.hpp"
#include "tools/web/view_command.hpp"

namespace tacho {
namespace {

using Json = nlohmann::json;

constexpr std::uint32_t kBars = 40;
constexpr std::size_t kInnerRows = 8;  // of a list within a row, such as a scope's hot functions
constexpr std::size_t kMaxLines = 50;  // of notes, processes and metadata
constexpr std::size_t kLongestSentence = 1000;
constexpr std::size_t kPointsPerPlotKind = 8000;  // shared by the plots of frames, or of counters, and so on
constexpr std::size_t kPointsOfASmallPlot = 600;
constexpr std::size_t kMinPoints = 64;
constexpr std::size_t kCausesInWords = 3;

// The page shows a row's label in place of its name.
void name_by_label(Json& row) {
  if (!row.is_object() || !row.contains("label") || !row["label"].is_string()) return;
  row[row.contains("scope") ? "scope" : "name"] = row["label"];
  row.erase("label");
}

// Makes the names under `value` short and printable, and its lists short.
void shorten(Json& value) {
  name_by_label(value);
  if (value.is_string() && !value.get_ref<const std::string&>().empty()) value = label(value.get<std::string>());
  if (value.is_array() && value.size() > kInnerRows) value.erase(value.begin() + kInnerRows, value.end());
  if (!value.is_structured()) return;
  for (Json& inner : value) shorten(inner);
}

std::vector<std::string> shortened(const std::vector<std::string>& all) {
  std::vector<std::string> kept;
  for (const std::string& text : std::span(all).first(std::min(all.size(), kMaxLines))) {
    kept.push_back(printable(text.substr(0, kLongestSentence)) + (text.size() > kLongestSentence ? "..." : ""));
  }
  if (all.size() > kMaxLines) kept.push_back(fmt::format("And {} more.", show_count(all.size() - kMaxLines)));
  return kept;
}

std::vector<std::string> facts_of(const Recording& recording) {
  std::vector<std::string> facts;
  if (recording.described) facts = {label(process_label(recording)), show_date(recording.start_wall)};
  facts.push_back(show_duration(end_of(recording) - start_of(recording)));
  facts.push_back("ending: " + (std::string(name_of(recording.ending))));
  for (const auto& [key, value] : recording.metadata) facts.push_back(label(key) + ": " + label(value));
  return shortened(facts);
}

// Six digits are more than a plot shows, and keep the page small. Large numbers keep all that are before the point.
Json rounded(double value) {
  if (std::abs(value) >= 1e6 && std::abs(value) < 1e15) return std::llround(value);
  return std::abs(value) < 1e6 ? Json::parse(fmt::format("{:.6g}", value)) : Json(value);
}

// The bar shows all these causes, and the largest ones also get a sentence.
Json causes_of(const Explanations& all, const Explanation& slow) {
  Json causes = Json::array();
  for (const Cause& cause : std::span(slow.causes).first(std::min(slow.causes.size(), kInnerRows))) {
    Json& made =
        causes.emplace_back(Json{{"scope", label(all.trace->label(cause.activity.scope.value_or(slow.subject->name)))},
                                 {"kind", kTimeKindNames[static_cast<std::size_t>(cause.activity.kind)]},
                                 {"excess_ns", cause.excess}});
    if (causes.size() <= kCausesInWords && cause.excess >= slow.causes.front().excess / 10)
      made["text"] = shortened(cause_sentences(all, slow, cause));
  }
  return causes;
}

class PageData {
 public:
  PageData(const ReportView& view, const PageRequest& request)
      : view_(view), report_(view.report), trace_(view.input.trace()), start_(trace_.span().from) {
    Output json(Output::InMemory{});
    write_report_json(json, view);
    data_ = Json::parse(json.text());
    add_slowest(request.slowest, request.path);
    add_heading(request);
    add_caveats();
    if (report_.plots) {
      add_series("frames", report_.plots->frames, Series::kMostPoints);
      add_series("scopes", report_.plots->spans, Series::kMostPoints);
      add_series("pools", report_.plots->pools, kPointsOfASmallPlot);
      add_counter_series();
    }
    add_histograms("frames", report_.frames);
    add_histograms("scopes", report_.scopes);
    shorten_tables();
  }

  [[nodiscard]] std::string text() const { return data_.dump(-1, ' ', false, Json::error_handler_t::replace); }

 private:
  void add_heading(const PageRequest& request) {
    data_["file"] =
        label(trace_.has_several_files() ? request.path : std::filesystem::path(request.path).filename().string());
    if (request.thread) data_["thread"] = label(*request.thread);
    const TimeRange range = view_.options.range[0];
    const Nanos end = trace_.span().to;
    // A ring may hold only the last seconds of a day-long run, so start the range at the first event that was kept.
    Nanos kept = std::clamp(range.to, start_, end);
    for (const Recording& recording : trace_.recordings()) kept = std::min(kept, kept_from(recording));
    data_["range"] = {{"from", std::clamp(range.from, kept, end) - start_},
                      {"to", std::clamp(range.to, start_, end) - start_},
                      {"chosen", range.from > start_ || range.to < end}};
    Json& processes = data_["processes"] = Json::array();
    for (const Recording& recording : trace_.recordings()) {
      if (processes.size() < kMaxLines) processes.push_back(facts_of(recording));
    }
  }

  void add_slowest(const Explanations& all, const std::string& path) {
    Json& slowest = data_["slowest"] = Json::array();
    for (std::size_t index = 0; index < all.shown; ++index) {
      const Explanation& slow = all.examined[index];
      const Recording& recording = *slow.subject->thread.recording;
      const Nanos time = slow.subject->begin - start_;
      const Nanos in_file = slow.subject->begin - origin_of(trace_, recording);
      const std::string& file = trace_.has_several_files() ? file_at(trace_, recording, slow.subject->begin) : path;
      const Nanos duration = slow.subject->duration;
      const TimeRange around{in_file - duration / 2, in_file + duration + duration / 2};
      slowest.push_back(
          {{"name", label(trace_.label(slow.subject->name))},
           {"frame", slow.subject->kind() == OccurrenceKind::frame},
           {"time", time},
           {"duration_ns", duration},
           {"open", slow.subject->open},
           {"text", shortened({headline(all, slow)}).front()},
           {"causes", causes_of(all, slow)},
           {"levels", shortened(closing_sentences(all, slow))},
           {"command", printable(view_command(std::filesystem::path(file).filename().string(), around))}});
    }
    data_["unknowns"] = shortened(all.unknowns);
  }

  void add_caveats() {
    std::vector<std::string> notes = view_.input.caveats();
    notes.insert(notes.end(), report_.kernel.problems.begin(), report_.kernel.problems.end());
    if (!report_.plots)
      notes.emplace_back("The traces are of different times or machines, so nothing is plotted over time.");
    data_["notes"] = shortened(notes);
    data_["damage"] = shortened(trace_.damage());
    data_.erase("sources");
    data_.erase("kernel");
  }

  // A point is [time, greatest], and goes on with least, mean and count if it stands for several values.
  [[nodiscard]] Json points_of(Series series, std::size_t most, std::size_t sharers) const {
    series.thin(std::clamp(kPointsPerPlotKind / sharers, kMinPoints, most));
    Json points = Json::array();
    for (const Series::Point& each : series.points()) {
      Json& point = points.emplace_back(Json::array({each.time - start_, rounded(each.greatest)}));
      if (each.count > 1) point.insert(point.end(), {rounded(each.least), rounded(each.mean), each.count});
    }
    return points;
  }

  void add_series(const char* key, const SeriesByName& plots, std::size_t most) {
    std::map<std::string, const Series*> named;
    for (const auto& [name, series] : plots.all()) named[valid_utf8(trace_.label(name))] = &series;
    for (Json& row : data_[key]) {
      const auto found = named.find(row["label"]);
      if (found != named.end()) row["series"] = points_of(*found->second, most, named.size());
    }
  }

  void add_counter_series() {
    const auto plots = static_cast<std::size_t>(
        std::ranges::count_if(report_.counters, [](const CounterRow& any) { return any.stats.plot.has_value(); }));
    auto counter = report_.counters.begin();
    for (Json& row : data_["counters"]) {
      if (const std::optional<Series>& plot = counter++->stats.plot)
        row["series"] = points_of(*plot, kPointsOfASmallPlot, plots);
    }
  }

  void add_histograms(const char* key, const ScopeTable& tree) {
    const std::vector<OrderedRow> ordered = view_.ordering.rows(tree, view_.most_rows);
    auto stats = ordered.begin();
    for (Json& row : data_[key]) {
      Json& bars = row["histogram"] = Json::array();
      for (const HistogramBar& bar : histogram_of(stats++->stats->durations, kBars)) {
        bars.push_back({bar.from, bar.to, bar.count});
      }
    }
  }

  // `rows` says how long the tables would be in full.
  void shorten_tables() {
    data_["rows"] = {{"scopes", Ordering::count(report_.scopes)},
                     {"tree", Ordering::count(report_.tree)},
                     {"frames", Ordering::count(report_.frames)},
                     {"counters", report_.counters.size()},
                     {"instants", report_.instants.size()},
                     {"locks", report_.locks.size()},
                     {"pools", report_.pools.size()},
                     {"flows", report_.flows.size()},
                     {"threads", report_.threads.size()}};
    for (const auto& table : data_["rows"].items()) {
      for (Json& row : data_[table.key()]) {
        name_by_label(row);
        for (const auto& member : row.items()) {
          if (member.key() != "series" && member.key() != "histogram") shorten(member.value());
        }
      }
    }
  }

  const ReportView& view_;
  const Summary& report_;
  const Trace& trace_;
  Nanos start_;
  Json data_;
};

}  // namespace

void check_html_report() {
  if (kChartScript.empty()) throw std::runtime_error("--html: this build lacks Chart.js");
}

void write_report_html(Output& out, const ReportView& view, const PageRequest& request) {
  out.write(fill_page(kReportPage,
                      {{"style", kReportStyle},
                       {"script", kReportScript},
                       {"chart_script", kChartScript},
                       {"chart_licence", kChartLicence},
                       {"version", TACHO_VERSION}},
                      PageData(view, request).text()));
}

}  // namespace tacho
