#include "tools/text/top.hpp"

#include <algorithm>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/input.hpp"
#include "tools/output/table.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLinesOfHeading = 2;  // a blank one, and the columns' names
constexpr std::size_t kLongestLiveName = 28;

// A line is cut off at the terminal's edge, so a long name must not push the figures there. Its end says the most.
std::string show_live_name(const std::string& name) {
  std::string text = label(name);
  if (text.size() <= kLongestLiveName) return text;
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  return "..." +
         std::string(std::find_if(text.end() - (kLongestLiveName - 3), text.end(), starts_character), text.end());
}

std::string show_rate(const LiveRow& row, const LiveFigures& figures) {
  const double rate =
      static_cast<double>(row.stats.count()) * kSecond / static_cast<double>(figures.window.to - figures.window.from);
  return rate < 100 ? fmt::format("{:.1f}", rate) : show_count(static_cast<std::uint64_t>(std::llround(rate)));
}

std::string show_percent(std::optional<Nanos> part, Nanos whole, bool is_estimated = false) {
  if (!part || whole <= 0) return "-";
  return fmt::format("{}{:.0f}%", is_estimated && *part > 0 ? "~" : "",
                     100.0 * static_cast<double>(*part) / static_cast<double>(whole));
}

void print_live_heading(Output& out, const LiveFigures& figures) {
  const Recording& recording = *figures.recording;
  const std::string state = figures.has_ended ? "ended" : recording.paused_since ? "paused" : "running";
  out.print("{} on {}, {}; the last {}{}\n", label(process_label(recording)), label(recording.host), state,
            show_duration(figures.window.to - figures.window.from),
            recording.lost > 0 ? fmt::format("; {} lost", show_count(recording.lost, "event")) : "");
}

void print_live_series(Output& out, const LiveFigures& figures, std::size_t rows) {
  Table table({"Frame or request", "Per s", "p50", "p90", "p99", "Max"});
  for (const LiveRow& row : std::span(figures.series).first(rows)) {
    Table::Cells cells = {show_live_name(row.label), show_rate(row, figures)};
    for (const double percent : {50, 90, 99, 100}) cells.push_back(show_duration(row.stats.percentile(percent)));
    table.add(std::move(cells));
  }
  table.print(out);
}

void print_live_scopes(Output& out, const LiveFigures& figures, std::size_t rows) {
  Table table({"Scope", "Per s", "Self", "p99", "Running", "Preempted", "Blocked"});
  for (const LiveRow& row : std::span(figures.scopes).first(rows)) {
    const ScopeStats& stats = row.stats;
    const TimeParts parts = parts_of(stats.total, stats.details().off, figures.known);
    table.add({show_live_name(row.label), show_rate(row, figures),
               show_percent(stats.self, figures.window.to - figures.window.from), show_duration(stats.percentile(99)),
               show_percent(parts.running, stats.total), show_percent(parts.preempted, stats.total, parts.estimated),
               show_percent(parts.blocked, stats.total, parts.estimated)});
  }
  table.print(out);
}

void print_live_hitches(Output& out, const LiveFigures& figures, std::size_t rows) {
  if (rows > 0) out.write("\nLatest hitches (UTC), and their roots\n");
  for (auto hitch = figures.hitches->rbegin(); rows-- > 0; ++hitch) {
    constexpr std::size_t kTimeOfDayAt = 11;
    constexpr std::size_t kToMilliseconds = 12;
    out.print("{}  {} {:>8}  {}\n",
              show_date(hitch->wall_time, DatePrecision::nanoseconds).substr(kTimeOfDayAt, kToMilliseconds),
              show_live_name(hitch->name), show_duration(hitch->duration),
              hitch->root ? label(hitch->root->text()) : "not explained");
  }
}

void write_live_row(JsonWriter& json, const LiveRow& row, KnownStates known) {
  const ScopeStats& stats = row.stats;
  const TimeParts parts = parts_of(stats.total, stats.details().off, known);
  json.member("name", row.name.text);
  json.member("category", row.name.category);
  json.member("count", stats.count());
  json.member("total_ns", stats.total);
  json.member("self_ns", stats.self);
  for (const auto& [key, percent] : {std::pair("p50_ns", 50), {"p90_ns", 90}, {"p99_ns", 99}, {"max_ns", 100}})
    json.member(key, stats.percentile(percent));
  json.member("running_ns", parts.running);
  json.member("preempted_ns", parts.preempted);
  json.member("blocked_ns", parts.blocked);
  json.member("estimated", parts.estimated);
}

void write_live_hitch(JsonWriter& json, const LiveHitch& hitch) {
  json.member("name", hitch.name);
  json.member("ts", hitch.begin);
  json.member("wall_time", show_date(hitch.wall_time, DatePrecision::nanoseconds));
  json.member("duration_ns", hitch.duration);
  json.member("typical_ns", hitch.typical);
  if (!hitch.root) return json.member("root", nullptr);
  const RootSummary& root = *hitch.root;
  json.object("root", [&] {
    json.member("scope", root.scope.empty() ? std::nullopt : std::optional(root.scope));
    json.member("kind", root.kind);
    json.member("inferred", root.is_inferred);
    json.member("text", root.text());
  });
}

}  // namespace

void print_live_figures(Output& out, const LiveFigures& figures, std::size_t lines) {
  if (figures.recording == nullptr) return out.write("Waiting for the first events.\n");
  print_live_heading(out, figures);
  // The series and the hitches get up to a quarter of the lines each, and the scopes the rest.
  std::size_t left = lines - 1;
  const auto allot = [&left](std::size_t wanted, std::size_t most) {
    const std::size_t rows = std::min({wanted, most, left - std::min(left, kLinesOfHeading)});
    left -= rows > 0 ? rows + kLinesOfHeading : 0;
    return rows;
  };
  const std::size_t series = allot(figures.series.size(), lines / 4);
  const std::size_t hitches = allot(figures.hitches->size(), lines / 4);
  print_live_series(out, figures, series);
  print_live_scopes(out, figures, allot(figures.scopes.size(), lines));
  if (figures.series.empty() && figures.scopes.empty() && allot(1, 1) > 0)
    out.write("\nNo frame, span or scope ended in that time.\n");
  print_live_hitches(out, figures, hitches);
}

void write_live_figures(Output& out, const LiveFigures& figures) {
  if (figures.recording == nullptr) return;
  JsonWriter json(out);
  const auto write_rows = [&](std::string_view key, const std::vector<LiveRow>& rows) {
    json.array(key, [&] {
      for (const LiveRow& row : rows) json.object([&] { write_live_row(json, row, figures.known); });
    });
  };
  json.object([&] {
    json.member("program", figures.recording->program);
    json.member("pid", figures.recording->pid);
    json.member("from_ts", figures.window.from);
    json.member("to_ts", figures.window.to);
    json.member("ended", figures.has_ended);
    json.member("lost", figures.recording->lost);
    write_rows("series", figures.series);
    write_rows("scopes", figures.scopes);
    json.array("hitches", [&] {
      for (const LiveHitch& hitch : *figures.hitches) json.object([&] { write_live_hitch(json, hitch); });
    });
  });
  json.end_line();
}

}  // namespace tacho
