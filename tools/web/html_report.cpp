#include "tools/web/html_report.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <span>
#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/text/track_report.hpp"
#include "tools/web/assets.hpp"
#include "tools/web/page.hpp"
#include "tools/web/page_data.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLargestPage = 2 << 20;
constexpr std::uint32_t kBars = 40;
constexpr std::size_t kPointsPerPlotKind = 12000;  // shared by the plots of frames, or of counters, and so on
constexpr std::size_t kPointsOfASmallPlot = 600;
constexpr std::size_t kMinPoints = 64;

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

class PageData {
 public:
  PageData(const ReportView& view, const PageRequest& request)
      : view_(view), report_(view.report), trace_(view.input.trace()), start_(trace_.span().from) {
    Output json(Output::InMemory{});
    write_report_json(json, view);
    data_ = Json::parse(json.text());
    add_hitches(data_, request.slowest, request.path);
    data_["flames"] = flame_graphs(view.input.trace(), view.options);
    add_heading(request);
    add_caveats();
    if (report_.plots) {
      add_series("frames", report_.plots->frames, kPointsOfDetailedPlot);
      add_series("scopes", report_.plots->spans, kPointsOfDetailedPlot);
      add_series("pools", report_.plots->pools, kPointsOfASmallPlot);
      add_counter_series();
    }
    add_histograms("frames", report_.frames);
    add_histograms("scopes", report_.scopes);
    shorten_tables();
  }

  [[nodiscard]] std::string text() const { return text_of(data_); }

  // Halves the longest list. Each has its most important items first.
  void shrink() {
    std::vector<Json*> lists;
    for (Json& flame : data_["flames"]) lists.push_back(&flame["stacks"]);
    for (const auto& member : data_.items()) {
      if (member.value().is_array() && member.key() != "flames") lists.push_back(&member.value());
    }
    Json& longest = **std::ranges::max_element(lists, {}, [](const Json* any) { return text_of(*any).size(); });
    longest.erase(longest.begin() + static_cast<std::ptrdiff_t>(longest.size() / 2), longest.end());
  }

 private:
  static std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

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

  void add_caveats() {
    std::vector<std::string> notes = view_.input.caveats();
    notes.insert(notes.end(), report_.kernel.problems.begin(), report_.kernel.problems.end());
    if (!report_.plots)
      notes.emplace_back("The traces are of different times or machines, so nothing is plotted over time.");
    data_["notes"] = shortened(notes);
    data_["damage"] = shortened(trace_.damage());
    data_["track_notes"] = shortened(notes_on_tracks(view_));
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
      if (const Nanos open = stats->stats->details().longest_open; open > 0) row["longest_open_ns"] = open;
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
                     {"tracks", report_.tracks.rows.size()},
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
  PageData data(view, request);
  for (;; data.shrink()) {
    const std::string page = fill_page(kReportPage,
                                       {{"style", kReportStyle},
                                        {"script", kReportScript},
                                        {"chart_script", kChartScript},
                                        {"chart_licence", kChartLicence},
                                        {"version", TACHO_VERSION}},
                                       data.text());
    if (page.size() < kLargestPage || !request.has_size_limit || kChartScript.size() > kLargestPage / 2)
      return out.write(page);
  }
}

}  // namespace tacho
